'use client'
import type { ActiveFault } from '@ripstop/core'
import { Zap } from 'lucide-react'
import { useState, type ReactNode } from 'react'
import { ActionButton } from '@/components/ui/button'
import { Notice } from '@/components/ui/states'
import { RelativeTime } from '@/components/ui/time'
import { FaultDescription } from '@/features/faults/fault-description'
import { HealButton } from '@/features/faults/heal-button'
import { useCluster } from '@/live/status'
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
  const { endsAt } = rule
  return (
    <Notice tone="warning" action={<HealButton fault={rule}>Remove rule</HealButton>}>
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
