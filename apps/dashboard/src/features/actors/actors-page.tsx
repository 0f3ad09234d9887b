'use client'
import type { ServiceStatus } from '@ripstop/core'
import { Boxes } from 'lucide-react'
import { useRouter } from 'next/navigation'
import type { ReactNode } from 'react'
import { AppLink, TextLink } from '@/components/links'
import { AppSelect } from '@/components/pickers'
import { HealthBadge } from '@/components/status'
import { LinkButton } from '@/components/ui/button'
import { Card, Code, Page } from '@/components/ui/layout'
import { Empty, ErrorNotice } from '@/components/ui/states'
import { Table, type Column } from '@/components/ui/table'
import { recentTraffic } from '@/features/metrics/traffic'
import { formatCompact, formatCount, formatDuration, MINUTE_MS } from '@/lib/format'
import { routes } from '@/lib/routes'
import { useUrlState } from '@/lib/use-url-state'
import { useMetrics } from '@/live/history'
import { useCluster } from '@/live/status'
import { ActorPage } from './actor-page'
import { TypePage } from './type-page'

interface DeployedType {
  app: string
  service: ServiceStatus
}

/** Three pages under one route: all types, one type, and one actor. */
export function ActorsPage(): ReactNode {
  const [{ app, type, id, idKind }] = useUrlState()
  const types = useCluster()
    .apps.filter(({ name }) => (app ?? name) === name)
    .flatMap(({ name, services }) =>
      services.filter(({ kind }) => kind === 'actor').map((service) => ({ app: name, service })),
    )
  if (type === undefined) return <TypeIndex types={types} />

  const found = types.find(({ service }) => service.name === type)
  if (!found) {
    return (
      <Page title="Actors">
        <Card>
          <Empty
            icon={<Boxes />}
            title={`There is no actor type ${type}${app ? ` in ${app}` : ''}`}
            action={<LinkButton href={routes.actors()}>See all types</LinkButton>}
          >
            Its app may have been removed.
          </Empty>
        </Card>
      </Page>
    )
  }
  if (id === undefined) return <TypePage key={`${found.app}/${type}`} {...found} />
  const address = { app: found.app, type, id, idKind: idKind === 'int64' ? ('int64' as const) : undefined }
  return <ActorPage key={JSON.stringify(address)} address={address} service={found.service} />
}

function TypeIndex({ types }: { types: DeployedType[] }): ReactNode {
  const [query, setQuery] = useUrlState()
  const router = useRouter()
  const frames = useMetrics({ windowMs: MINUTE_MS })
  const rows = types.map(({ app, service }) => {
    const isOwn = (sample: { app: string; service: string }): boolean =>
      sample.app === app && sample.service === service.name
    const href = routes.actors({ app, type: service.name })
    return {
      app,
      service,
      href,
      traffic: recentTraffic(frames.data, isOwn),
      gauges: frames.data?.at(-1)?.services.find(isOwn),
    }
  })
  type Row = (typeof rows)[number]
  const figure = (
    header: string,
    of: (row: Row) => number | undefined,
    format: (value: number) => string,
  ): Column<Row> => ({
    header,
    align: 'right',
    sortBy: (row) => of(row) ?? -1,
    cell: (row) => {
      const value = of(row)
      return value === undefined ? '–' : format(value)
    },
  })
  const columns: Column<Row>[] = [
    {
      header: 'Type',
      sortBy: ({ service }) => service.name,
      cell: ({ service, href }) => <TextLink href={href}>{service.name}</TextLink>,
    },
    { header: 'App', sortBy: ({ app }) => app, cell: ({ app }) => <AppLink app={app} /> },
    {
      header: 'Health',
      cell: ({ app, service }) => <HealthBadge state={service.health} entity={`${app}/${service.name}`} />,
    },
    figure('Active', ({ gauges }) => gauges?.activeActors, formatCount),
    figure('Queued', ({ gauges }) => gauges?.queuedCalls, formatCount),
    figure('Calls per second', ({ traffic }) => traffic?.calls, formatCompact),
    figure('99th percentile', ({ traffic }) => traffic?.p99, formatDuration),
    figure('Partitions', ({ service }) => service.partitions.length, formatCount),
  ]
  return (
    <Page
      title="Actors"
      description="Choose a type to see its load, and to open any actor by its id."
      actions={<AppSelect placeholder="All apps" value={query.app} onChange={(app) => setQuery({ app })} />}
    >
      <ErrorNotice error={frames.error} onRetry={frames.refetch} />
      <Card isFlush>
        <Table
          label="Actor types"
          rows={rows}
          columns={columns}
          rowKey={({ href }) => href}
          onRowClick={({ href }) => router.push(href)}
          empty={
            <Empty
              icon={<Boxes />}
              title="No actor type is deployed"
              action={<LinkButton href={routes.apps()}>Deploy an app</LinkButton>}
            >
              A type made with <Code>defineActor</Code> appears here.
            </Empty>
          }
        />
      </Card>
    </Page>
  )
}
