import type { Clock, LogLine } from '@ripstop/core'
import type { CallOutcome } from './front.js'

export type Failure = CallOutcome & { isOk: false }

/** The service that was called, and the way to its log. */
interface Callee {
  readonly app: string
  readonly service: string
  readonly clock: Clock
  log(level: LogLine['level'], message: string, data?: string): void
}

const QUIET_MS = 1_000

/**
 * Logs the cause of each error that is counted, since callers get no stack and a send has no caller. A method that
 * keeps failing in one way gets one line a second. The dashboard finds the lines by the word "threw".
 */
export class ThrowLog {
  private readonly subjects = new Map<string, { loggedAt: number; leftOut: number }>()

  note(callee: Callee, method: string, outcome: Failure, isSend = false): void {
    const { message, code, stack } = outcome.error
    const target = `${callee.service}.${method}`
    const what = outcome.isThrown ? `${target} threw` : `The platform threw ${code} for ${target}`
    const subject = isSend ? `${what} in a send` : what
    const now = callee.clock.monotonic()
    const key = `${callee.app} ${subject}`
    const last = this.subjects.get(key)
    if (last && now - last.loggedAt < QUIET_MS) {
      last.leftOut++
      return
    }
    this.subjects.set(key, { loggedAt: now, leftOut: 0 })
    const repeats = last?.leftOut ? ` (and ${last.leftOut} more since the last such line)` : ''
    // A method's error with a code is most often a refusal that the app means to give.
    const level = outcome.isThrown && code !== undefined ? 'info' : 'warn'
    callee.log(level, `${subject}: ${message}${repeats}`, stack && JSON.stringify({ stack }))
  }
}
