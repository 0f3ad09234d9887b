'use client'
import type { ReactNode } from 'react'
import { roleLabel } from '@/components/status'
import { Select } from '@/components/ui/form'
import { keysOf, type LocatedPartition } from '@/lib/cluster'
import { useUrlState } from '@/lib/use-url-state'

/** Chooses the service, the partition and the replica to read. */
export function StatePickers({
  chosen,
  partitions,
}: {
  chosen: LocatedPartition
  partitions: LocatedPartition[]
}): ReactNode {
  const [query, setQuery] = useUrlState()
  const { service, partition } = chosen
  const anotherPartition = { node: undefined, cursor: undefined, entry: undefined }
  return (
    <>
      <Select
        aria-label="Service"
        value={service.partitions[0]?.id}
        options={partitions
          .filter((each) => each.partition === each.service.partitions[0])
          .map((each) => ({ value: each.partition.id, label: `${each.app.name}/${each.service.name}` }))}
        onChange={(id) =>
          setQuery({ ...anotherPartition, partition: id, collection: undefined, prefix: undefined }, { push: true })
        }
      />
      {service.partitions.length > 1 && (
        <Select
          aria-label="Partition"
          className="max-w-56"
          value={partition.id}
          options={service.partitions.map((each, index) => ({
            value: each.id,
            label: [`Partition ${index}`, keysOf(service, each)].filter(Boolean).join(': '),
          }))}
          onChange={(id) => setQuery({ ...anotherPartition, partition: id }, { push: true })}
        />
      )}
      <Select
        aria-label="Replica"
        placeholder="Read the primary"
        value={query.node}
        options={partition.replicas.map(({ node, role, state }) => ({
          value: node,
          label: `Read ${node} (${state === 'down' ? 'down' : roleLabel(role).toLowerCase()})`,
        }))}
        onChange={(node) => setQuery({ partition: partition.id, node })}
      />
    </>
  )
}
