import { seededRandom, type RetryOptions } from '@ripstop/core'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { backoffDelayMs, checkPolicy, policySettingsOf, retryDelayMs } from './index.js'

describe('backoff', () => {
  test.each([
    [{ strategy: 'exponential', baseMs: 2_000, maxMs: 10_000 }, [2_000, 4_000, 8_000, 10_000]],
    [{ strategy: 'incremental', baseMs: 3_000, incrementMs: 4_000 }, [3_000, 7_000, 11_000, 15_000]],
    [{ strategy: 'regular', baseMs: 3_000 }, [3_000, 3_000, 3_000, 3_000]],
    [{ strategy: 'immediate' }, [0]],
  ] as const)('%o waits %o', (options, waits) => {
    const retry = { ...options, maxAttempts: 5, jitter: false }
    expect(waits.map((_, index) => backoffDelayMs(retry, index + 1, Math.random))).toEqual(waits)
  })

  test('is finite, under its cap and at least half its nominal length, however many retries', () => {
    const retries = fc.record({
      strategy: fc.constantFrom('exponential', 'incremental', 'regular'),
      maxAttempts: fc.constant(10_000),
      baseMs: fc.constantFrom(0, 1, 200, 3e10),
      maxMs: fc.constant(3e10),
    })
    fc.assert(
      fc.property(retries, fc.constantFrom(1, 2, 32, 1_024, 1_025, 10_000), fc.nat(), (retry, number, seed) => {
        const nominal = backoffDelayMs({ ...retry, jitter: false }, number, Math.random)
        const delay = backoffDelayMs(retry, number, seededRandom(seed))
        expect(nominal).toBeLessThanOrEqual(retry.maxMs)
        expect(delay).toBeLessThanOrEqual(nominal)
        expect(delay).toBeGreaterThanOrEqual(nominal / 2)
      }),
      { seed: 1 },
    )
  })

  test('has jitter by default, which never shortens a Retry-After', () => {
    const retry: RetryOptions = { strategy: 'regular', maxAttempts: 3, baseMs: 5_000 }
    const random = seededRandom(1)
    expect(new Set(Array.from({ length: 50 }, () => backoffDelayMs(retry, 1, random))).size).toBe(50)
    const asked = Array.from({ length: 50 }, () => retryDelayMs(retry, 1, random, 1_000))
    expect(Math.min(...asked)).toBeGreaterThanOrEqual(1_000)
    expect(Math.max(...asked)).toBeLessThanOrEqual(1_100)
  })
})

describe('checkPolicy', () => {
  const retry = { strategy: 'exponential', maxAttempts: 3 }

  test.each([
    [null, 'must be an object, not null'],
    [{ retyr: retry }, '"retyr" is not an option. Did you mean "retry"?'],
    [{ retry: { ...retry, basems: 1 } }, 'Did you mean "baseMs"?'],
    [{ retry: { strategy: 'exponential' } }, 'retry.maxAttempts must be a whole number'],
    [{ retry: { ...retry, strategy: 'linear' } }, 'one of exponential, incremental, regular, immediate, not "linear"'],
    [{ retry: { ...retry, maxAttempts: Infinity } }, 'not Infinity'],
    [{ retry: { ...retry, maxAttempts: 0 } }, 'not 0'],
    [{ retry: { ...retry, maxAttempts: 2.5 } }, 'not 2.5'],
    [{ retry: { ...retry, baseMs: NaN } }, 'retry.baseMs must be a number of milliseconds'],
    [{ retry: { ...retry, baseMs: 0 } }, 'at most one retry may be immediate'],
    [{ retry: { ...retry, maxMs: 0 } }, 'at most one retry may be immediate'],
    [{ retry: { ...retry, strategy: 'immediate' } }, 'at most one retry may be immediate'],
    [{ retry: { ...retry, baseMs: 10, maxMs: 5 } }, 'retry.maxMs (5) is less than retry.baseMs (10)'],
    [{ attemptTimeoutMs: 0 }, 'attemptTimeoutMs must be'],
    [{ deadlineMs: '5s' }, 'not "5s"'],
    [{ deadlineMs: 1e12 }, 'to a year'],
    [{ budget: { retriesPerMinute: -1 } }, 'budget.retriesPerMinute'],
    [{ breaker: { failures: 5 } }, 'breaker.windowMs'],
    [{ fallback: 5 }, 'fallback must be a function'],
  ])('refuses %o', (options, message) => {
    expect(() => checkPolicy('payments', options)).toThrow(
      expect.objectContaining({ code: 'invalidPolicy', message: expect.stringContaining(message) }),
    )
  })

  test.each([
    {},
    { retry: { strategy: 'immediate', maxAttempts: 2 } },
    { retry: { strategy: 'incremental', maxAttempts: 5, baseMs: 0, incrementMs: 100 } },
    { retry: undefined, budget: { retriesPerMinute: 0 } },
  ])('accepts %o', (options) => {
    expect(() => checkPolicy('payments', options)).not.toThrow()
  })

  test('policySettingsOf keeps the plain data alone', () => {
    expect(policySettingsOf({ deadlineMs: 5, retry: undefined, fallback: () => 1 })).toStrictEqual({ deadlineMs: 5 })
  })
})
