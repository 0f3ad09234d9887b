import type { Random, RetryOptions } from '@ripstop/core'

export const DEFAULT_BASE_MS = 200
const DEFAULT_MAX_MS = 30_000
const RETRY_AFTER_SPREAD = 0.1

/** The wait before a retry, which counts from 1. Jitter picks from the upper half, so a wait never shrinks to nothing. */
export function backoffDelayMs(retry: RetryOptions, retryNumber: number, random: Random): number {
  const delayMs = longestDelayMs(retry, retryNumber)
  return retry.jitter === false ? delayMs : delayMs * (1 - random() / 2)
}

/** As `backoffDelayMs`, unless the callee named a wait. Jitter only adds to that one. */
export function retryDelayMs(retry: RetryOptions, retryNumber: number, random: Random, retryAfterMs?: number): number {
  if (retryAfterMs === undefined || !(retryAfterMs > 0)) return backoffDelayMs(retry, retryNumber, random)
  return retry.jitter === false ? retryAfterMs : retryAfterMs * (1 + random() * RETRY_AFTER_SPREAD)
}

export function longestDelayMs(retry: RetryOptions, retryNumber: number): number {
  const { baseMs = DEFAULT_BASE_MS, incrementMs = baseMs, maxMs = Math.max(DEFAULT_MAX_MS, baseMs) } = retry
  switch (retry.strategy) {
    case 'exponential':
      // Past 2 ** 1023 the factor is infinite, and zero times that is not a number.
      return Math.min(maxMs, baseMs * 2 ** Math.min(retryNumber - 1, 1023))
    case 'incremental':
      return Math.min(maxMs, baseMs + incrementMs * (retryNumber - 1))
    case 'regular':
      return Math.min(maxMs, baseMs)
    case 'immediate':
      return 0
  }
}
