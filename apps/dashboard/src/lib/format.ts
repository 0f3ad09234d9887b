const WHOLE = new Intl.NumberFormat('en', { maximumFractionDigits: 0 })
const PRECISE = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 })
const COMPACT = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 })
const CLOCK = { hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23' } as const
const TIME = new Intl.DateTimeFormat('en', CLOCK)
const PRECISE_TIME = new Intl.DateTimeFormat('en', { ...CLOCK, fractionalSecondDigits: 3 })
const DATE_TIME = new Intl.DateTimeFormat('en', { ...CLOCK, month: 'short', day: 'numeric' })

export const SECOND_MS = 1_000
export const MINUTE_MS = 60 * SECOND_MS
export const HOUR_MS = 60 * MINUTE_MS
export const DAY_MS = 24 * HOUR_MS

/** `1,234,567` */
export function formatCount(count: number): string {
  return WHOLE.format(count)
}

/** `1.23M`, `45.6` */
export function formatCompact(value: number): string {
  return COMPACT.format(value)
}

export function formatPercent(share: number): string {
  return `${PRECISE.format(share * 100)}%`
}

/** `1 node`, `2 nodes` */
export function plural(count: number, one: string, many = `${one}s`): string {
  return `${formatCount(count)} ${count === 1 ? one : many}`
}

export function formatBytes(bytes: number): string {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB']
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(1, bytes)) / 10))
  return `${PRECISE.format(bytes / 1024 ** power)} ${units[power]}`
}

/** `0.35 ms`, `1.2 s`, `3m 20s`, `2h 5m`, `3d 4h` */
export function formatDuration(ms: number): string {
  if (ms < SECOND_MS) return `${PRECISE.format(Math.max(0, Math.round(ms * 100) / 100))} ms`
  if (ms < MINUTE_MS) return `${PRECISE.format(ms / SECOND_MS)} s`
  if (ms < HOUR_MS) return twoUnits(ms, MINUTE_MS, 'm', SECOND_MS, 's')
  return ms < DAY_MS ? twoUnits(ms, HOUR_MS, 'h', MINUTE_MS, 'm') : twoUnits(ms, DAY_MS, 'd', HOUR_MS, 'h')
}

/** A duration that ticks on screen, so in whole seconds. */
export function formatAge(ms: number): string {
  return ms < MINUTE_MS ? `${Math.max(0, Math.floor(ms / SECOND_MS))} s` : formatDuration(ms)
}

function twoUnits(ms: number, bigMs: number, big: string, smallMs: number, small: string): string {
  const rest = Math.floor((ms % bigMs) / smallMs)
  return `${Math.floor(ms / bigMs)}${big}${rest > 0 ? ` ${rest}${small}` : ''}`
}

/** `14:03:09`, in the viewer's time zone. */
export function formatTime(at: number): string {
  return TIME.format(at)
}

/** `14:03:09.125` */
export function formatPreciseTime(at: number): string {
  return PRECISE_TIME.format(at)
}

/** `Jan 2, 14:03:09` */
export function formatDateTime(at: number): string {
  return DATE_TIME.format(at)
}

/** `quorumLoss` and `quorum-loss` both become `Quorum loss`. */
export function humanize(name: string): string {
  const words = name.replace(/(?<=[a-z])(?=[A-Z])|-/g, ' ').toLowerCase()
  return words.charAt(0).toUpperCase() + words.slice(1)
}

const UNIT_MS = { ms: 1, s: SECOND_MS, m: MINUTE_MS, h: HOUR_MS }

/** Reads a duration as the command line does: `500ms`, `5s`, `2m` or `1h`. */
export function parseDuration(text: string): number | undefined {
  const [, amount, unit] = /^(\d+(?:\.\d+)?)\s*(ms|s|m|h)$/.exec(text.trim().toLowerCase()) ?? []
  return unit === undefined ? undefined : Math.round(Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS])
}

/** The shortest text that `parseDuration` reads back as `ms`. */
export function durationText(ms: number): string {
  const [unit, size] = Object.entries(UNIT_MS).findLast(([, size]) => ms >= size && ms % size === 0) ?? ['ms', 1]
  return `${ms / size}${unit}`
}
