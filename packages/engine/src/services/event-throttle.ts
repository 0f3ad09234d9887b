const QUIET_MS = 1_000

/** Events are never dropped, so something that can happen in floods writes one a second. */
export class EventThrottle {
  private lastAt = -Infinity

  admits(now: number): boolean {
    if (now - this.lastAt < QUIET_MS) return false
    this.lastAt = now
    return true
  }
}
