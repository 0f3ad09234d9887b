import type { Clock, Timer } from '@ripstop/core'
import type { Attempt } from './types.js'

const attemptsBySignal = new WeakMap<AbortSignal, RunningAttempt>()

/** How long the attempt that owns `signal` has left; infinite for any other signal. */
export function timeLeftMs(signal: AbortSignal): number {
  const attempt = attemptsBySignal.get(signal)
  return attempt ? attempt.timeLeftMs : Infinity
}

/** An attempt whose signal is made only if the work asks for it: on Node 20 that costs more than all the rest. */
export class RunningAttempt implements Attempt {
  #controller: AbortController | undefined

  constructor(
    readonly attempt: number,
    private readonly clock: Clock,
    private readonly expiresAt: number,
  ) {}

  get signal(): AbortSignal {
    const { signal } = (this.#controller ??= new AbortController())
    attemptsBySignal.set(signal, this)
    return signal
  }

  get timeLeftMs(): number {
    return this.expiresAt - this.clock.monotonic()
  }

  abort(reason: unknown): void {
    ;(this.#controller ??= new AbortController()).abort(reason)
  }
}

export interface Expiring {
  /** Its place among those that wait for a timer, or -1. */
  slot: number
  timer: Timer | undefined
  arm(): void
}

/** Sets timers only for attempts that outlast the current turn of the event loop, since no timer could fire sooner. */
export class LazyTimers {
  private readonly unarmed: Expiring[] = []
  private isScheduled = false

  constructor(private readonly clock: Clock) {}

  start(entry: Expiring): void {
    entry.slot = this.unarmed.push(entry) - 1
    if (this.isScheduled) return
    this.isScheduled = true
    this.clock.defer(() => this.armAll())
  }

  stop(entry: Expiring): void {
    if (entry.slot >= 0) {
      const last = this.unarmed.pop()!
      if (last !== entry) this.unarmed[(last.slot = entry.slot)] = last
      entry.slot = -1
    }
    entry.timer?.cancel()
    entry.timer = undefined
  }

  private armAll(): void {
    this.isScheduled = false
    for (const entry of this.unarmed.splice(0)) {
      entry.slot = -1
      entry.arm()
    }
  }
}
