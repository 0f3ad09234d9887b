'use client'
import type { ServiceSample, ServiceStatus } from '@ripstop/core'
import { useQuery } from '@tanstack/react-query'
import { memo, useState, type FormEvent, type ReactNode } from 'react'
import { ServiceLink } from '@/components/links'
import { HealthBadge } from '@/components/status'
import { Button } from '@/components/ui/button'
import { Checkbox, Input } from '@/components/ui/form'
import { Page, Stat, Stats } from '@/components/ui/layout'
import { Loaded } from '@/components/ui/states'
import { Problems } from '@/features/health/problems'
import { perSecond, sumOf } from '@/features/metrics/frame-points'
import { MetricChart, usePeriodMetrics, type Plot } from '@/features/metrics/metric-chart'
import { usePeriod } from '@/features/metrics/period'
import { recentTraffic } from '@/features/metrics/traffic'
import { TrafficChart, TrafficStats } from '@/features/metrics/traffic-charts'
import { formatCount, plural } from '@/lib/format'
import { routes } from '@/lib/routes'
import { useUrlState } from '@/lib/use-url-state'
import { useMetrics } from '@/live/history'
import { pollIntervalMs } from '@/live/poll-interval'
import { trpc } from '@/live/trpc'
import { ActorList } from './actor-list'
import type { ActorType } from './actor-name'
import { BusiestCard, FeedCard, SpreadCard } from './type-activity'

const ACTIVATIONS: Plot = {
  title: 'Activations per second',
  series: [
    { key: 'activations', label: 'Activations' },
    { key: 'deactivations', label: 'Deactivations' },
    { key: 'reminders', label: 'Reminders fired' },
  ],
  measure: (frame) => ({
    activations: perSecond(
      sumOf(frame.services, (sample) => sample.activations),
      frame,
    ),
    deactivations: perSecond(
      sumOf(frame.services, (sample) => sample.deactivations),
      frame,
    ),
    reminders: perSecond(
      sumOf(frame.services, (sample) => sample.remindersFired),
      frame,
    ),
  }),
}

const QUEUE: Plot = {
  title: 'Queue length',
  series: [{ key: 'queued', label: 'Calls waiting for their turn', color: 'var(--color-series-3)' }],
  measure: (frame) => ({ queued: sumOf(frame.services, (sample) => sample.queuedCalls) }),
}

export function TypePage({ app, service }: { app: string; service: ServiceStatus }): ReactNode {
  const period = usePeriod()
  return (
    <Page
      title={`${app}/${service.name}`}
      crumbs={[{ label: 'Actors', href: routes.actors() }]}
      badges={<HealthBadge state={service.health} entity={`${app}/${service.name}`} />}
      description={
        <>
          {service.persisted ? 'Persisted' : 'Kept only in memory'}, in{' '}
          <ServiceLink app={app} service={service.name}>
            {plural(service.partitions.length, 'partition')}
          </ServiceLink>
          .
        </>
      }
      actions={
        <>
          <OpenActorForm />
          {period.picker}
        </>
      }
    >
      <Problems entity={`${app}/${service.name}`} state={service.health} />
      <Headlines app={app} type={service.name} />
      <Plots app={app} type={service.name} />
      <Activity app={app} type={service.name} partitionCount={service.partitions.length} />
    </Page>
  )
}

/** These ask the partitions, and so are renewed at a pace of their own. */
const Activity = memo(function Activity({ partitionCount, ...of }: ActorType & { partitionCount: number }): ReactNode {
  const view = useQuery(trpc.actorType.queryOptions(of, { refetchInterval: pollIntervalMs(1_000, partitionCount) }))
  return (
    <>
      <Loaded query={view}>
        {({ partitions, busiest, feed }) => (
          <div className="grid grid-cols-1 gap-4 xl:grid-cols-3">
            <SpreadCard partitions={partitions} silentCount={partitionCount - partitions.length} />
            <BusiestCard of={of} busiest={busiest} />
            <FeedCard of={of} feed={feed} />
          </div>
        )}
      </Loaded>
      <ActorList {...of} partitionCount={partitionCount} />
    </>
  )
})

function Headlines({ app, type }: ActorType): ReactNode {
  const frames = useMetrics({ app, windowMs: 10_000 }).data
  const isOwn = (sample: ServiceSample): boolean => sample.service === type
  const gauges = frames?.at(-1)?.services.filter(isOwn)
  return (
    <Stats>
      <Stat label="Active actors">{gauges ? formatCount(sumOf(gauges, (sample) => sample.activeActors)) : '–'}</Stat>
      <Stat label="Queued calls">{gauges ? formatCount(sumOf(gauges, (sample) => sample.queuedCalls)) : '–'}</Stat>
      <TrafficStats traffic={recentTraffic(frames, isOwn)} />
    </Stats>
  )
}

function Plots({ app, type }: ActorType): ReactNode {
  const frames = usePeriodMetrics({ app, service: type })
  return (
    <div className="grid grid-cols-1 gap-4 md:grid-cols-2">
      <TrafficChart plot="calls" frames={frames} />
      <TrafficChart plot="latency" frames={frames} />
      <MetricChart plot={ACTIVATIONS} frames={frames} />
      <MetricChart plot={QUEUE} frames={frames} />
    </div>
  )
}

function OpenActorForm(): ReactNode {
  const [, setQuery] = useUrlState()
  const [id, setId] = useState('')
  const [isInt64, setInt64] = useState(false)
  function open(event: FormEvent): void {
    event.preventDefault()
    // Spaces are part of a string id.
    const address = isInt64 ? { id: id.trim(), idKind: 'int64' } : { id }
    setQuery({ ...address, prefix: undefined, cursor: undefined }, { push: true })
  }
  return (
    <form className="mr-2 flex items-center gap-2" onSubmit={open}>
      <Input
        required
        aria-label="Actor id"
        placeholder="Actor id"
        className="w-44"
        value={id}
        onChange={(event) => setId(event.target.value)}
      />
      <Checkbox checked={isInt64} onChange={setInt64}>
        int64
      </Checkbox>
      <Button type="submit">Open</Button>
    </form>
  )
}
