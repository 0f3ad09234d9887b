'use client'
import type { ActiveFault } from '@ripstop/core'
import type { ReactNode } from 'react'
import { ActionButton } from '@/components/ui/button'
import { trpc } from '@/live/trpc'
import { useCommand } from '@/live/use-command'

export function HealButton({ fault, children = 'Heal' }: { fault: ActiveFault; children?: ReactNode }): ReactNode {
  const heal = useCommand(trpc.healFaults.mutationOptions())
  return (
    <ActionButton
      size="sm"
      title={fault.description}
      isBusy={heal.isPending}
      onClick={() => heal.run({ id: fault.id })}
    >
      {children}
    </ActionButton>
  )
}
