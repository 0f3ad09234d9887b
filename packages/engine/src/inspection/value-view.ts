import { decodeValue, formatKey, type Encoded, type ValueView } from '@ripstop/core'

/** How much of one value is shown. */
export interface ViewLimits {
  /** In all, over every level. */
  nodes: number
  characters: number
}

export const IN_A_LIST: ViewLimits = { nodes: 100, characters: 2_000 }
export const ON_ITS_OWN: ViewLimits = { nodes: 5_000, characters: 100_000 }

const SHORTEST_TEXT = 40

export function viewValue(encoded: Encoded, limits: ViewLimits): ValueView {
  return view(decodeValue(encoded), { ...limits })
}

function view(value: unknown, left: ViewLimits): ValueView {
  left.nodes--
  if (value === null || value === undefined) return { type: value === null ? 'null' : 'undefined', text: String(value) }
  if (typeof value === 'string') return { type: 'string', ...shorten(value, left) }
  if (typeof value === 'bigint') return { type: 'bigint', ...shorten(String(value), left) }
  if (typeof value === 'boolean') return { type: 'boolean', text: String(value) }
  if (typeof value === 'number') return { type: 'number', text: Object.is(value, -0) ? '-0' : String(value) }
  if (value instanceof Uint8Array) {
    const shown = value.subarray(0, Math.max(SHORTEST_TEXT, left.characters) >> 1)
    left.characters -= 2 * shown.length
    return { type: 'bytes', text: Buffer.from(shown).toString('hex'), ...omitting(value.length - shown.length) }
  }
  if (Array.isArray(value)) return viewEntries('array', value.entries(), value.length, left, String)
  if (value instanceof Set) return viewEntries('set', [...value].entries(), value.size, left, String)
  if (value instanceof Map) return viewEntries('map', value, value.size, left, (key) => describeMapKey(key, left))
  if (Object.getPrototypeOf(value) !== Object.prototype) {
    return { type: 'date', text: (value as Date).toJSON() ?? 'Invalid Date' }
  }
  const entries = Object.entries(value)
  return viewEntries('object', entries, entries.length, left, String)
}

function viewEntries(
  type: 'array' | 'object' | 'map' | 'set',
  source: Iterable<[unknown, unknown]>,
  size: number,
  left: ViewLimits,
  describeKey: (key: unknown) => string,
): ValueView {
  const entries: { key: string; value: ValueView }[] = []
  for (const [key, item] of source) {
    if (left.nodes <= 0) break
    entries.push({ key: shorten(describeKey(key), left).text, value: view(item, left) })
  }
  return { type, entries, ...omitting(size - entries.length) }
}

function describeMapKey(key: unknown, left: ViewLimits): string {
  if (typeof key === 'string' || typeof key === 'bigint') return formatKey(key)
  const shown = view(key, left)
  return 'text' in shown ? shown.text : `(${shown.type})`
}

function shorten(text: string, left: ViewLimits): { text: string; omitted?: number } {
  const shown = text.slice(0, Math.max(SHORTEST_TEXT, left.characters))
  left.characters -= shown.length
  return { text: shown, ...omitting(text.length - shown.length) }
}

function omitting(omitted: number): { omitted?: number } {
  return omitted > 0 ? { omitted } : {}
}
