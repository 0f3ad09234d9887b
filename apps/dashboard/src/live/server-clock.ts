/** Less than this may be only the time that an answer took to arrive. */
const TOLERATED_SKEW_MS = 2_000

let skewMs = 0

/** Ages are measured against the server's clock, since the viewer's may be minutes off. */
export function serverNow(): number {
  return Date.now() + skewMs
}

export function observeServerTime(at: number): void {
  if (Math.abs(at - serverNow()) > TOLERATED_SKEW_MS) skewMs = at - Date.now()
}

/** The server's time at a moment that the viewer's clock dated, such as when an answer came. */
export function serverTimeOf(localAt: number): number {
  return localAt + skewMs
}
