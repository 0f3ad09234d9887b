import {
  BUILT_IN_POLICIES,
  RipstopError,
  seededRandom,
  sleep,
  systemClock,
  wireError,
  type FaultRule,
} from '@ripstop/core'
import type { PolicyOptions } from '@ripstop/resilience'
import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { AppPolicies, type PolicyScope } from './app-policies.js'

beforeEach(() => void vi.useFakeTimers())
afterEach(() => void vi.useRealTimers())

const retry = { strategy: 'regular', maxAttempts: 3, baseMs: 10, jitter: false } as const
const defined: Record<string, PolicyOptions> = {
  plain: { retry },
  payments: {
    retry,
    attemptTimeoutMs: 500,
    budget: { retriesPerMinute: 4 },
    breaker: { failures: 10, windowMs: 10_000, probeAfterMs: 5_000 },
  },
}
const down = () => Promise.reject(new RipstopError('unavailable', 'down'))
const rule = (effect: FaultRule['effect'], delayMs?: number): FaultRule => ({
  app: 'shop',
  target: { policy: 'payments' },
  effect,
  share: 1,
  delayMs,
})

function setUp() {
  const [emit, log] = [vi.fn(), vi.fn()]
  const warnings = new Set<string>()
  const policies = new AppPolicies({
    app: 'shop',
    node: 'node-0',
    clock: systemClock,
    random: seededRandom(1),
    fetch,
    emit,
    log,
    reportHealth: (property, state) => void (state === 'warning' ? warnings.add(property) : warnings.delete(property)),
  })
  const handle = (name = 'payments', scope: Partial<PolicyScope> = {}, release = defined) =>
    policies.handle(name, release, {
      signal: new AbortController().signal,
      deadlineAt: undefined,
      gate: () => undefined,
      ...scope,
    })
  return { policies, handle, emit, log, warnings }
}

async function outcomeOf(promise: Promise<unknown>) {
  const outcome = promise.catch((error) => error)
  await vi.runAllTimersAsync()
  return outcome
}

test('an unknown policy is named, with a suggestion', () => {
  expect(() => setUp().handle('paymnets')).toThrow('no policy "paymnets". Did you mean "payments"?')
  expect(() => setUp().handle('constructor')).toThrow('no policy "constructor"')
})

test('retries show in samples, traces and warnings in the log', async () => {
  const { policies, handle, log } = setUp()
  await outcomeOf(handle().execute(({ attempt }) => (attempt < 3 ? down() : 'ok')))
  await outcomeOf(handle().execute(() => 'ok'))
  expect(policies.takeSamples()).toMatchObject([
    {
      operations: 2,
      attempts: 4,
      retries: 2,
      failures: { unavailable: 2 },
      timeToSuccessSumMs: 20,
      budgetLeft: 2,
      breaker: 'closed',
    },
  ])
  expect(policies.takeSamples()).toMatchObject([{ operations: 0, attempts: 0 }])
  const failed = { cause: 'unavailable', error: 'down', waitMs: 10 }
  expect(policies.states()[0]!.traces).toMatchObject([
    { outcome: 'succeeded', attempts: [failed, failed, { durationMs: 0 }] },
  ])
  expect(log.mock.calls.map(([line]) => line.level)).toEqual(['warn', 'warn'])
  expect(log.mock.calls[0]![0].message).toBe(
    'Policy "payments": attempt 1 failed (unavailable); retrying in 10 ms: down',
  )
})

test('two releases share the budget and the breaker, which outlive an override', async () => {
  const { policies, handle, emit, warnings } = setUp()
  const releases = [defined, structuredClone(defined)]
  for (let call = 0; call < 8; call++) await outcomeOf(handle('payments', {}, releases[call % 2]).execute(down))
  policies.configure({ payments: { settings: { budget: { retriesPerMinute: 5 } } } }, [])
  expect(policies.takeSamples()).toMatchObject([
    { attempts: 10, retries: 4, deniedByBudget: 3, rejectedByBreaker: 2, budgetLeft: 1, breaker: 'open' },
  ])
  expect(emit).toHaveBeenCalledExactlyOnceWith(
    expect.objectContaining({ type: 'breaker', state: 'open', node: 'node-0' }),
  )
  expect(warnings).toContain('Policy payments: breaker')
  await vi.advanceTimersByTimeAsync(5_000)
  await handle().execute(() => 'ok')
  policies.takeSamples()
  expect(warnings).not.toContain('Policy payments: breaker')
})

test('a handle that is kept follows overrides, and a breaker can be forced on any policy', async () => {
  const { policies, handle } = setUp()
  const [kept, work] = [handle('plain'), vi.fn(down)]
  policies.configure({ plain: { settings: { retry: { ...retry, maxAttempts: 5 } } } }, [])
  await outcomeOf(kept.execute(work))
  policies.configure({ plain: { forcedBreaker: 'open' } }, [])
  expect(await outcomeOf(kept.execute(work))).toMatchObject({ code: 'breakerOpen' })
  expect(policies.states()).toMatchObject([{ breaker: 'open' }])
  policies.configure({}, [])
  await outcomeOf(kept.execute(work))
  expect(work).toHaveBeenCalledTimes(5 + 3)
})

test("each attempt waits for the gate, and heeds the scope's deadline and signal", async () => {
  const { handle } = setUp()
  const steps: string[] = []
  const gate = () => sleep(systemClock, 5).then(() => void steps.push('gate'))
  await outcomeOf(handle('plain', { gate, deadlineAt: Date.now() + 25 }).execute(() => (steps.push('work'), down())))
  expect(steps).toEqual(['gate', 'work', 'gate', 'work'])

  const work = vi.fn()
  await expect(handle('plain', { gate: () => Promise.reject('deposed') }).execute(work)).rejects.toBe('deposed')
  await expect(handle('plain', { signal: AbortSignal.abort('stop') }).execute(work)).rejects.toBe('stop')
  await expect(handle('plain', { deadlineAt: Date.now() }).execute(work)).rejects.toMatchObject({ code: 'timeout' })
  expect(work).not.toHaveBeenCalled()
})

test.each([
  [rule('fail'), { unavailable: 3 }, 0],
  [rule('throttle', 50), { throttled: 3 }, 0],
  [rule('hang'), { timeout: 3 }, 0],
  [rule('slow', 5_000), { timeout: 3 }, 0],
  [rule('slow', 100), { timeout: 0 }, 1],
])('the fault rule %o acts on attempts', async (faultRule, failures, runs) => {
  const { policies, handle } = setUp()
  const work = vi.fn()
  policies.configure({}, [faultRule])
  await outcomeOf(handle().execute(work))
  expect(policies.takeSamples()).toMatchObject([{ failures }])
  expect(work).toHaveBeenCalledTimes(runs)
})

test('a rule for a method hits its share of that method alone', () => {
  const { policies } = setUp()
  policies.configure({}, [
    { ...rule('fail'), target: { service: 'Bank', method: 'transfer' }, share: 0.25 },
    rule('hang'),
  ])
  const hits = (service: string, method: string) =>
    Array.from({ length: 2_000 }, () => policies.injectedFault(service, method)).filter(Boolean).length
  expect(hits('Bank', 'transfer') / 2_000).toBeCloseTo(0.25, 1)
  expect([hits('Bank', 'balance'), hits('Cart', 'transfer')]).toEqual([0, 0])
})

test('built-in policies yield to the app, and the app to an override', () => {
  const { policies } = setUp()
  expect(policies.retryOf('sends', { sends: { deadlineMs: 5 } })).toEqual(BUILT_IN_POLICIES.sends.retry)
  const own = { sends: { retry } }
  expect(policies.retryOf('sends', own)).toEqual(retry)
  policies.configure({ sends: { settings: { retry: { ...retry, maxAttempts: 9 } } } }, [])
  expect(policies.retryOf('sends', own).maxAttempts).toBe(9)
})

test('alerts ignore the odd retry, rise with failures or slowness, and clear', () => {
  const { policies, warnings } = setUp()
  const run = (seconds: number, failures: number, elapsedMs: number) => {
    for (let second = 0; second < seconds; second++) {
      for (let call = 0; call < 10; call++) {
        if (call < failures)
          policies.recordAttempt('sends', {
            number: 1,
            elapsedMs: 1,
            error: wireError('timeout', 'slow'),
            retryInMs: 1,
          })
        policies.recordAttempt('sends', { number: call < failures ? 2 : 1, elapsedMs })
      }
      policies.takeSamples()
    }
    return [...warnings]
  }
  expect(run(60, 1, 10)).toEqual([])
  expect(run(30, 8, 10)).toEqual(['Policy sends: failure rate', 'Policy sends: retries'])
  expect(run(30, 0, 900)).toEqual(['Policy sends: time to success'])
  expect(run(30, 0, 10)).toEqual([])
})
