import type { BreakerState, MetricsFrame, PolicySample, PolicyStatus } from '@ripstop/core'
import { sumOf } from '@/features/metrics/frame-points'

export interface PolicyTotals {
  operations: number
  failed: number
  retries: number
  /** These are undefined without an operation to average over. */
  retriesPerCall?: number
  timeToSuccessMs?: number
}

export function totalsOf(samples: readonly PolicySample[]): PolicyTotals {
  const operations = sumOf(samples, (sample) => sample.operations)
  const failed = sumOf(samples, (sample) => sample.failedOperations)
  const retries = sumOf(samples, (sample) => sample.retries)
  return {
    operations,
    failed,
    retries,
    retriesPerCall: operations > 0 ? retries / operations : undefined,
    timeToSuccessMs:
      operations > failed ? sumOf(samples, (sample) => sample.timeToSuccessSumMs) / (operations - failed) : undefined,
  }
}

/** The most open on any node. Undefined if the policy has no breaker. */
export function breakerOf({ nodes, override, effective }: PolicyStatus): BreakerState | undefined {
  if (override.forcedBreaker || !effective.breaker) return override.forcedBreaker
  return (['open', 'halfOpen'] as const).find((state) => nodes.some(({ breaker }) => breaker === state)) ?? 'closed'
}

/** The least on any node. Undefined if the policy has no budget. */
export function budgetLeftOf({ nodes, effective: { budget } }: PolicyStatus): number | undefined {
  return budget && Math.min(budget.retriesPerMinute, ...nodes.flatMap(({ budgetLeft }) => budgetLeft ?? []))
}

export interface BreakerPeriod {
  state: BreakerState
  from: number
  to: number
}

export function breakerPeriods(frames: readonly MetricsFrame[]): BreakerPeriod[] {
  const periods: BreakerPeriod[] = []
  for (const { at, durationMs, policies } of frames) {
    const state = policies[0]?.breaker
    if (state === undefined) continue
    const last = periods.at(-1)
    const from = at - durationMs
    if (last?.state === state && from - last.to < durationMs) last.to = at
    else periods.push({ state, from, to: at })
  }
  return periods
}
