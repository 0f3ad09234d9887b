import type { MetricsFrame, ServiceSample } from '@ripstop/core'
import type { ChartPoint } from '@/components/ui/chart'
import { SECOND_MS } from '@/lib/format'
import { LATENCY_BOUNDS_MS } from '@/lib/platform'
import { framePoints, sumOf } from './frame-points'

/** Rates are per second. A period with no call has no latency. */
export type Traffic = { calls: number; errors: number; commits: number; p50?: number; p99?: number }

const RECENT_FRAMES = 5

function percentile(buckets: number[], share: number): number | undefined {
  let rank = buckets.reduce((sum, count) => sum + count, 0) * share
  const index = buckets.findIndex((count) => count > 0 && (rank -= count) <= 0)
  if (index < 0) return undefined
  const low = LATENCY_BOUNDS_MS[index - 1] ?? 0
  const high = LATENCY_BOUNDS_MS[index] ?? low
  return high + ((high - low) * rank) / (buckets[index] ?? 1)
}

export function trafficOf(
  frames: readonly MetricsFrame[],
  isCounted: (sample: ServiceSample) => boolean = () => true,
): Traffic {
  const seconds = sumOf(frames, (frame) => frame.durationMs) / SECOND_MS || 1
  const samples = frames.flatMap((frame) => frame.services.filter(isCounted))
  const sum = (count: (sample: ServiceSample) => number): number => sumOf(samples, count)
  const buckets = Array.from({ length: LATENCY_BOUNDS_MS.length + 1 }, (_, index) =>
    sum((sample) => sample.latencyBuckets[index] ?? 0),
  )
  return {
    calls: sum((sample) => sample.calls) / seconds,
    errors: sum((sample) => sample.errors) / seconds,
    commits: sum((sample) => sample.commits) / seconds,
    p50: percentile(buckets, 0.5),
    p99: percentile(buckets, 0.99),
  }
}

/** Over the last few seconds, which is steadier to read than the last one. */
export function recentTraffic(
  frames: readonly MetricsFrame[] | undefined,
  isCounted?: (sample: ServiceSample) => boolean,
): Traffic | undefined {
  return frames?.length ? trafficOf(frames.slice(-RECENT_FRAMES), isCounted) : undefined
}

export function trafficPoints(frames: readonly MetricsFrame[], service?: string): ChartPoint[] {
  return framePoints(frames, (frame) => trafficOf([frame], (sample) => (service ?? sample.service) === sample.service))
}
