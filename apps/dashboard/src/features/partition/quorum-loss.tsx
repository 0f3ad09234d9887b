'use client'
import type { PartitionStatus } from '@ripstop/core'
import { Fragment, type ReactNode } from 'react'
import { NodeLink } from '@/components/links'
import { Waiting } from '@/components/status'
import { Notice } from '@/components/ui/states'
import { HealButton } from '@/features/faults/heal-button'
import { ReviveNodeButton } from '@/features/nodes/node-actions'
import { useCluster } from '@/live/status'
import { RecoverButton } from './partition-dialogs'

/** The safe ways out first, then the last resort. */
export function QuorumLossActions({ partition }: { partition: PartitionStatus }): ReactNode {
  const { faults, nodes } = useCluster()
  const injected = faults.filter(({ fault }) => 'partition' in fault && fault.partition === partition.id)
  const down = nodes.filter(({ name, status }) => status === 'down' && partition.mustReturn?.nodes.includes(name))
  return (
    <>
      {injected.map((fault) => (
        <HealButton key={fault.id} fault={fault}>
          Heal the fault
        </HealButton>
      ))}
      {down.map(({ name }) => (
        <ReviveNodeButton key={name} node={name} isNamed />
      ))}
      <RecoverButton partition={partition.id} />
    </>
  )
}

export function QuorumLossNotice({ partition }: { partition: PartitionStatus }): ReactNode {
  const { mustReturn, waiting } = partition
  return (
    <Notice
      tone="error"
      title="Quorum is lost, so this partition serves no call"
      action={<QuorumLossActions partition={partition} />}
    >
      {mustReturn && mustReturn.nodes.length > 0 && (
        <p>
          {mustReturn.count} of these replicas must return:{' '}
          {mustReturn.nodes.map((node, index) => (
            <Fragment key={node}>
              {index > 0 && ', '}
              <NodeLink node={node} />
            </Fragment>
          ))}
        </p>
      )}
      {waiting && (
        <p aria-live="off">
          <Waiting wait={waiting} />
        </p>
      )}
    </Notice>
  )
}
