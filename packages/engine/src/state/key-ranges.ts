import { endOfPrefix } from '@ripstop/core'

export function compareText(a: string, b: string): number {
  return a < b ? -1 : a === b ? 0 : 1
}

/** `from` is inclusive and `to` exclusive. */
export interface KeyRange {
  from?: string
  to?: string
}

export function prefixRange(prefix: string): KeyRange {
  return { from: prefix, to: endOfPrefix(prefix) }
}

export function intersect(a: KeyRange, b: KeyRange): KeyRange {
  const from = a.from === undefined || (b.from !== undefined && b.from > a.from) ? b.from : a.from
  const to = a.to === undefined || (b.to !== undefined && b.to < a.to) ? b.to : a.to
  return { from, to }
}

/** The least key above `key`. */
export function justAfter(key: string): string {
  return `${key}\0`
}
