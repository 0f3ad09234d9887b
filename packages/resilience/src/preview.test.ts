import type { Clock, PolicySettings } from '@ripstop/core'
import { afterEach, expect, test, vi } from 'vitest'
import { createPolicy } from './policy.js'
import { previewPolicy } from './preview.js'

afterEach(() => void vi.useRealTimers())

const clock: Clock = {
  now: () => Date.now(),
  monotonic: () => Date.now(),
  setTimer(delayMs, callback) {
    const handle = setTimeout(callback, delayMs)
    return { cancel: () => clearTimeout(handle) }
  },
  defer: (callback) => void setTimeout(callback, 0),
}

test.each<PolicySettings>([
  {},
  { retry: { strategy: 'exponential', maxAttempts: 6, baseMs: 200, maxMs: 1_000 }, attemptTimeoutMs: 2_000 },
  { retry: { strategy: 'incremental', maxAttempts: 50, baseMs: 30, incrementMs: 7 }, attemptTimeoutMs: 100 },
  { retry: { strategy: 'immediate', maxAttempts: 2 }, attemptTimeoutMs: 500 },
  { retry: { strategy: 'regular', maxAttempts: 9, baseMs: 100 }, attemptTimeoutMs: 1_000, deadlineMs: 2_500 },
])('the worst case is how long a call that always hangs really takes: %j', async (settings) => {
  vi.useFakeTimers({ now: 0 })
  const endedAt = createPolicy(settings, { clock, random: () => 0 })
    .execute(() => new Promise(() => {}))
    .catch(() => Date.now())
  await vi.runAllTimersAsync()
  expect(previewPolicy('p', settings).worstCaseMs).toBe(await endedAt)
})

test('gives the range that jitter picks from, and refuses what a policy would refuse', () => {
  expect(previewPolicy('p', { retry: { strategy: 'exponential', maxAttempts: 3, baseMs: 100 } }).waits).toEqual([
    { leastMs: 50, mostMs: 100 },
    { leastMs: 100, mostMs: 200 },
  ])
  expect(() => previewPolicy('p', { retry: { strategy: 'immediate', maxAttempts: 3 } })).toThrow(/immediate/)
})
