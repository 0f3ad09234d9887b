'use client'
import type { MetricsFrame } from '@ripstop/core'
import { useMemo, type ReactNode } from 'react'
import { TimeSeriesChart, type Series } from '@/components/ui/chart'
import { Card } from '@/components/ui/layout'
import { Loaded } from '@/components/ui/states'
import { useMetrics } from '@/live/history'
import type { LiveList } from '@/live/use-live-list'
import { framePoints, type Measure } from './frame-points'
import { usePeriod } from './period'

/** The frames of the period in the URL, with only the samples of one service or policy if it is named. */
export function usePeriodMetrics({
  app,
  service,
  policy,
}: {
  app?: string
  service?: string
  policy?: string
}): LiveList<MetricsFrame> {
  const frames = useMetrics({ app, windowMs: usePeriod().windowMs })
  const data = useMemo(
    () =>
      frames.data?.map((frame) => ({
        ...frame,
        services: frame.services.filter((sample) => (service ?? sample.service) === sample.service),
        policies: frame.policies.filter((sample) => (policy ?? sample.policy) === sample.policy),
      })),
    [frames.data, service, policy],
  )
  return { ...frames, data }
}

export interface Plot {
  title: string
  series: readonly Series[]
  measure: Measure
  format?: (value: number) => string
  isStacked?: boolean
}

/** Keep `plot` the same object between renders: the chart is then drawn again only when a frame arrives. */
export function MetricChart({ plot, frames }: { plot: Plot; frames: LiveList<MetricsFrame> }): ReactNode {
  const { title, measure, ...view } = plot
  const points = useMemo(() => framePoints(frames.data ?? [], measure), [frames.data, measure])
  return (
    <Card title={title}>
      <Loaded query={frames}>
        {() => <TimeSeriesChart label={title} points={points} syncId="traffic" {...view} />}
      </Loaded>
    </Card>
  )
}
