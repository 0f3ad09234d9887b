import type { PolicySettings } from '@ripstop/core'
import { expect, test } from 'vitest'
import { draftOf, overrideOf, readDraft } from './policy-draft'

const defined: PolicySettings = {
  retry: { maxAttempts: 4, strategy: 'exponential', baseMs: 200, maxMs: 5_000, jitter: true },
  attemptTimeoutMs: 2_000,
  budget: { retriesPerMinute: 0 },
  breaker: { failures: 5, windowMs: 10_000, probeAfterMs: 90_000 },
}

test('an untouched form overrides nothing, and an edit overrides only its own part', () => {
  expect(overrideOf(readDraft(draftOf(defined)).settings, defined)).toEqual({})
  const { settings, errors } = readDraft({ ...draftOf(defined), probeAfterMs: ' 1.5 S ', deadlineMs: '1m' })
  expect(errors).toEqual({})
  expect(overrideOf(settings, defined)).toEqual({
    deadlineMs: 60_000,
    breaker: { failures: 5, windowMs: 10_000, probeAfterMs: 1_500 },
  })
})

test('names each field that is unreadable, or missing from a part that was begun', () => {
  const { errors } = readDraft({ ...draftOf({}), baseMs: '200', failures: '2.5' })
  expect(Object.keys(errors).sort()).toEqual(['baseMs', 'failures', 'maxAttempts', 'probeAfterMs', 'windowMs'])
})

test('a field that the strategy hides has no effect', () => {
  const { settings, errors } = readDraft({ ...draftOf(defined), strategy: 'regular', maxMs: 'nonsense' })
  expect(errors).toEqual({})
  expect(settings.retry).toEqual({ strategy: 'regular', maxAttempts: 4, baseMs: 200 })
})
