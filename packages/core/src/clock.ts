export interface Timer {
  cancel(): void
}

export interface Clock {
  /** Wall time in milliseconds. It can jump, so it only dates things. */
  now(): number
  /** Milliseconds that never run backwards. Leases and durations use this. */
  monotonic(): number
  /** Takes any delay, including those too long for `setTimeout`. */
  setTimer(delayMs: number, callback: () => void): Timer
  /** Runs once the I/O that is ready now has been handled, which is where batches form. */
  defer(callback: () => void): void
}

/** Uniform in [0, 1). */
export type Random = () => number

const LONGEST_TIMEOUT_MS = 2 ** 31 - 1

export const systemClock: Clock = {
  now: () => Date.now(),
  monotonic: () => performance.now(),
  setTimer(delayMs, callback) {
    let handle: ReturnType<typeof setTimeout>
    const arm = (remainingMs: number): void => {
      handle =
        remainingMs > LONGEST_TIMEOUT_MS
          ? setTimeout(() => arm(remainingMs - LONGEST_TIMEOUT_MS), LONGEST_TIMEOUT_MS)
          : setTimeout(callback, Math.max(0, Math.ceil(remainingMs)))
    }
    arm(delayMs)
    return { cancel: () => clearTimeout(handle) }
  },
  defer: (callback) => void setImmediate(callback),
}

/** Rejects with the signal's reason as soon as it aborts, and leaves no listener behind. */
export function sleep(clock: Clock, delayMs: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted()
    const onAbort = (): void => {
      timer.cancel()
      reject(signal?.reason)
    }
    const timer = clock.setTimer(delayMs, () => {
      signal?.removeEventListener('abort', onAbort)
      resolve()
    })
    signal?.addEventListener('abort', onAbort, { once: true })
  })
}

/** Waits for a promise, but no longer than the timeout. */
export async function within(clock: Clock, timeoutMs: number, promise: Promise<unknown>): Promise<void> {
  let cancel!: () => void
  const timeout = new Promise<void>((resolve) => {
    const timer = clock.setTimer(timeoutMs, resolve)
    cancel = () => timer.cancel()
  })
  await Promise.race([promise, timeout]).finally(cancel)
}

export function repeat(clock: Clock, periodMs: number, callback: () => void): Timer {
  const tick = (): void => {
    timer = clock.setTimer(periodMs, tick)
    callback()
  }
  let timer = clock.setTimer(periodMs, tick)
  return { cancel: () => timer.cancel() }
}

/** The same seed gives the same numbers everywhere: a Weyl sequence through a 32-bit integer mixer. */
export function seededRandom(seed: number): Random {
  let state = Math.imul(seed, 0x2c1b3c6d) ^ Math.floor(seed / 2 ** 32)
  return () => {
    state = (state + 0x9e3779b9) | 0
    let mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad)
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97)
    return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32
  }
}

export function randomId(random: Random, length = 12): string {
  let id = ''
  while (id.length < length) id += Math.floor(random() * 36).toString(36)
  return id
}
