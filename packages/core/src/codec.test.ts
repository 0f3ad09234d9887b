import fc from 'fast-check'
import { expect, test } from 'vitest'
import { decodeFrozen, decodeValue, encodeValue, isPlainJson, toPlainJson } from './codec.js'

const RUNS = { seed: 1, numRuns: 500 }
const text = fc.oneof(
  fc.string({ unit: 'binary' }),
  fc.constantFrom('__proto__', 'constructor', 'toJSON', '~', '~["u"]', '\ud800', '\ufeff', '\0'),
)
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(
      text,
      fc.double(),
      fc.boolean(),
      fc.bigInt(),
      fc.date(),
      fc.uint8Array(),
      fc.constantFrom(null, undefined),
    ),
    fc.array(tie('value'), { maxLength: 4 }),
    fc.array(fc.tuple(text, tie('value')), { maxLength: 4 }).map(Object.fromEntries),
    fc.array(tie('value'), { maxLength: 4 }).map((items) => new Set(items)),
    fc.array(fc.tuple(tie('value'), tie('value')), { maxLength: 4 }).map((pairs) => new Map(pairs)),
  ),
}))
const nested = (depth, wrap) => (depth === 0 ? 1 : wrap(nested(depth - 1, wrap)))

test('every storable value comes back exactly, from text that survives UTF-8', () => {
  const roundTrip = (original) => {
    const encoded = Buffer.from(encodeValue(original)).toString()
    expect(fc.stringify(decodeValue(encoded))).toBe(fc.stringify(original))
    expect(encodeValue(decodeFrozen(encoded))).toBe(encoded)
  }
  fc.assert(fc.property(value, roundTrip), RUNS)
})

test('a JSON value is encoded as its plain JSON', () => {
  const isItsJson = (json) => {
    const parsed = JSON.parse(json)
    expect(encodeValue(parsed)).toBe(JSON.stringify(parsed))
    expect(isPlainJson(encodeValue(parsed))).toBe(true)
  }
  fc.assert(fc.property(fc.json(), isItsJson), RUNS)
})

test('the form for plain HTTP is always JSON', () => {
  fc.assert(
    fc.property(value, (original) => void JSON.parse(toPlainJson(encodeValue(original)))),
    RUNS,
  )
  const mixed = [undefined, 5n, new Uint8Array([1, 2]), new Map([['a', new Set([1])]]), new Date(0)]
  expect(JSON.parse(toPlainJson(encodeValue(mixed)))).toEqual([
    null,
    '5',
    'AQI=',
    [['a', [1]]],
    '1970-01-01T00:00:00.000Z',
  ])
})

test('a key named __proto__ stays a key', () => {
  const decoded = decodeValue(encodeValue(Object.fromEntries([['__proto__', { polluted: 1n }]])))
  expect(Object.getPrototypeOf(decoded)).toBe(Object.prototype)
  expect(Object.keys(decoded)).toEqual(['__proto__'])
})

class Money {}
const circular = { next: {} }
circular.next = circular

test.each([
  [{ a: [1, () => 1] }, 'value.a[1] is a function'],
  [{ a: Symbol('s') }, 'value.a is a symbol'],
  [{ price: new Money() }, 'value.price is an instance of Money'],
  [[/x/], 'value[0] is an instance of RegExp'],
  [new Map([['k', new Error('no')]]), 'value[0][1] is an instance of Error'],
  [Promise.resolve(), 'value is an instance of Promise'],
  [new Float64Array(1), 'value is an instance of Float64Array'],
  [new (class Tags extends Set {})(), 'value is an instance of Tags'],
  [new (class Day extends Date {})(), 'value is an instance of Day'],
  [{ list: Array(2) }, 'value.list[0] is a hole'],
  [{ a: { [Symbol('tag')]: 1 } }, 'value.a has the key Symbol(tag)'],
  [{ match: /x/.exec('x') }, 'value.match has the extra property "groups"'],
  [Object.assign(new Map(), { note: 1 }), 'value has the extra property "note"'],
  [circular, 'is circular, or nested deeper than maxNesting (100)'],
])('what would not come back is refused with its path: %#', (culprit, message) => {
  expect(() => encodeValue(culprit)).toThrow(
    expect.objectContaining({ code: 'invalidValue', message: expect.stringContaining(message) }),
  )
})

test.each([
  ['arrays', (inner) => [inner]],
  ['objects', (inner) => ({ inner })],
  ['maps', (inner) => new Map([[1, inner]])],
  ['sets', (inner) => new Set([inner])],
])('%s nest to the limit and no further', (_kind, wrap) => {
  expect(decodeValue(encodeValue(nested(100, wrap)))).toEqual(nested(100, wrap))
  expect(() => encodeValue(nested(101, wrap))).toThrow('maxNesting (100)')
})

test('a value that was read refuses changes at every level', () => {
  const read = decodeFrozen(encodeValue({ list: [{}], map: new Map([['k', []]]), set: new Set(), date: new Date(0) }))
  const changes = [
    () => (read.other = 1),
    () => read.list.push(1),
    () => (read.list[0].x = 1),
    () => read.map.set('x', 1),
    () => read.map.get('k').push(1),
    () => read.set.add(1),
    () => read.date.setFullYear(2000),
  ]
  for (const change of changes) expect(change).toThrow(TypeError)
  expect(structuredClone(read).map.set('x', 1).size).toBe(2)
})
