const QUIET_MS = 1_000

/** Lets something that can happen in floods write one event or log line a second. */
export class Throttle {
  private lastAt = -Infinity

  admits(now: number): boolean {
    if (now - this.lastAt < QUIET_MS) return false
    this.lastAt = now
    return true
  }
}
