'use client'
import type { ReactNode } from 'react'
import { TextLink } from '@/components/links'
import { RecentEvents } from '@/components/recent-events'
import { HEALTH_LABELS } from '@/components/status'
import { ToneIcon } from '@/components/ui/badge'
import { Page, Stat, Stats } from '@/components/ui/layout'
import { NOTABLE_TYPES } from '@/features/events/event-types'
import { Problems } from '@/features/health/problems'
import { usePeriod } from '@/features/metrics/period'
import { recentTraffic } from '@/features/metrics/traffic'
import { TrafficChart, TrafficStats } from '@/features/metrics/traffic-charts'
import { UpgradeNotice } from '@/features/upgrade/upgrade-notice'
import { allPartitions } from '@/lib/cluster'
import { formatCount, plural } from '@/lib/format'
import { routes } from '@/lib/routes'
import { useMetrics } from '@/live/history'
import { useCluster } from '@/live/status'
import { ClusterMap } from './cluster-map'
import { TryThis } from './try-this'

export function OverviewPage(): ReactNode {
  const { apps, mode, health } = useCluster()
  return (
    <Page
      title="Overview"
      description={`${mode === 'embedded' ? 'Embedded cluster' : 'Cluster on PostgreSQL'} with ${plural(apps.length, 'app')}`}
    >
      <Headlines />
      {apps.map((app) => (
        <UpgradeNotice key={app.name} app={app} />
      ))}
      <Problems entity="cluster" state={health} initialCount={2} />
      <TryThis />
      <div className="grid grid-cols-1 gap-4 xl:grid-cols-[minmax(0,1fr)_24rem]">
        <ClusterMap />
        <Plots />
      </div>
      <RecentEvents filter={{ types: NOTABLE_TYPES }} />
    </Page>
  )
}

function Headlines(): ReactNode {
  const status = useCluster()
  const traffic = recentTraffic(useMetrics({ windowMs: 10_000 }).data)
  const partitions = allPartitions(status).map(({ partition }) => partition)
  const up = status.nodes.filter((node) => node.status === 'up').length
  const lost = partitions.filter((partition) => partition.status === 'quorumLoss').length
  const replicas = partitions.reduce((sum, partition) => sum + partition.replicas.length, 0)
  return (
    <Stats>
      <Stat
        label="Health"
        hint={
          <TextLink href={routes.health()} className="font-normal text-muted">
            {status.health === 'ok' ? 'No problems reported' : 'See why'}
          </TextLink>
        }
      >
        <ToneIcon tone={status.health} className="size-4.5" />
        {HEALTH_LABELS[status.health]}
      </Stat>
      <Stat
        label="Nodes up"
        hint={
          up < status.nodes.length ? (
            <TextLink href={routes.nodes()} className="text-error">
              {status.nodes.length - up} down
            </TextLink>
          ) : (
            plural(new Set(status.nodes.map((node) => node.faultDomain)).size, 'fault domain')
          )
        }
      >
        {up} of {status.nodes.length}
      </Stat>
      <Stat
        label="Partitions ready"
        hint={
          lost > 0 ? (
            <TextLink href={routes.health()} className="text-error">
              {lost} in quorum loss
            </TextLink>
          ) : (
            plural(replicas, 'replica')
          )
        }
      >
        {formatCount(partitions.filter((partition) => partition.status === 'ready').length)} of{' '}
        {formatCount(partitions.length)}
      </Stat>
      <TrafficStats traffic={traffic} />
    </Stats>
  )
}

function Plots(): ReactNode {
  const { windowMs, picker } = usePeriod()
  const frames = useMetrics({ windowMs })
  return (
    <div className="grid grid-cols-1 content-start gap-4 md:max-xl:grid-cols-2">
      <TrafficChart plot="calls" frames={frames} height={130} actions={picker} />
      <TrafficChart plot="latency" frames={frames} height={130} />
    </div>
  )
}
