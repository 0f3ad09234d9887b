'use client'
import type { AppStatus, ServiceStatus } from '@ripstop/core'
import type { ReactNode } from 'react'
import { TextLink } from '@/components/links'
import { HealthBadge } from '@/components/status'
import { Badge } from '@/components/ui/badge'
import { ActionButton, LinkButton } from '@/components/ui/button'
import { openDialog } from '@/components/ui/dialog-host'
import { figureColumn } from '@/components/ui/figure-column'
import { Card } from '@/components/ui/layout'
import { Empty } from '@/components/ui/states'
import { Table, type Column } from '@/components/ui/table'
import { usePeriod } from '@/features/metrics/period'
import { recentTraffic, type Traffic } from '@/features/metrics/traffic'
import { TrafficChart } from '@/features/metrics/traffic-charts'
import { formatCompact, formatCount, formatDuration, humanize } from '@/lib/format'
import { routes } from '@/lib/routes'
import { useUrlState } from '@/lib/use-url-state'
import { useMetrics } from '@/live/history'
import { ScaleDialog } from './scale-dialog'
import { Partitions } from './partitions'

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
  const figure = (header: string, key: keyof Traffic, format: (value: number) => string): Column<ServiceStatus> =>
    figureColumn(header, (service) => trafficOf(service)[key], { format, className: 'w-24 max-md:hidden' })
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
