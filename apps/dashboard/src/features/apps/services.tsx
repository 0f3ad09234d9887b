'use client'
import type { AppStatus, ServiceStatus } from '@ripstop/core'
import { X } from 'lucide-react'
import type { ReactNode } from 'react'
import { NodeLink, PartitionLink, TextLink } from '@/components/links'
import { ReplicaChip } from '@/components/replica-chip'
import { HealthBadge, StateBadge } from '@/components/status'
import { Badge } from '@/components/ui/badge'
import { ActionButton, Button, LinkButton } from '@/components/ui/button'
import { openDialog } from '@/components/ui/dialog-host'
import { SearchInput } from '@/components/ui/form'
import { Card } from '@/components/ui/layout'
import { Empty } from '@/components/ui/states'
import { Table, type Column } from '@/components/ui/table'
import { usePeriod } from '@/features/metrics/period'
import { recentTraffic, type Traffic } from '@/features/metrics/traffic'
import { TrafficChart } from '@/features/metrics/traffic-charts'
import { hasListeners, Listeners } from '@/features/partition/listeners'
import { allPartitions, keysOf, primaryOf, type LocatedPartition } from '@/lib/cluster'
import { formatCompact, formatCount, formatDuration, humanize } from '@/lib/format'
import { routes } from '@/lib/routes'
import { useUrlState } from '@/lib/use-url-state'
import { useMetrics } from '@/live/history'
import { ScaleDialog } from './scale-dialog'

export function Services({ app }: { app: AppStatus }): ReactNode {
  const [{ service }] = useUrlState()
  return (
    <>
      <Card isFlush>
        <ServiceTable app={app} selected={service} />
      </Card>
      <Plots app={app.name} service={service} />
      <Partitions app={app} service={service} />
    </>
  )
}

function sizeOf({ kind, instances, replicas }: ServiceStatus): string {
  if (kind === 'stateless') return instances === -1 ? 'One on each node' : String(instances)
  return replicas.min === replicas.target ? String(replicas.target) : `${replicas.target}, at least ${replicas.min}`
}

function ServiceTable({ app, selected }: { app: AppStatus; selected: string | undefined }): ReactNode {
  const frames = useMetrics({ app: app.name, windowMs: 10_000 }).data
  const trafficOf = ({ name }: ServiceStatus): Partial<Traffic> =>
    recentTraffic(frames, (sample) => sample.service === name) ?? {}
  const figure = (header: string, key: keyof Traffic, format: (value: number) => string): Column<ServiceStatus> => ({
    header,
    align: 'right',
    className: 'w-24 max-md:hidden',
    sortBy: (service) => trafficOf(service)[key] ?? 0,
    cell: (service) => {
      const value = trafficOf(service)[key]
      return value === undefined ? '–' : format(value)
    },
  })
  const columns: Column<ServiceStatus>[] = [
    {
      header: 'Service',
      sortBy: ({ name }) => name,
      cell: ({ name }) => (
        <TextLink scroll={false} href={routes.app({ name: app.name, service: name })}>
          {name}
        </TextLink>
      ),
    },
    {
      header: 'Kind',
      className: 'max-sm:hidden',
      cell: ({ kind, persisted, isDormant }) => (
        <>
          {humanize(kind)}
          {kind !== 'stateless' && !persisted && ', in memory'}{' '}
          {isDormant && (
            <Badge title="A rollback removed its code. Its state is kept for a later version.">Dormant</Badge>
          )}
        </>
      ),
    },
    {
      header: 'Health',
      sortBy: ({ health }) => health,
      cell: ({ name, health }) => <HealthBadge state={health} entity={`${app.name}/${name}`} />,
    },
    {
      header: 'Partitions',
      align: 'right',
      className: 'max-md:hidden',
      cell: ({ partitions }) => formatCount(partitions.length),
    },
    { header: 'Replicas', align: 'right', className: 'max-md:hidden', cell: sizeOf },
    figure('Calls/s', 'calls', formatCompact),
    figure('Errors/s', 'errors', formatCompact),
    figure('p99', 'p99', formatDuration),
    {
      header: 'Actions',
      isHeaderHidden: true,
      cell: (service) => (
        <div className="flex justify-end gap-1">
          {service.kind === 'actor' && (
            <LinkButton size="sm" variant="ghost" href={routes.actors({ app: app.name, type: service.name })}>
              Actors
            </LinkButton>
          )}
          {service.kind === 'stateful' && (
            <LinkButton size="sm" variant="ghost" href={routes.state({ partition: service.partitions[0]?.id })}>
              State
            </LinkButton>
          )}
          <ActionButton
            size="sm"
            aria-label={`Scale ${service.name}`}
            onClick={() => openDialog((onClose) => <ScaleDialog app={app.name} service={service} onClose={onClose} />)}
          >
            Scale…
          </ActionButton>
        </div>
      ),
    },
  ]
  return (
    <Table
      label="Services"
      rows={app.services}
      columns={columns}
      rowKey={({ name }) => name}
      isSelected={({ name }) => name === selected}
      maxHeight={420}
      empty={<Empty title="This app has no services" />}
    />
  )
}

function Plots({ app, service }: { app: string; service: string | undefined }): ReactNode {
  const { windowMs, picker } = usePeriod()
  const frames = useMetrics({ app, windowMs })
  return (
    <div className="grid grid-cols-1 gap-4 md:grid-cols-2">
      <TrafficChart plot="calls" frames={frames} service={service} height={110} />
      <TrafficChart plot="latency" frames={frames} service={service} height={110} actions={picker} />
    </div>
  )
}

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
    sortBy: ({ partition }) => primaryOf(partition)?.node ?? '',
    cell: ({ partition }) => {
      const primary = primaryOf(partition)
      return primary && <NodeLink node={primary.node} />
    },
  },
  {
    header: 'Replicas',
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

function Partitions({ app, service }: { app: AppStatus; service: string | undefined }): ReactNode {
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
