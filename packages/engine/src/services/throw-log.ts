import type { WireError } from '@ripstop/core'
import type { ReplicaHost } from './replica-host.js'

const QUIET_MS = 1_000

/** Logs what methods throw, since callers get no stack. A method that keeps throwing gets one line a second. */
export class ThrowLog {
  private readonly methods = new Map<string, { loggedAt: number; leftOut: number }>()

  note(host: ReplicaHost, method: string, { message, code, stack }: WireError): void {
    const now = host.clock.monotonic()
    const last = this.methods.get(method)
    if (last && now - last.loggedAt < QUIET_MS) {
      last.leftOut++
      return
    }
    this.methods.set(method, { loggedAt: now, leftOut: 0 })
    const repeats = last?.leftOut ? ` (and ${last.leftOut} times since its last line)` : ''
    // An error with a code is most often a refusal that the app means to give.
    const level = code === undefined ? 'warn' : 'info'
    host.log(level, `${host.service}.${method} threw${repeats}: ${message}`, stack && JSON.stringify({ stack }))
  }
}
