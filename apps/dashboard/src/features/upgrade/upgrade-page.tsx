'use client'
import type { AppStatus, Upgrade } from '@ripstop/core'
import { keepPreviousData, useQuery } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import { TextLink } from '@/components/links'
import { LinkedText } from '@/components/message'
import { HealthBadge, StateBadge } from '@/components/status'
import { Badge } from '@/components/ui/badge'
import { Card, Page } from '@/components/ui/layout'
import { Loaded } from '@/components/ui/states'
import { Table, type Column } from '@/components/ui/table'
import { NoSuchApp } from '@/features/apps/no-such-app'
import { DeployForm } from '@/features/deploy/deploy-form'
import { Problems } from '@/features/health/problems'
import { TrafficChart } from '@/features/metrics/traffic-charts'
import { isUpgrading } from '@/lib/cluster'
import { formatDateTime, formatDuration, humanize } from '@/lib/format'
import { routes } from '@/lib/routes'
import { useUrlState } from '@/lib/use-url-state'
import { useMetrics } from '@/live/history'
import { useCluster } from '@/live/status'
import { api } from '@/live/trpc'
import { UpgradeProgress, Versions } from './upgrade-progress'

const HISTORY_COLUMNS: Column<Upgrade>[] = [
  {
    header: 'Started',
    cell: ({ app, id, startedAt }) => (
      <TextLink href={routes.upgrade({ app, id })}>{formatDateTime(startedAt)}</TextLink>
    ),
  },
  { header: 'Versions', cell: (upgrade) => <Versions upgrade={upgrade} /> },
  { header: 'Outcome', cell: ({ state }) => <StateBadge state={state} /> },
  { header: 'Mode', className: 'max-md:hidden', cell: ({ policy }) => humanize(policy.mode) },
  {
    header: 'Took',
    align: 'right',
    cell: ({ startedAt, endedAt }) => endedAt !== undefined && formatDuration(endedAt - startedAt),
  },
  {
    header: 'Reason',
    className: 'w-full max-w-0 truncate text-muted max-md:hidden',
    cell: ({ app, failure }) => failure && <LinkedText text={failure.message} app={app} />,
  },
]

export function UpgradePage(): ReactNode {
  const [query] = useUrlState()
  const app = useCluster().apps.find(({ name }) => name === query.app)
  return app ? <AppUpgrades key={app.name} app={app} /> : <NoSuchApp name={query.app} />
}

function AppUpgrades({ app }: { app: AppStatus }): ReactNode {
  const [query, setQuery] = useUrlState()
  const history = useQuery({
    queryKey: ['upgrades', app.name, app.upgrade?.id, app.upgrade?.state],
    queryFn: (): Promise<Upgrade[]> => api.upgrades.query({ app: app.name }),
    placeholderData: keepPreviousData,
  })
  const isLatest = query.id === undefined || query.id === app.upgrade?.id
  const shown = isLatest ? app.upgrade : history.data?.find(({ id }) => id === query.id)
  return (
    <Page
      title={`Upgrade ${app.name}`}
      crumbs={[
        { label: 'Apps', href: routes.apps() },
        { label: app.name, href: routes.app({ name: app.name }) },
      ]}
      badges={
        <>
          <Badge>Running {app.version}</Badge>
          <HealthBadge state={app.health} entity={app.name} />
        </>
      }
    >
      {shown && <UpgradeProgress app={app} upgrade={shown} />}
      <Problems entity={app.name} state={app.health} />
      {isUpgrading(app.upgrade) ? (
        <LiveTraffic app={app.name} upgrade={app.upgrade} />
      ) : (
        <Card title="New upgrade">
          <DeployForm
            app={app}
            initialSource={query.code === 'current' ? { kind: 'current' } : undefined}
            onStarted={() => setQuery({ id: undefined, code: undefined })}
          />
        </Card>
      )}
      <Card title="History" isFlush>
        <Loaded query={history}>
          {(upgrades) => (
            <Table
              label="Upgrades"
              rows={upgrades}
              columns={HISTORY_COLUMNS}
              rowKey={({ id }) => id}
              isSelected={({ id }) => id === shown?.id}
              empty={<p className="px-4 py-3 text-muted">{app.name} has not been upgraded yet.</p>}
            />
          )}
        </Loaded>
      </Card>
    </Page>
  )
}

function LiveTraffic({ app, upgrade }: { app: string; upgrade: Upgrade }): ReactNode {
  const frames = useMetrics({ app, windowMs: 120_000 })
  const markers = upgrade.domains.flatMap(({ name, startedAt }) =>
    startedAt === undefined ? [] : [{ at: startedAt, label: `UD ${name}` }],
  )
  return (
    <div className="grid grid-cols-1 gap-4 md:grid-cols-2">
      <TrafficChart plot="calls" frames={frames} markers={markers} />
      <TrafficChart plot="latency" frames={frames} markers={markers} />
    </div>
  )
}
