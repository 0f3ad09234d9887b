import type { PartitionStatus, ReplicaStatus } from '@ripstop/core'
import type { ReactNode } from 'react'
import { CopyButton } from '@/components/ui/button'

export function hasListeners({ replicas }: PartitionStatus): boolean {
  return replicas.some(({ listeners }) => Object.keys(listeners).length > 0)
}

/** An address is whatever the app's code returned, so it is shown as text and never made a link. */
export function Listeners({ replica }: { replica: ReplicaStatus }): ReactNode {
  return Object.entries(replica.listeners).map(([name, address]) => (
    <div key={name} className="flex items-center gap-1.5">
      <span className="text-muted">{name}</span>
      <span className="max-w-64 truncate font-mono text-xs" title={address}>
        {address}
      </span>
      <CopyButton text={address} label={`Copy the address of ${name} on ${replica.node}`} />
    </div>
  ))
}
