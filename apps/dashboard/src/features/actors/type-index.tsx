'use client'
import type { ServiceStatus } from '@ripstop/core'
import { Boxes } from 'lucide-react'
import { useRouter } from 'next/navigation'
import type { ReactNode } from 'react'
import { AppLink, TextLink } from '@/components/links'
import { AppSelect } from '@/components/pickers'
import { HealthBadge } from '@/components/status'
import { LinkButton } from '@/components/ui/button'
import { figureColumn } from '@/components/ui/figure-column'
import { Card, Code, Page } from '@/components/ui/layout'
import { Empty, ErrorNotice } from '@/components/ui/states'
import { Table, type Column } from '@/components/ui/table'
import { recentTraffic } from '@/features/metrics/traffic'
import { formatCompact, formatDuration, MINUTE_MS } from '@/lib/format'
import { routes } from '@/lib/routes'
import { useUrlState } from '@/lib/use-url-state'
import { useMetrics } from '@/live/history'

export function TypeIndex({ types }: { types: { app: string; service: ServiceStatus }[] }): ReactNode {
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
    figureColumn('Active', ({ gauges }) => gauges?.activeActors),
    figureColumn('Queued', ({ gauges }) => gauges?.queuedCalls),
    figureColumn('Calls per second', ({ traffic }) => traffic?.calls, {
      format: formatCompact,
      className: 'max-sm:hidden',
    }),
    figureColumn('99th percentile', ({ traffic }) => traffic?.p99, {
      format: formatDuration,
      className: 'max-md:hidden',
    }),
    figureColumn('Partitions', ({ service }) => service.partitions.length, { className: 'max-md:hidden' }),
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
