import { RipstopError } from './errors.js'
import { DEFAULT_SETTINGS } from './settings.js'

/**
 * A value as text. A JSON value is its plain JSON, so the gateway passes it through untouched. Any other value is
 * `~` and then JSON in which every array starts with a tag. Text is immutable, so no later mutation can reach it.
 */
export type Encoded = string

export type ReadonlyDeep<T> = T extends Date | Uint8Array
  ? Readonly<T>
  : T extends ReadonlyMap<infer K, infer V>
    ? ReadonlyMap<ReadonlyDeep<K>, ReadonlyDeep<V>>
    : T extends ReadonlySet<infer V>
      ? ReadonlySet<ReadonlyDeep<V>>
      : T extends object
        ? { readonly [K in keyof T]: ReadonlyDeep<T[K]> }
        : T

const TAGGED = '~'
export const ENCODED_UNDEFINED: Encoded = '~["u"]'

class Refusal {
  readonly path: string[] = []
  constructor(readonly reason: string) {}
}

/** Refuses, with the path to the culprit, anything that would not come back as it went in. */
export function encodeValue(value: unknown, what = 'value', maxNesting = DEFAULT_SETTINGS.maxNesting): Encoded {
  return value === undefined ? ENCODED_UNDEFINED : encode(value, what, maxNesting, maxNesting)
}

/** Each argument may be nested as deeply as any value: the list around them does not count. */
export function encodeArguments(list: unknown[], maxNesting = DEFAULT_SETTINGS.maxNesting): Encoded {
  return encode(list, 'arguments', maxNesting + 1, maxNesting)
}

function encode(value: unknown, what: string, depthLeft: number, maxNesting: number): Encoded {
  try {
    return isJson(value, depthLeft, maxNesting) ? JSON.stringify(value) : TAGGED + JSON.stringify(tag(value))
  } catch (error) {
    if (!(error instanceof Refusal)) throw error
    const path = error.path.reverse().join('')
    const shown = path.length > 120 ? `${path.slice(0, 120)}…` : path
    throw new RipstopError('invalidValue', `${what}${shown} ${error.reason}`)
  }
}

export function decodeValue(encoded: Encoded): unknown {
  return encoded.startsWith(TAGGED) ? untag(JSON.parse(encoded.slice(1))) : JSON.parse(encoded)
}

/** For values read from state, where a mutation would look like a write and be none. */
export function decodeFrozen(encoded: Encoded): unknown {
  return freeze(decodeValue(encoded))
}

export function isPlainJson(encoded: Encoded): boolean {
  return !encoded.startsWith(TAGGED)
}

/** The lossy form for plain HTTP: bigint as a decimal string, bytes as base64, Map and Set as arrays. */
export function toPlainJson(encoded: Encoded): string {
  if (isPlainJson(encoded)) return encoded
  return JSON.stringify(decodeValue(encoded), (_key, value: unknown) => {
    if (value === undefined) return null
    if (typeof value === 'bigint') return value.toString()
    if (value instanceof Uint8Array) return toBase64(value)
    return value instanceof Map || value instanceof Set ? [...value] : value
  })
}

/** Checks the whole value, and says whether JSON alone can carry it. */
function isJson(value: unknown, depthLeft: number, maxNesting: number): boolean {
  switch (typeof value) {
    case 'string':
    case 'boolean':
      return true
    case 'number':
      return Number.isFinite(value) && !Object.is(value, -0)
    case 'undefined':
    case 'bigint':
      return false
    case 'object':
      if (value === null) return true
      if (depthLeft === 0) throw new Refusal(`is circular, or nested deeper than maxNesting (${maxNesting})`)
      return isJsonObject(value, depthLeft - 1, maxNesting)
    default:
      throw new Refusal(`is a ${typeof value}, which cannot be stored or sent`)
  }
}

function isJsonObject(value: object, depthLeft: number, maxNesting: number): boolean {
  checkProperties(value)
  const prototype: unknown = Object.getPrototypeOf(value)
  let isAllJson = true
  let at: string | number = 0
  try {
    if (prototype === Array.prototype) {
      const items = value as unknown[]
      for (at = 0; at < items.length; at++) {
        if (items[at] === undefined && !(at in items)) throw new Refusal('is a hole in an array')
        if (!isJson(items[at], depthLeft, maxNesting)) isAllJson = false
      }
      return isAllJson
    }
    if (prototype === Object.prototype || prototype === null) {
      for (at in value) if (!isJson((value as Record<string, unknown>)[at], depthLeft, maxNesting)) isAllJson = false
      return isAllJson
    }
    if (prototype === Map.prototype || prototype === Set.prototype) {
      for (const item of value as Iterable<unknown>) {
        isJson(item, prototype === Map.prototype ? depthLeft + 1 : depthLeft, maxNesting)
        at++
      }
      return false
    }
  } catch (error) {
    if (error instanceof Refusal) error.path.push(typeof at === 'number' ? `[${at}]` : `.${at}`)
    throw error
  }
  // Tested by name as well, since a simulation swaps the Date class for a virtual one.
  if (value instanceof Uint8Array || (isDate(value) && /^(Clock)?Date$/.test(value.constructor.name))) return false
  const name = (value.constructor as { name?: string } | undefined)?.name ?? 'a class'
  throw new Refusal(`is an instance of ${name}, which cannot be stored or sent; use plain objects and arrays`)
}

/** JSON would drop these without a word. */
function checkProperties(value: object): void {
  for (const symbol of Object.getOwnPropertySymbols(value)) {
    if (Object.prototype.propertyIsEnumerable.call(value, symbol))
      throw new Refusal(`has the key ${symbol.toString()}, which cannot be stored or sent`)
  }
  const isContainer = Array.isArray(value) || value instanceof Map || value instanceof Set || value instanceof Date
  if (!isContainer || Object.values(value).length <= (Array.isArray(value) ? value.length : 0)) return
  throw new Refusal(`has the extra property "${Object.keys(value).at(-1)}", which cannot be stored or sent`)
}

function isDate(value: object): value is Date {
  return Object.prototype.toString.call(value) === '[object Date]'
}

function toBase64(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString('base64')
}

function tag(value: unknown): unknown {
  if (value === undefined) return ['u']
  if (typeof value === 'bigint') return ['i', value.toString()]
  if (typeof value === 'number') {
    if (Object.is(value, -0)) return ['n', '-0']
    return Number.isFinite(value) ? value : ['n', String(value)]
  }
  if (typeof value !== 'object' || value === null) return value
  if (Array.isArray(value)) return ['a', value.map(tag)]
  if (value instanceof Uint8Array) return ['b', toBase64(value)]
  if (value instanceof Set) return ['s', [...value].map(tag)]
  if (value instanceof Map) return ['m', [...value].map(([key, item]) => [tag(key), tag(item)])]
  if (isDate(value)) return ['d', String(value.getTime())]
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, tag(item)]))
}

function untag(json: unknown): unknown {
  if (typeof json !== 'object' || json === null) return json
  if (!Array.isArray(json)) return Object.fromEntries(Object.entries(json).map(([key, item]) => [key, untag(item)]))
  const [kind, body] = json as [string, unknown]
  switch (kind) {
    case 'u':
      return undefined
    case 'i':
      return BigInt(body as string)
    case 'n':
      return Number(body)
    case 'a':
      return (body as unknown[]).map(untag)
    case 'b':
      return new Uint8Array(Buffer.from(body as string, 'base64'))
    case 's':
      return new Set((body as unknown[]).map(untag))
    case 'm':
      return new Map((body as unknown[][]).map(([key, item]) => [untag(key), untag(item)]))
    case 'd':
      return new Date(Number(body))
    default:
      throw new RipstopError('invalidValue', `An encoded value has the unknown tag ${JSON.stringify(kind)}`)
  }
}

/** `Object.freeze` does not reach the insides of these, so their mutators are shadowed. */
function refusing(names: string[]): PropertyDescriptorMap {
  const value = (): never => {
    throw new TypeError('A value read from state is read-only: copy it, change the copy, and write that back')
  }
  return Object.fromEntries(names.map((name) => [name, { value }]))
}
const MAP_MUTATORS = refusing(['set', 'delete', 'clear'])
const SET_MUTATORS = refusing(['add', 'delete', 'clear'])
const DATE_MUTATORS = refusing(Object.getOwnPropertyNames(Date.prototype).filter((name) => name.startsWith('set')))

function freeze(value: unknown): unknown {
  // Bytes cannot be frozen; each read gets its own copy.
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return value
  if (Array.isArray(value)) value.forEach(freeze)
  else if (Object.getPrototypeOf(value) === Object.prototype) {
    for (const key in value) freeze((value as Record<string, unknown>)[key])
  } else if (value instanceof Map || value instanceof Set) {
    for (const item of value) freeze(item)
    Object.defineProperties(value, value instanceof Map ? MAP_MUTATORS : SET_MUTATORS)
  } else Object.defineProperties(value, DATE_MUTATORS)
  return Object.freeze(value)
}
