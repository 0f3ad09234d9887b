import { RipstopError } from './errors.js'

export type KeyPart = string | number | bigint
export type Key = KeyPart | readonly KeyPart[]
export type ActorId = string | bigint

/**
 * A key as text whose order by UTF-16 code unit is the order of keys: integers, then bigints, then strings, then
 * tuples, which compare part by part.
 */
export type EncodedKey = string

const INTEGER = 'i'
const BIGINT = 'j'
const STRING = 's'
const TUPLE = 't'
const END_OF_STRING = '\0'
/** One character holds the sign and the count of digits, so shorter magnitudes sort towards zero. */
const ZERO_LENGTH = 0x50
const LONG_POSITIVE = '~'
const LONG_NEGATIVE = '!'
const SHORT_DIGITS = 32
const LENGTH_DIGITS = 6

export function encodeKey(key: Key): EncodedKey {
  if (typeof key === 'string') return STRING + wellFormed(key)
  if (!Array.isArray(key)) return encodePart(key)
  let encoded = TUPLE
  for (const part of key) encoded += encodePart(part)
  return encoded
}

export function decodeKey(encoded: EncodedKey): Key {
  if (encoded.startsWith(STRING)) return encoded.slice(1)
  if (!encoded.startsWith(TUPLE)) return decodePart(encoded, 0)[0]
  const parts: KeyPart[] = []
  for (let at = 1; at < encoded.length;) {
    const [part, next] = decodePart(encoded, at)
    parts.push(part)
    at = next
  }
  return Object.freeze(parts)
}

/** Self-delimiting: no encoded part is a prefix of another. */
export function encodePart(part: unknown): string {
  if (typeof part === 'string') {
    const text = wellFormed(part)
    const needsEscapes = text.includes('\0') || text.includes('\x01')
    return (
      STRING + (needsEscapes ? text.replaceAll('\x01', '\x01\x02').replaceAll('\0', '\x01\x01') : text) + END_OF_STRING
    )
  }
  if (typeof part === 'bigint') return BIGINT + encodeInteger(part)
  if (Number.isSafeInteger(part)) return INTEGER + encodeInteger(part as number)
  const shown = typeof part === 'number' || part == null ? String(part) : `a value of type ${typeof part}`
  throw new RipstopError(
    'invalidValue',
    `A key is a string, a safe integer, a bigint or a tuple of those, not ${shown}`,
  )
}

/** Gives the part that starts at `start`, and where the next one starts. */
export function decodePart(encoded: string, start: number): [KeyPart, number] {
  if (encoded[start] === STRING) {
    const end = encoded.indexOf(END_OF_STRING, start)
    const text = encoded.slice(start + 1, end)
    return [text.includes('\x01') ? unescape(text) : text, end + 1]
  }
  const marker = encoded.charAt(start + 1)
  const isNegative = marker.charCodeAt(0) < ZERO_LENGTH
  const read = (from: number, count: number): string =>
    isNegative ? complement(encoded.slice(from, from + count)) : encoded.slice(from, from + count)
  const isLong = marker === LONG_POSITIVE || marker === LONG_NEGATIVE
  const from = start + 2 + (isLong ? LENGTH_DIGITS : 0)
  const count = isLong ? Number(read(start + 2, LENGTH_DIGITS)) : Math.abs(marker.charCodeAt(0) - ZERO_LENGTH)
  const text = (isNegative ? '-' : '') + read(from, count)
  return [encoded[start] === BIGINT ? BigInt(text) : Number(text), from + count]
}

/** The least text above everything that starts with `prefix`; undefined if there is none. */
export function endOfPrefix(prefix: string): string | undefined {
  let end = prefix.length
  while (end > 0 && prefix.charCodeAt(end - 1) === 0xffff) end--
  return end === 0 ? undefined : prefix.slice(0, end - 1) + String.fromCharCode(prefix.charCodeAt(end - 1) + 1)
}

/** A key as it is written in code. */
export function formatKey(key: Key): string {
  if (typeof key === 'object') return `[${key.map(formatKey).join(', ')}]`
  return typeof key === 'bigint' ? `${key}n` : JSON.stringify(key)
}

export function checkActorId(id: unknown): asserts id is ActorId {
  if (typeof id === 'bigint') {
    if (BigInt.asIntN(64, id) !== id) throw new RipstopError('invalidArgument', `The actor id ${id} is not an int64`)
  } else if (typeof id !== 'string') {
    throw new RipstopError('invalidArgument', `An actor id is a string or a bigint, not a ${typeof id}`)
  } else if (
    id === '' ||
    id === '.' ||
    id === '..' ||
    !id.isWellFormed() ||
    (id.length > 170 && Buffer.byteLength(id) > 512)
  ) {
    throw new RipstopError(
      'invalidArgument',
      'An actor id is well-formed text of 1 to 512 bytes, other than "." and ".."',
    )
  }
}

function wellFormed(text: string): string {
  if (!text.isWellFormed()) throw new RipstopError('invalidValue', 'A key holds half of a surrogate pair')
  return text
}

function unescape(escaped: string): string {
  let text = ''
  for (let at = 0; at < escaped.length; at++) {
    text += escaped[at] === '\x01' ? String.fromCharCode(escaped.charCodeAt(++at) - 1) : escaped.charAt(at)
  }
  return text
}

function encodeInteger(value: number | bigint): string {
  const isNegative = value < 0
  const digits = (isNegative ? -value : value).toString()
  const isLong = digits.length > SHORT_DIGITS
  const body = isLong ? String(digits.length).padStart(LENGTH_DIGITS, '0') + digits : digits
  if (isNegative) return (isLong ? LONG_NEGATIVE : String.fromCharCode(ZERO_LENGTH - digits.length)) + complement(body)
  return (isLong ? LONG_POSITIVE : String.fromCharCode(ZERO_LENGTH + digits.length)) + body
}

function complement(digits: string): string {
  return digits.replace(/\d/g, (digit) => String(9 - Number(digit)))
}
