'use client'
import type { ActiveFault } from '@ripstop/core'
import { Zap } from 'lucide-react'
import { useState, type ReactNode } from 'react'
import { ActionButton } from '@/components/ui/button'
import { Notice } from '@/components/ui/states'
import { RelativeTime } from '@/components/ui/time'
import { FaultDescription } from '@/features/faults/fault-description'
import { useCluster } from '@/live/status'
import { trpc } from '@/live/trpc'
import { useCommand } from '@/live/use-command'
import { FaultRuleDialog } from './fault-rule-dialog'

export function AddFaultRuleButton(props: { app?: string; policy?: string }): ReactNode {
  const [isOpen, setOpen] = useState(false)
  return (
    <>
      <ActionButton icon={<Zap />} disabled={useCluster().apps.length === 0} onClick={() => setOpen(true)}>
        Add a fault rule
      </ActionButton>
      {isOpen && <FaultRuleDialog {...props} onClose={() => setOpen(false)} />}
    </>
  )
}

/** The rules in force. They come first on the page, since they explain the failures shown below them. */
export function ActiveFaultRules({ app }: { app: string | undefined }): ReactNode {
  return useCluster()
    .faults.filter(({ fault }) => fault.kind === 'rule' && (app ?? fault.app) === fault.app)
    .map((rule) => <RuleNotice key={rule.id} rule={rule} />)
}

function RuleNotice({ rule }: { rule: ActiveFault }): ReactNode {
  const { id, endsAt } = rule
  const heal = useCommand(trpc.healFaults.mutationOptions())
  return (
    <Notice
      tone="warning"
      action={
        <ActionButton size="sm" isBusy={heal.isPending} onClick={() => heal.run({ id })}>
          Remove rule
        </ActionButton>
      }
    >
      <span className="font-semibold">Fault rule:</span> <FaultDescription active={rule} />
      {endsAt !== undefined && (
        <span className="text-muted">
          {' '}
          · ends <RelativeTime at={endsAt} />
        </span>
      )}
    </Notice>
  )
}
