import { decodeError, encodeError, RipstopError, seededRandom, sleep, systemClock } from '@ripstop/core'
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest'
import { classifyError, createPolicy, type Attempt, type PolicyOptions } from './index.js'

beforeEach(() => void vi.useFakeTimers())
afterEach(() => void vi.useRealTimers())

const retry = { strategy: 'regular', maxAttempts: 3, baseMs: 100, jitter: false } as const
const breaker = { failures: 2, windowMs: 1_000, probeAfterMs: 5_000 }
const outage = () => new RipstopError('unavailable', 'down')
const failing = () => vi.fn((_attempt: Attempt) => Promise.reject(outage()))
const never = () => new Promise<never>(() => {})
const advance = (ms: number) => vi.advanceTimersByTimeAsync(ms)

/** Runs virtual time until the promise settles, and gives its value or its error. */
async function outcomeOf(promise: Promise<unknown>): Promise<any> {
  const outcome = promise.catch((error) => error)
  await vi.runAllTimersAsync()
  return outcome
}

describe('classification', () => {
  const withFields = (fields: object) => Object.assign(new Error('x'), fields)

  test.each([
    [new RipstopError('overloaded', ''), true, 'throttled'],
    [new RipstopError('lockTimeout', ''), true, 'timeout'],
    [new RipstopError('unavailable', ''), true, 'unavailable'],
    [new RipstopError('deadlock', ''), true, 'other'],
    [new RipstopError('outcomeUnknown', '', { cause: outage() }), false, 'other'],
    [new RipstopError('breakerOpen', '', { cause: outage() }), false, 'unavailable'],
    [new TypeError('fetch failed', { cause: withFields({ code: 'ECONNRESET' }) }), true, 'connection'],
    [withFields({ code: 'ETIMEDOUT' }), true, 'timeout'],
    [withFields({ code: 'ENOTFOUND' }), false, 'other'],
    [withFields({ statusCode: 429 }), true, 'throttled'],
    [withFields({ response: { status: 502 } }), true, 'unavailable'],
    [withFields({ status: 404 }), false, 'other'],
    [withFields({ isTransient: true }), true, 'other'],
    [new DOMException('', 'TimeoutError'), true, 'timeout'],
    [new DOMException('', 'AbortError'), false, 'other'],
    [new TypeError('a bug'), false, 'other'],
    ['text', false, 'other'],
    [null, false, 'other'],
  ])('case %#', (error, isTransient, cause) => {
    expect(classifyError(error)).toMatchObject({ isTransient, cause })
  })

  test('a classifier can add, remove and delay retries', async () => {
    const work = vi.fn(() => Promise.reject(new Error('busy')))
    const onRetry = vi.fn()
    const classifier = () => ({ isTransient: true, cause: 'throttled' as const, retryAfterMs: 7 })
    await outcomeOf(createPolicy({ retry, classifier, onRetry }).execute(work))
    expect(work).toHaveBeenCalledTimes(3)
    expect(onRetry).toHaveBeenLastCalledWith(expect.objectContaining({ attempt: 2, cause: 'throttled', delayMs: 7 }))

    const transient = failing()
    await outcomeOf(createPolicy({ retry, classifier: () => false }).execute(transient))
    expect(transient).toHaveBeenCalledTimes(1)
  })

  test.each(['classifier', 'onRetry', 'fallback'])(
    'a %s that throws fails the operation and leaves no timer',
    async (hook) => {
      const bug = new Error('bug')
      const work = failing()
      const throwing = () => {
        throw bug
      }
      expect(await outcomeOf(createPolicy({ retry, [hook]: throwing }).execute(work))).toBe(bug)
      expect(work).toHaveBeenCalledTimes(hook === 'fallback' ? 3 : 1)
    },
  )
})

describe('retries', () => {
  test('follow the backoff and stop at a success', async () => {
    const times: number[] = []
    const began = Date.now()
    const result = createPolicy({ retry: { ...retry, strategy: 'exponential', maxAttempts: 9 } }).execute(
      ({ attempt }) => {
        times.push(Date.now() - began)
        if (attempt < 4) throw outage()
        return 'done'
      },
    )
    expect(await outcomeOf(result)).toBe('done')
    expect(times).toEqual([0, 100, 300, 700])
  })

  test('a terminal error runs once, stays itself, and reaches neither breaker nor fallback', async () => {
    const policy = createPolicy({ retry, breaker, fallback: () => 'fallback' })
    const invalid = new RangeError('invalid')
    const work = vi.fn(() => Promise.reject(invalid))
    for (let call = 0; call < 5; call++) expect(await outcomeOf(policy.execute(work))).toBe(invalid)
    expect(work).toHaveBeenCalledTimes(5)
    expect(policy.breakerState).toBe('closed')
    expect(invalid).not.toHaveProperty('retriesExhausted')
  })

  test('a fallback gets the last error, and that of the call wins', async () => {
    const policy = createPolicy({ retry, fallback: (error) => `policy: ${(error as Error).message}` })
    expect(await outcomeOf(policy.execute(failing()))).toBe('policy: down')
    expect(await outcomeOf(policy.execute(failing(), { fallback: () => 'call' }))).toBe('call')
  })

  test.each([
    ['as it is', (error: Error) => error],
    ['wrapped', (error: Error) => new Error('wrapped', { cause: error })],
    ['from another process', (error: Error) => decodeError(encodeError(error))],
  ])('layers do not multiply when the failure comes up %s', async (_name, pass) => {
    const [outer, inner, work] = [createPolicy({ retry }), createPolicy({ retry }), failing()]
    const error = await outcomeOf(
      outer.execute(() => inner.execute(work).catch((error) => Promise.reject(pass(error)))),
    )
    expect(work).toHaveBeenCalledTimes(3)
    expect(error.retriesExhausted).toBe(true)
  })

  test('an inner policy that never retries leaves retrying to the outer one', async () => {
    const [outer, inner, work] = [createPolicy({ retry }), createPolicy({ attemptTimeoutMs: 50 }), failing()]
    await outcomeOf(outer.execute(() => inner.execute(work)))
    expect(work).toHaveBeenCalledTimes(3)
  })

  test('an error object that is thrown again later is retried again', async () => {
    const [policy, shared] = [createPolicy({ retry }), outage()]
    const work = vi.fn(() => Promise.reject(shared))
    await outcomeOf(policy.execute(work))
    await outcomeOf(policy.execute(work))
    expect(work).toHaveBeenCalledTimes(6)
  })

  test('a frozen error is not retried above either', async () => {
    const work = vi.fn(() => Promise.reject(Object.freeze(outage())))
    await outcomeOf(createPolicy({ retry }).execute(() => createPolicy({ retry }).execute(work)))
    expect(work).toHaveBeenCalledTimes(3)
  })

  test('attempt 1,025 comes on time', async () => {
    const began = Date.now()
    const policy = createPolicy({
      retry: { strategy: 'exponential', maxAttempts: 1_100, baseMs: 10, maxMs: 10, jitter: false },
    })
    const result = policy.execute(({ attempt }) => (attempt < 1_025 ? Promise.reject(outage()) : Date.now() - began))
    expect(await outcomeOf(result)).toBe(10_240)
  })
})

describe('time limits', () => {
  test('an attempt that hangs is aborted, and the deadline cuts the last one short', async () => {
    const began = Date.now()
    const abortedAt: number[] = []
    const result = createPolicy({ retry, attemptTimeoutMs: 1_000, deadlineMs: 1_500 }).execute(({ signal }) => {
      signal.addEventListener('abort', () => abortedAt.push(Date.now() - began))
      return never()
    })
    expect(await outcomeOf(result)).toMatchObject({ code: 'timeout', message: expect.stringContaining('400 ms') })
    expect(abortedAt).toEqual([1_000, 1_500])
  })

  test('even a bare policy times out', async () => {
    expect(await outcomeOf(createPolicy({}).execute(never))).toMatchObject({ code: 'timeout' })
  })

  test('a signal that is first read after the timeout is already aborted', async () => {
    let late: Attempt | undefined
    await outcomeOf(createPolicy({ attemptTimeoutMs: 10 }).execute((attempt) => ((late = attempt), never())))
    expect(late?.signal.aborted).toBe(true)
  })

  test('an attempt that timed out is not followed at once by the next', async () => {
    const onRetry = vi.fn()
    const options = { retry: { strategy: 'immediate', maxAttempts: 2 }, attemptTimeoutMs: 10, onRetry } as const
    await outcomeOf(createPolicy(options).execute(never))
    expect(onRetry.mock.calls[0]![0].delayMs).toBeGreaterThan(0)
  })

  test.each([
    [{ deadlineMs: 5_000 }, 6_000],
    [{}, 86_400_000],
  ])('with %o, a wait of %d ms fails at once', async (limits, retryAfterMs) => {
    const throttled = new RipstopError('overloaded', 'later', { retryAfterMs })
    await expect(createPolicy({ retry, ...limits }).execute(() => Promise.reject(throttled))).rejects.toBe(throttled)
  })

  test('a nested policy inherits the deadline through the signal', async () => {
    const inner = createPolicy({ retry: { ...retry, baseMs: 2_000 } })
    const result = createPolicy({ deadlineMs: 1_000 }).execute(({ signal }) => inner.execute(failing(), { signal }))
    await expect(result).rejects.toMatchObject({ code: 'unavailable', retriesExhausted: true })
  })

  test('on the real clock, a timeout and a wait of months do not fire early', async () => {
    vi.useRealTimers()
    const monthsMs = 300 * 86_400_000
    const policy = createPolicy({ retry: { ...retry, baseMs: monthsMs }, attemptTimeoutMs: monthsMs })
    expect(await policy.execute(() => sleep(systemClock, 20).then(() => 'done'))).toBe('done')
    const work = failing()
    await expect(policy.execute(work, { signal: AbortSignal.timeout(30) })).rejects.toMatchObject({
      name: 'TimeoutError',
    })
    expect(work).toHaveBeenCalledTimes(1)
  })

  test('operations that end in any order leave no timer behind', async () => {
    const policy = createPolicy({ attemptTimeoutMs: 1_000 })
    const random = seededRandom(3)
    const delays = Array.from({ length: 300 }, () => Math.floor(random() * 3) * 600)
    const results = delays.map((ms) =>
      policy.execute(() => ms === 0 || sleep(systemClock, ms).then(() => true)).catch(() => false),
    )
    await advance(1_200)
    expect(await Promise.all(results)).toEqual(delays.map((ms) => ms < 1_000))
    expect(vi.getTimerCount()).toBe(0)
  })
})

describe('cancellation', () => {
  test('an abort during a backoff stops at once, with no fallback', async () => {
    const [controller, work] = [new AbortController(), failing()]
    const result = createPolicy({ retry, fallback: () => 1 }).execute(work, { signal: controller.signal })
    await advance(50)
    controller.abort('stop')
    await expect(result).rejects.toBe('stop')
    expect(vi.getTimerCount()).toBe(0)
    expect(work).toHaveBeenCalledTimes(1)
  })

  test('an abort reaches the running attempt, and one that came earlier starts none', async () => {
    const controller = new AbortController()
    const work = vi.fn((_attempt: Attempt) => never())
    const policy = createPolicy({ retry })
    const result = policy.execute(work, { signal: controller.signal })
    controller.abort('stop')
    await expect(result).rejects.toBe('stop')
    expect(work.mock.calls[0]![0].signal.reason).toBe('stop')
    await expect(policy.execute(work, { signal: controller.signal })).rejects.toBe('stop')
    expect(work).toHaveBeenCalledTimes(1)
  })
})

describe('breaker', () => {
  async function halfOpenPolicy(options: PolicyOptions = {}) {
    const policy = createPolicy({ breaker, attemptTimeoutMs: 60_000, ...options })
    for (let call = 0; call < 2; call++) await policy.execute(failing()).catch(() => {})
    await advance(5_000)
    expect(policy.breakerState).toBe('halfOpen')
    return policy
  }

  test('counts only failures within the window, then rejects without an attempt', async () => {
    const states: string[] = []
    const policy = createPolicy({ breaker }, { onBreakerChange: (state) => states.push(state) })
    await policy.execute(failing()).catch(() => {})
    await advance(1_001)
    await policy.execute(failing()).catch(() => {})
    expect(policy.breakerState).toBe('closed')
    await policy.execute(failing()).catch(() => {})
    const work = vi.fn()
    await expect(policy.execute(work)).rejects.toMatchObject({ code: 'breakerOpen', retryAfterMs: 5_000 })
    expect(work).not.toHaveBeenCalled()
    await advance(5_000)
    await policy.execute(work)
    expect(states).toEqual(['open', 'halfOpen', 'closed'])
  })

  test('admits one probe at a time, needs enough successes, and reopens on a failure', async () => {
    const policy = await halfOpenPolicy({ breaker: { ...breaker, successesToClose: 2 } })
    const probe = policy.execute(() => 1)
    await expect(policy.execute(() => 2)).rejects.toMatchObject({ code: 'breakerOpen' })
    await probe
    expect(policy.breakerState).toBe('halfOpen')
    await policy.execute(failing()).catch(() => {})
    expect(policy.breakerState).toBe('open')
  })

  test('a probe that is aborted, or throws a terminal error, frees its slot', async () => {
    const policy = await halfOpenPolicy()
    const controller = new AbortController()
    const probe = policy.execute(never, { signal: controller.signal })
    controller.abort('stop')
    await expect(probe).rejects.toBe('stop')
    await expect(policy.execute(() => Promise.reject(new RangeError('invalid')))).rejects.toThrow(RangeError)
    expect(policy.breakerState).toBe('halfOpen')
    expect(await policy.execute(() => 'ok')).toBe('ok')
    expect(policy.breakerState).toBe('closed')
  })

  test('a probe that never settles times out, and another follows', async () => {
    const policy = await halfOpenPolicy()
    expect(await outcomeOf(policy.execute(never))).toMatchObject({ code: 'timeout' })
    await advance(5_000)
    expect(await policy.execute(() => 'ok')).toBe('ok')
  })

  test('calls from before a change of state count for nothing when they end', async () => {
    const policy = createPolicy({ breaker })
    const late = (ms: number, end: () => unknown) =>
      void policy.execute(() => sleep(systemClock, ms).then(end)).catch(() => {})
    late(5_500, () => 'ok')
    for (const ms of [7_000, 7_001]) late(ms, () => Promise.reject(outage()))
    for (let call = 0; call < 2; call++) await policy.execute(failing()).catch(() => {})
    await advance(5_100)
    expect(policy.breakerState).toBe('halfOpen')
    await advance(900)
    expect(policy.breakerState).toBe('halfOpen')
    await policy.execute(() => 'ok')
    await advance(1_500)
    expect(policy.breakerState).toBe('closed')
  })

  test('can be forced either way, and keeps its state through new options', async () => {
    const policy = createPolicy({ breaker })
    policy.forceBreaker('open')
    await advance(60_000)
    await expect(policy.execute(() => 1)).rejects.toThrow('forced open')
    policy.forceBreaker('closed')
    for (let call = 0; call < 5; call++) await expect(policy.execute(failing())).rejects.toThrow('down')
    policy.forceBreaker(undefined)
    for (let call = 0; call < 2; call++) await policy.execute(failing()).catch(() => {})
    policy.configure({ breaker, deadlineMs: 10 })
    expect(policy.breakerState).toBe('open')
  })
})
