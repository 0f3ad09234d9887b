import type { PolicySettings } from '@ripstop/core'
import { backoffDelayMs, DEFAULT_BASE_MS } from './backoff.js'
import { attemptTimeoutOf } from './operation.js'
import { checkPolicy } from './validation.js'

const MAX_LISTED_WAITS = 30

/** What a policy would do to a call whose every attempt fails, if no Retry-After, budget or breaker steps in. */
export interface PolicyPreview {
  /** The range of the wait before each retry. A long list is cut short; the totals count every retry. */
  waits: { leastMs: number; mostMs: number }[]
  attempts: number
  attemptTimeoutMs: number
  totalWaitMs: number
  /** Every attempt runs into its timeout, and every wait is at its longest. */
  worstCaseMs: number
  /** In the worst case, the deadline ends the call before its attempts are used up. */
  isCutByDeadline: boolean
}

/** Throws `invalidPolicy` for settings that a running policy would refuse. */
export function previewPolicy(name: string, settings: PolicySettings): PolicyPreview {
  checkPolicy(name, settings)
  const { retry, deadlineMs = Infinity } = settings
  const attempts = retry?.maxAttempts ?? 1
  const attemptTimeoutMs = attemptTimeoutOf(settings)
  const waits: PolicyPreview['waits'] = []
  let totalWaitMs = 0
  let uncutMs = attempts * attemptTimeoutMs
  for (let number = 1; retry && number < attempts; number++) {
    const mostMs = backoffDelayMs(retry, number, () => 0)
    if (number <= MAX_LISTED_WAITS) waits.push({ leastMs: backoffDelayMs(retry, number, () => 1), mostMs })
    totalWaitMs += mostMs
    // A retry that follows a timeout is never immediate.
    uncutMs += mostMs || DEFAULT_BASE_MS
  }
  const worstCaseMs = Math.min(uncutMs, deadlineMs)
  return { waits, attempts, attemptTimeoutMs, totalWaitMs, worstCaseMs, isCutByDeadline: uncutMs > deadlineMs }
}
