import type { CallOutcome } from '../routing/front.js'
import type { ReplicaHost } from './replica-host.js'

const QUIET_MS = 1_000

/**
 * Logs the cause of each error that is counted, since callers get no stack and a send has no caller. A method that
 * keeps failing in one way gets one line a second. The dashboard finds the lines by the word "threw".
 */
export class ThrowLog {
  private readonly subjects = new Map<string, { loggedAt: number; leftOut: number }>()

  note(host: ReplicaHost, method: string, outcome: CallOutcome & { isOk: false }, isSend = false): void {
    const { message, code, stack } = outcome.error
    const target = `${host.service}.${method}`
    const what = outcome.isThrown ? `${target} threw` : `The platform threw ${code} for ${target}`
    const subject = isSend ? `${what} in a send` : what
    const now = host.clock.monotonic()
    const last = this.subjects.get(subject)
    if (last && now - last.loggedAt < QUIET_MS) {
      last.leftOut++
      return
    }
    this.subjects.set(subject, { loggedAt: now, leftOut: 0 })
    const repeats = last?.leftOut ? ` (and ${last.leftOut} more since the last such line)` : ''
    // A method's error with a code is most often a refusal that the app means to give.
    const level = outcome.isThrown && code !== undefined ? 'info' : 'warn'
    host.log(level, `${subject}: ${message}${repeats}`, stack && JSON.stringify({ stack }))
  }
}
