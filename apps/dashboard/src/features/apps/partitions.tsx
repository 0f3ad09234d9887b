'use client'
import type { AppStatus } from '@ripstop/core'
import { X } from 'lucide-react'
import type { ReactNode } from 'react'
import { NodeLink, PartitionLink } from '@/components/links'
import { ReplicaChip } from '@/components/replica-chip'
import { HealthBadge, StateBadge } from '@/components/status'
import { Button } from '@/components/ui/button'
import { SearchInput } from '@/components/ui/form'
import { Card } from '@/components/ui/layout'
import { Empty } from '@/components/ui/states'
import { Table, type Column } from '@/components/ui/table'
import { hasListeners, Listeners } from '@/features/partition/listeners'
import { allPartitions, keysOf, primaryOf, type LocatedPartition } from '@/lib/cluster'
import { useUrlState } from '@/lib/use-url-state'

const PARTITION_COLUMNS: Column<LocatedPartition>[] = [
  {
    header: 'Partition',
    sortBy: ({ partition }) => partition.id,
    cell: ({ partition }) => <PartitionLink partition={partition.id} />,
  },
  {
    header: 'Status',
    sortBy: ({ partition }) => partition.status,
    cell: ({ partition }) => <StateBadge state={partition.status} />,
  },
  {
    header: 'Health',
    sortBy: ({ partition }) => partition.health,
    cell: ({ partition }) => <HealthBadge state={partition.health} entity={partition.id} />,
  },
  {
    header: 'Primary',
    className: 'max-sm:hidden',
    sortBy: ({ partition }) => primaryOf(partition)?.node ?? '',
    cell: ({ partition }) => {
      const primary = primaryOf(partition)
      return primary && <NodeLink node={primary.node} />
    },
  },
  {
    header: 'Replicas',
    className: 'max-sm:hidden',
    cell: ({ service, partition }) => (
      <div className="flex gap-1">
        {partition.replicas.map((replica) => (
          <ReplicaChip
            key={replica.node}
            partition={partition.id}
            replica={replica}
            isStateless={service.kind === 'stateless'}
            suffix={` ${replica.node}`}
          />
        ))}
      </div>
    ),
  },
]

const KEYS_COLUMN: Column<LocatedPartition> = {
  header: 'Keys',
  className: 'max-w-48 truncate text-muted',
  cell: ({ service, partition }) => <span title={keysOf(service, partition)}>{keysOf(service, partition)}</span>,
}

const LISTENERS_COLUMN: Column<LocatedPartition> = {
  header: 'Listeners',
  cell: ({ partition }) => partition.replicas.map((replica) => <Listeners key={replica.node} replica={replica} />),
}

export function Partitions({ app, service }: { app: AppStatus; service: string | undefined }): ReactNode {
  const [{ search }, setQuery] = useUrlState()
  const wanted = search?.trim().toLowerCase() ?? ''
  const rows = allPartitions({ apps: [app] }).filter(
    (located) => (!service || located.service.name === service) && located.partition.id.toLowerCase().includes(wanted),
  )
  return (
    <Card
      title={service ? `Partitions of ${service}` : 'Partitions'}
      isFlush
      actions={
        <>
          {service && (
            <Button size="sm" variant="ghost" icon={<X />} onClick={() => setQuery({ service: undefined })}>
              Show all services
            </Button>
          )}
          <SearchInput label="Filter partitions" value={search} onChange={(text) => setQuery({ search: text })} />
        </>
      }
    >
      <Table
        label="Partitions"
        rows={rows}
        columns={[
          ...PARTITION_COLUMNS,
          ...(rows.some((row) => keysOf(row.service, row.partition)) ? [KEYS_COLUMN] : []),
          ...(rows.some((row) => hasListeners(row.partition)) ? [LISTENERS_COLUMN] : []),
        ]}
        rowKey={({ partition }) => partition.id}
        empty={<Empty title="No partition matches" />}
      />
    </Card>
  )
}
