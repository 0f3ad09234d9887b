'use client'
import type { ChaosRun, MetricsFrame } from '@ripstop/core'
import { keepPreviousData, useQuery } from '@tanstack/react-query'
import { useMemo, type ReactNode } from 'react'
import { TextLink } from '@/components/links'
import { Message } from '@/components/message'
import { Card, Stat, Stats } from '@/components/ui/layout'
import { Notice } from '@/components/ui/states'
import { Table, type Column } from '@/components/ui/table'
import { Elapsed, Timestamp } from '@/components/ui/time'
import { trafficOf } from '@/features/metrics/traffic'
import { TrafficChart } from '@/features/metrics/traffic-charts'
import { formatCount, formatDuration, formatPercent, humanize, plural, SECOND_MS } from '@/lib/format'
import { routes } from '@/lib/routes'
import { serverNow } from '@/live/server-clock'
import { api } from '@/live/trpc'

/** The plots show a little of the calm on either side of a run. */
const MARGIN_MS = 5 * SECOND_MS
const MAX_NUMBERED_FAULTS = 40

type NumberedFault = ChaosRun['faults'][number] & { number: number }

export function recoveryTimes(run: ChaosRun): number[] {
  return run.faults.flatMap(({ recoveredAfterMs }) => recoveredAfterMs ?? []).sort((a, b) => a - b)
}

export function formatTimeOrDash(ms: number | undefined): string {
  return ms === undefined ? '–' : formatDuration(ms)
}

const FAULT_COLUMNS: Column<NumberedFault>[] = [
  { header: '#', className: 'w-10 text-muted', sortBy: ({ number }) => number, cell: ({ number }) => number },
  {
    header: 'Time',
    className: 'w-28 max-sm:hidden',
    cell: ({ at, recoveredAfterMs = MARGIN_MS }) => (
      <TextLink
        title="See it on the timeline"
        href={routes.timeline({ from: Math.round(at - SECOND_MS), to: Math.round(at + recoveredAfterMs + SECOND_MS) })}
      >
        <Timestamp at={at} />
      </TextLink>
    ),
  },
  {
    header: 'Kind',
    className: 'text-muted max-md:hidden',
    sortBy: ({ kind }) => kind,
    cell: ({ kind }) => humanize(kind),
  },
  { header: 'Fault', className: 'w-full whitespace-normal', cell: ({ description }) => <Message text={description} /> },
  {
    header: 'Time to recover',
    align: 'right',
    sortBy: ({ recoveredAfterMs }) => recoveredAfterMs ?? Infinity,
    cell: ({ recoveredAfterMs }) => formatTimeOrDash(recoveredAfterMs),
  },
]

export function ChaosRunView({ run }: { run: ChaosRun }): ReactNode {
  const from = run.startedAt - MARGIN_MS
  const to = run.endedAt === undefined ? undefined : run.endedAt + MARGIN_MS
  const frames = useQuery({
    queryKey: ['chaosMetrics', from, to],
    queryFn: (): Promise<MetricsFrame[]> => api.metrics.query({ from, to, points: 400 }),
    refetchInterval: () => (to === undefined || serverNow() < to) && SECOND_MS,
    placeholderData: keepPreviousData,
  })
  const faults = useMemo(
    () =>
      run.faults.map((fault, index): NumberedFault => ({
        ...fault,
        number: run.faultCount - run.faults.length + index + 1,
      })),
    [run],
  )
  const markers = useMemo(
    () =>
      faults.map(({ at, recoveredAfterMs, number }) => ({
        at,
        until: recoveredAfterMs === undefined ? undefined : at + recoveredAfterMs,
        label: faults.length <= MAX_NUMBERED_FAULTS ? String(number) : undefined,
      })),
    [faults],
  )
  const times = recoveryTimes(run)
  const traffic = trafficOf(frames.data ?? [])
  const { seed, durationMs, apps, nodes } = run.options
  return (
    <>
      <Stats>
        <Stat label="Seed" hint={[...(apps ?? ['All apps']), ...(nodes ?? ['all nodes'])].join(', ')}>
          {seed}
        </Stat>
        <Stat label={run.endedAt === undefined ? 'Running for' : 'Ran for'} hint={`of ${formatDuration(durationMs)}`}>
          {run.endedAt === undefined ? <Elapsed since={run.startedAt} /> : formatDuration(run.endedAt - run.startedAt)}
        </Stat>
        <Stat label="Faults" hint={plural(run.validationFailures.length, 'failed health check')}>
          {formatCount(run.faultCount)}
        </Stat>
        <Stat label="Median time to recover" hint={`Slowest ${formatTimeOrDash(times.at(-1))}`}>
          {formatTimeOrDash(times[times.length >> 1])}
        </Stat>
        <Stat label="Failed calls" hint="From any cause">
          {traffic.calls > 0 ? formatPercent(traffic.errors / traffic.calls) : '–'}
        </Stat>
      </Stats>
      {run.validationFailures.slice(-3).map(({ at, reason }) => (
        <Notice
          key={at}
          tone="error"
          title={
            <>
              The cluster was not whole again at <Timestamp at={at} />
            </>
          }
        >
          <Message text={reason} />
        </Notice>
      ))}
      <div className="grid grid-cols-1 gap-4 xl:grid-cols-2 xl:*:first:col-span-2">
        {(['throughput', 'latency', 'errors'] as const).map((plot) => (
          <TrafficChart key={plot} plot={plot} frames={frames} markers={markers} height={120} />
        ))}
      </div>
      <Card
        title="Faults of this run"
        description="On the plots, a numbered line marks each fault, and its shading the time to recover."
        isFlush
      >
        <Table
          label="Faults of this run"
          rows={faults.toReversed()}
          columns={FAULT_COLUMNS}
          rowKey={({ number }) => String(number)}
          maxHeight={330}
          empty={<p className="px-4 py-3 text-muted">No fault has been injected.</p>}
        />
      </Card>
    </>
  )
}
