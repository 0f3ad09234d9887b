import { RipstopError, suggestName, type PolicySettings, type RetryOptions } from '@ripstop/core'
import { longestDelayMs } from './backoff.js'
import type { PolicyOptions } from './types.js'

const STRATEGIES = ['exponential', 'incremental', 'regular', 'immediate']
const MAX_ATTEMPTS = 10_000
const MAX_COUNT = 1_000_000
const YEAR_MS = 365 * 24 * 3_600_000

/** Gives what is wrong with a value, as the end of a sentence. */
type Check = (value: unknown, path: string) => string | undefined

const expecting =
  (expected: string, isValid: (value: unknown) => boolean): Check =>
  (value, path) =>
    isValid(value) ? undefined : `${path} must be ${expected}, not ${show(value)}`

const isBetween = (value: unknown, low: number, high: number): boolean =>
  typeof value === 'number' && value >= low && value <= high

const count = (low: number, high: number): Check =>
  expecting(`a whole number from ${low} to ${high}`, (value) => Number.isInteger(value) && isBetween(value, low, high))

const duration = (low: number): Check =>
  expecting(`a number of milliseconds from ${low} to a year`, (value) => isBetween(value, low, YEAR_MS))

const callback = expecting('a function', (value) => typeof value === 'function')

function object(required: Record<string, Check>, optional: Record<string, Check> = {}): Check {
  const checks = { ...required, ...optional }
  const known = Object.keys(checks)
  return (value, path) => {
    if (typeof value !== 'object' || value === null || Array.isArray(value)) {
      return `${path || 'its options'} must be an object, not ${show(value)}`
    }
    const prefix = path && `${path}.`
    const unknown = Object.keys(value).find((key) => !known.includes(key))
    if (unknown !== undefined) {
      const suggestion = suggestName(unknown, known)
      const hint = suggestion ? `Did you mean "${suggestion}"?` : `The options are ${known.join(', ')}`
      return `"${prefix}${unknown}" is not an option. ${hint}`
    }
    for (const [key, check] of Object.entries(checks)) {
      const field = (value as Record<string, unknown>)[key]
      const problem = field === undefined && key in optional ? undefined : check(field, prefix + key)
      if (problem) return problem
    }
    return undefined
  }
}

const checkShape = object(
  {},
  {
    retry: object(
      {
        strategy: expecting(`one of ${STRATEGIES.join(', ')}`, (value) => STRATEGIES.includes(value as string)),
        maxAttempts: count(1, MAX_ATTEMPTS),
      },
      {
        baseMs: duration(0),
        maxMs: duration(0),
        incrementMs: duration(0),
        jitter: expecting('true or false', (value) => typeof value === 'boolean'),
      },
    ),
    attemptTimeoutMs: duration(1),
    deadlineMs: duration(1),
    budget: object({ retriesPerMinute: count(0, MAX_COUNT) }),
    breaker: object(
      { failures: count(1, MAX_COUNT), windowMs: duration(1), probeAfterMs: duration(1) },
      { successesToClose: count(1, MAX_COUNT) },
    ),
    classifier: callback,
    fallback: callback,
    onRetry: callback,
  },
)

/** Throws `invalidPolicy`, naming the option at fault. */
export function checkPolicy(name: string, options: unknown): void {
  const problem = checkShape(options, '') ?? checkWaits((options as PolicyOptions).retry)
  if (problem) throw new RipstopError('invalidPolicy', `Policy "${name}": ${problem}`)
}

/** The part of a policy that is plain data. */
export function policySettingsOf({
  retry,
  attemptTimeoutMs,
  deadlineMs,
  budget,
  breaker,
}: PolicyOptions): PolicySettings {
  // The round trip copies the settings and drops those that are undefined.
  return JSON.parse(JSON.stringify({ retry, attemptTimeoutMs, deadlineMs, budget, breaker })) as PolicySettings
}

function checkWaits(retry: RetryOptions | undefined): string | undefined {
  if (!retry) return undefined
  const { strategy, maxAttempts, baseMs, maxMs } = retry
  if (baseMs !== undefined && maxMs !== undefined && maxMs < baseMs) {
    return `retry.maxMs (${maxMs}) is less than retry.baseMs (${baseMs})`
  }
  if (maxAttempts <= 2 || longestDelayMs(retry, 2) >= 1) return undefined
  const remedy = strategy === 'immediate' ? 'choose a strategy that waits' : 'wait at least 1 ms before the second'
  return `at most one retry may be immediate: set retry.maxAttempts to 2, or ${remedy}`
}

function show(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value.slice(0, 80))
  if (typeof value === 'bigint') return `${value}n`
  if (typeof value === 'function') return 'a function'
  if (typeof value === 'object' && value !== null) return Array.isArray(value) ? 'an array' : 'an object'
  return String(value)
}
