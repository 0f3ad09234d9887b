import type { FailureCause, MetricsFrame, PolicySample } from '@ripstop/core'
import { perSecond, sumOf } from '@/features/metrics/frame-points'
import type { Plot } from '@/features/metrics/metric-chart'
import { formatDuration, humanize } from '@/lib/format'
import { totalsOf } from './policy-metrics'

const CAUSES: readonly FailureCause[] = ['throttled', 'timeout', 'connection', 'unavailable', 'other']

function rate(frame: MetricsFrame, count: (sample: PolicySample) => number): number {
  return perSecond(sumOf(frame.policies, count), frame)
}

export const ATTEMPTS_PLOT: Plot = {
  title: 'Attempts per second',
  series: [
    { key: 'attempts', label: 'Attempts' },
    { key: 'retries', label: 'Retries', color: 'var(--color-series-3)' },
    { key: 'rejected', label: 'Stopped by the breaker', color: 'var(--color-error)' },
    { key: 'denied', label: 'Denied by the budget', color: 'var(--color-series-4)' },
  ],
  measure: (frame) => ({
    attempts: rate(frame, (sample) => sample.attempts),
    retries: rate(frame, (sample) => sample.retries),
    rejected: rate(frame, (sample) => sample.rejectedByBreaker),
    denied: rate(frame, (sample) => sample.deniedByBudget),
  }),
}

export const FAILURES_PLOT: Plot = {
  title: 'Failed attempts per second, by cause',
  series: CAUSES.map((cause, index) => ({
    key: cause,
    label: humanize(cause),
    color: `var(--color-series-${[3, 4, 2, 5, 6][index]})`,
  })),
  measure: (frame) =>
    Object.fromEntries(CAUSES.map((cause) => [cause, rate(frame, (sample) => sample.failures[cause])])),
}

export const RETRIES_PLOT: Plot = {
  title: 'Retries per call',
  series: [{ key: 'mean', label: 'Mean', color: 'var(--color-series-3)' }],
  measure: (frame) => ({ mean: totalsOf(frame.policies).retriesPerCall }),
}

export const TIME_TO_SUCCESS_PLOT: Plot = {
  title: 'Time to success',
  format: formatDuration,
  series: [{ key: 'mean', label: 'Mean, with retries', color: 'var(--color-series-2)' }],
  measure: (frame) => ({ mean: totalsOf(frame.policies).timeToSuccessMs }),
}

export const BUDGET_PLOT: Plot = {
  title: 'Budget left',
  series: [{ key: 'left', label: 'Retries, on the node with fewest' }],
  measure: (frame) => ({ left: frame.policies[0]?.budgetLeft }),
}
