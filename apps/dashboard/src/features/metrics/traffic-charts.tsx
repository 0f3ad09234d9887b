'use client'
import type { MetricsFrame } from '@ripstop/core'
import { memo, useMemo, type ReactNode } from 'react'
import { TimeSeriesChart, type ChartMarker, type Series } from '@/components/ui/chart'
import { Card, Stat } from '@/components/ui/layout'
import { Loaded } from '@/components/ui/states'
import { formatCompact, formatDuration, formatPercent } from '@/lib/format'
import type { LiveList } from '@/live/use-live-list'
import { ErrorSources } from './error-sources'
import { trafficPoints, type Traffic } from './traffic'

const ERRORS: Series = { key: 'errors', label: 'Errors', color: 'var(--color-error)' }

type PlotName = 'calls' | 'throughput' | 'latency' | 'errors'

const PLOTS: Record<PlotName, { title: string; format: (value: number) => string; series: Series[] }> = {
  calls: { title: 'Calls per second', format: formatCompact, series: [{ key: 'calls', label: 'Calls' }, ERRORS] },
  throughput: {
    title: 'Throughput per second',
    format: formatCompact,
    series: [
      { key: 'calls', label: 'Calls' },
      { key: 'commits', label: 'Commits' },
    ],
  },
  latency: {
    title: 'Latency',
    format: formatDuration,
    series: [
      { key: 'p50', label: 'Median', color: 'var(--color-series-2)' },
      { key: 'p99', label: '99th percentile', color: 'var(--color-series-4)' },
    ],
  },
  errors: { title: 'Errors per second', format: formatCompact, series: [ERRORS] },
}

interface TrafficChartProps {
  plot: PlotName
  frames: Omit<LiveList<MetricsFrame>, 'error'> & { error: { message: string } | null }
  service?: string
  from?: number
  to?: number
  markers?: readonly ChartMarker[]
  height?: number
  actions?: ReactNode
}

export function TrafficChart({ plot, frames, actions, ...view }: TrafficChartProps): ReactNode {
  return (
    <Card title={PLOTS[plot].title} actions={actions}>
      <Loaded query={frames}>{(data) => <Plot plot={plot} frames={data} {...view} />}</Loaded>
    </Card>
  )
}

const Plot = memo(function Plot({
  plot,
  frames,
  service,
  ...view
}: Omit<TrafficChartProps, 'frames' | 'actions'> & { frames: readonly MetricsFrame[] }): ReactNode {
  const { title, format, series } = PLOTS[plot]
  const points = useMemo(() => trafficPoints(frames, service), [frames, service])
  return (
    <>
      <TimeSeriesChart
        label={title}
        points={points}
        series={series}
        format={format}
        isLogarithmic={plot === 'latency'}
        syncId="traffic"
        {...view}
      />
      {series.includes(ERRORS) && <ErrorSources frames={frames} service={service} />}
    </>
  )
})

/** Three figures for a strip of stats. */
export function TrafficStats({ traffic }: { traffic: Traffic | undefined }): ReactNode {
  return (
    <>
      <Stat label="Calls per second" hint={traffic && `${formatCompact(traffic.commits)} commits per second`}>
        {traffic ? formatCompact(traffic.calls) : '–'}
      </Stat>
      <Stat label="Median latency" hint={traffic?.p99 !== undefined && `99% under ${formatDuration(traffic.p99)}`}>
        {traffic?.p50 === undefined ? '–' : formatDuration(traffic.p50)}
      </Stat>
      <Stat label="Failed calls" hint={traffic && `${formatCompact(traffic.errors)} per second`}>
        {traffic?.calls ? formatPercent(traffic.errors / traffic.calls) : '–'}
      </Stat>
    </>
  )
}
