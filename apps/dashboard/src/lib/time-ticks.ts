import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from './format'

const STEPS_MS = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...[1, 2, 5, 10, 15, 30].map((count) => count * SECOND_MS),
  ...[1, 2, 5, 10, 15, 30].map((count) => count * MINUTE_MS),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR_MS),
]

/** About `maxCount` round times within a period, at most. They stay put as the period slides. */
export function timeTicks(from: number, to: number, maxCount: number): number[] {
  const leastMs = (to - from) / maxCount
  const stepMs = STEPS_MS.find((step) => step >= leastMs) ?? Math.ceil(leastMs / DAY_MS) * DAY_MS
  const ticks: number[] = []
  for (let at = Math.ceil(from / stepMs) * stepMs; at <= to; at += stepMs) ticks.push(at)
  return ticks
}
