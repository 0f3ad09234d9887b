import type { MetricsFrame } from '@ripstop/core'
import type { ChartPoint } from '@/components/ui/chart'
import { SECOND_MS } from '@/lib/format'

/** Frames that are further apart than this have a gap between them, in which nothing was measured. */
const GAP_MS = 3 * SECOND_MS

export type Measure = (frame: MetricsFrame) => Record<string, number | undefined>

/** One point for each frame, and an empty one in each gap, so that no line is drawn across it. */
export function framePoints(frames: readonly MetricsFrame[], measure: Measure): ChartPoint[] {
  return frames.flatMap((frame, index) => {
    const point = { ...measure(frame), at: frame.at }
    const startedAt = frame.at - frame.durationMs
    const followsGap = startedAt - (frames[index - 1]?.at ?? startedAt) > Math.max(GAP_MS, frame.durationMs)
    return followsGap ? [{ at: startedAt }, point] : [point]
  })
}

export function perSecond(count: number, frame: MetricsFrame): number {
  return (count * SECOND_MS) / Math.max(1, frame.durationMs)
}

export function sumOf<Item>(items: readonly Item[], count: (item: Item) => number): number {
  return items.reduce((sum, item) => sum + count(item), 0)
}
