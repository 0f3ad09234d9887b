import fc from 'fast-check'
import { expect, test } from 'vitest'
import { checkActorId, decodeKey, encodeKey, endOfPrefix, formatKey } from './keys.js'

const RUNS = { seed: 1, numRuns: 2_000 }
// A small alphabet makes shared prefixes common, and holds the characters that the encoding escapes.
const text = fc.string({ unit: fc.constantFrom('\0', '\x01', '\x02', 'a', 'B', 'é', '\uffff', '😀'), maxLength: 4 })
const part = fc.oneof(
  text,
  fc.integer({ min: -11, max: 11 }),
  fc.maxSafeInteger(),
  fc.bigInt(-11n, 11n),
  fc.bigInt(-(10n ** 34n), 10n ** 34n),
  fc.bigInt(),
)
const tuple = fc.array(part, { maxLength: 3 })
const key = fc.oneof(part, tuple)

const order = (a, b) => (a < b ? -1 : a > b ? 1 : 0)
const rankOf = (value) => ['number', 'bigint', 'string', 'object'].indexOf(typeof value)

function documentedOrder(a, b) {
  if (rankOf(a) !== rankOf(b)) return order(rankOf(a), rankOf(b))
  if (!Array.isArray(a)) return order(a, b)
  if (a.length === 0 || b.length === 0) return order(a.length, b.length)
  return documentedOrder(a[0], b[0]) || documentedOrder(a.slice(1), b.slice(1))
}

function isInRangeOf(prefix, candidate) {
  return encodeKey(candidate) >= encodeKey(prefix) && encodeKey(candidate) < endOfPrefix(encodeKey(prefix))
}

test('a key comes back with its types, from text that survives UTF-8', () => {
  const roundTrip = (original) => void expect(decodeKey(Buffer.from(encodeKey(original)).toString())).toEqual(original)
  fc.assert(fc.property(key, roundTrip), RUNS)
})

test('encoded keys sort as documented: integers, bigints, strings, then tuples part by part', () => {
  fc.assert(
    fc.property(key, key, (a, b) => order(encodeKey(a), encodeKey(b)) === documentedOrder(a, b)),
    RUNS,
  )
})

test("a prefix's range holds exactly the keys that start with it", () => {
  fc.assert(
    fc.property(text, key, (start, other) => {
      const startsWith = typeof other === 'string' && other.startsWith(start)
      return isInRangeOf(start, other) === startsWith
    }),
    RUNS,
  )
  fc.assert(
    fc.property(tuple, tuple, (start, other) => {
      const startsWith = start.every((item, index) => other[index] === item)
      return isInRangeOf(start, [...start, ...other]) && isInRangeOf(start, other) === startsWith
    }),
    RUNS,
  )
})

test('zero is one key, whatever its sign', () => {
  expect(encodeKey(-0)).toBe(encodeKey(0))
})

test.each(
  [1.5, NaN, 2 ** 53, null, undefined, true, {}, new Date(0), [['nested']], '\ud800', ['\udc00']].map((k) => [k]),
)('%o is refused as a key', (invalid) =>
  expect(() => encodeKey(invalid)).toThrow(expect.objectContaining({ code: 'invalidValue' })),
)

test('a key is shown as it is written in code', () => {
  expect(formatKey(['a"', 1, 2n])).toBe('["a\\"", 1, 2n]')
})

test('an actor id is an int64, or 1 to 512 bytes of text that a URL can carry', () => {
  for (const id of ['a', '...', 'é'.repeat(256), 2n ** 63n - 1n, -(2n ** 63n)])
    expect(() => checkActorId(id)).not.toThrow()
  for (const id of ['', '.', '..', '€'.repeat(171), '\ud800', 2n ** 63n, 5, undefined])
    expect(() => checkActorId(id)).toThrow(expect.objectContaining({ code: 'invalidArgument' }))
})
