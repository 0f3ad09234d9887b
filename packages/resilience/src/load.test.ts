import { getEventListeners } from 'node:events'
import { RipstopError, seededRandom, sleep, type Clock } from '@ripstop/core'
import { describe, expect, test } from 'vitest'
import { createPolicy, type Attempt, type PolicyOptions } from './index.js'

/** Virtual time in whole milliseconds. Vitest's fake timers take minutes over this many timers. */
function steppedClock() {
  let now = 0
  const due = new Map<number, Set<() => void>>()
  const clock: Clock = {
    now: () => now,
    monotonic: () => now,
    setTimer(delayMs, callback) {
      const at = now + Math.max(1, Math.ceil(delayMs))
      const callbacks = due.get(at) ?? new Set()
      due.set(at, callbacks.add(callback))
      return { cancel: () => void callbacks.delete(callback) }
    },
    defer: (callback) => void clock.setTimer(0, callback),
  }
  const advance = async (ms: number) => {
    await new Promise(setImmediate)
    for (let step = 0; step < ms; step++) {
      const callbacks = due.get(++now)
      if (!callbacks) continue
      for (const callback of callbacks) callback()
      await new Promise(setImmediate)
    }
  }
  return { clock, advance }
}

test('10,000 retried calls share one listener on their signal, and leave none', async () => {
  const { clock, advance } = steppedClock()
  const { signal } = new AbortController()
  const policy = createPolicy({ retry: { strategy: 'regular', maxAttempts: 3, baseMs: 200 } }, { clock })
  const error = new RipstopError('unavailable', 'down')
  const work = ({ attempt }: Attempt) => (attempt < 3 ? Promise.reject(error) : attempt)
  const results = Promise.all(Array.from({ length: 10_000 }, () => policy.execute(work, { signal })))
  await advance(50)
  expect(getEventListeners(signal, 'abort')).toHaveLength(1)
  await advance(500)
  expect(new Set(await results)).toEqual(new Set([3]))
  expect(getEventListeners(signal, 'abort')).toHaveLength(0)
})

describe('an outage with 1,000 callers', () => {
  const CALLERS = 1_000
  const options = {
    retry: { strategy: 'exponential', maxAttempts: 4, baseMs: 200 },
    budget: { retriesPerMinute: 60 },
  } as const

  /** Each caller makes a call every 10 s or so. Gives when the dependency was hit, and how the calls ended. */
  async function simulate(policyOptions: PolicyOptions, outageMs: number, totalMs: number) {
    const random = seededRandom(7)
    const { clock, advance } = steppedClock()
    const policy = createPolicy(policyOptions, { clock, random })
    const hits: { at: number; attempt: number }[] = []
    let successes = 0
    const dependency = async ({ attempt }: Attempt) => {
      hits.push({ at: clock.now(), attempt })
      await sleep(clock, 20)
      if (clock.now() < outageMs) throw new RipstopError('unavailable', 'down')
      successes++
    }
    for (let caller = 0; caller < CALLERS; caller++) {
      for (let at = random() * 10_000; at < totalMs; at += 10_000) {
        clock.setTimer(at, () => void policy.execute(dependency).catch(() => {}))
      }
    }
    await advance(totalMs + 5_000)
    return { hits, successes, policy }
  }

  test('the load stays within first attempts plus the budget, in every minute', async () => {
    const { hits } = await simulate(options, Infinity, 130_000)
    const retries = hits.filter((hit) => hit.attempt > 1)
    expect(hits.length - retries.length).toBe(13 * CALLERS)
    expect(retries.length).toBe(180)
    // A retry is charged when it is decided on, up to one backoff before it is made.
    for (const { at } of retries)
      expect(retries.filter((hit) => hit.at >= at && hit.at < at + 59_000).length).toBeLessThanOrEqual(60)
  })

  test('the load falls to probes once the breaker opens, and traffic returns afterwards', async () => {
    const withBreaker = { ...options, breaker: { failures: 5, windowMs: 10_000, probeAfterMs: 10_000 } }
    const { hits, successes, policy } = await simulate(withBreaker, 55_000, 80_000)
    expect(hits.filter((hit) => hit.at < 1_000).length).toBeLessThan(15)
    expect(hits.filter((hit) => hit.at >= 1_000 && hit.at < 55_000)).toHaveLength(5)
    expect(successes).toBeGreaterThan(1.9 * CALLERS)
    expect(policy.breakerState).toBe('closed')
  })
})
