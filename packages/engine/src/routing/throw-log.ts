import type { Clock, LogLine } from '@ripstop/core'
import { Throttle } from '../throttle.js'
import type { CallOutcome } from './front.js'

export type Failure = CallOutcome & { isOk: false }

/** The service that was called, and the way to its log. */
interface Callee {
  readonly app: string
  readonly service: string
  readonly clock: Clock
  log(level: LogLine['level'], message: string, data?: string): void
}

/**
 * Logs the cause of each error that is counted, since callers get no stack and a send has no caller. A method that
 * keeps failing in one way gets one line a second. The dashboard finds the lines by the word "threw".
 */
export class ThrowLog {
  private readonly subjects = new Map<string, { throttle: Throttle; leftOut: number }>()

  note(callee: Callee, method: string, outcome: Failure, isSend = false): void {
    const { message, code, stack } = outcome.error
    const target = `${callee.service}.${method}`
    const what = outcome.isThrown ? `${target} threw` : `The platform threw ${code} for ${target}`
    const subject = isSend ? `${what} in a send` : what
    const key = `${callee.app} ${subject}`
    let entry = this.subjects.get(key)
    if (!entry) this.subjects.set(key, (entry = { throttle: new Throttle(), leftOut: 0 }))
    if (!entry.throttle.admits(callee.clock.monotonic())) {
      entry.leftOut++
      return
    }
    const repeats = entry.leftOut ? ` (and ${entry.leftOut} more since the last such line)` : ''
    entry.leftOut = 0
    // A method's error with a code is most often a refusal that the app means to give.
    const level = outcome.isThrown && code !== undefined ? 'info' : 'warn'
    callee.log(level, `${subject}: ${message}${repeats}`, stack && JSON.stringify({ stack }))
  }
}
