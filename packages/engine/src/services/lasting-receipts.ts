const DAY_MS = 24 * 3_600_000
const LIFETIME_DAYS = 7
/** A primary whose ticks are this far apart was not running in between. */
const BREAK_MS = 60_000
const GRACE_MS = 3_600_000

/**
 * When the receipts of a message or a reminder expire, unless it finishes and releases them. It is always a midnight
 * (UTC), which tells them from others on every partition that the work calls.
 */
export function lastingExpiry(now: number): number {
  return (Math.ceil(now / DAY_MS) + LIFETIME_DAYS) * DAY_MS
}

/**
 * Half-done work runs again after a restore or a stop, however long ago that was, and must find its receipts. So after
 * any break a primary keeps them for a while, even if they have expired.
 */
export class LastingReceipts {
  private lastTickAt = -Infinity
  private keepUntil = 0

  tick(now: number): void {
    if (now - this.lastTickAt > BREAK_MS) this.keepUntil = now + GRACE_MS
    this.lastTickAt = now
  }

  extend(expiresAt: number): number {
    return expiresAt % DAY_MS === 0 ? Math.max(expiresAt, this.keepUntil) : expiresAt
  }
}
