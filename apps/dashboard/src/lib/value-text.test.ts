import type { ValueView } from '@ripstop/core'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { quote, summarize } from './value-text'

const text = (value: string): ValueView => ({ type: 'string', text: value })

test('a quoted string reads back exactly, and holds no hidden character', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'binary' }), (value) => {
      const quoted = quote(`${value}\u202e\u200b\x7f\n`)
      expect(JSON.parse(quoted)).toBe(`${value}\u202e\u200b\x7f\n`)
      expect(quoted).not.toMatch(/[\p{Cc}\u202e\u200b]/u)
    }),
    { seed: 1 },
  )
})

test('a summary is written as code', () => {
  const tags: ValueView = { type: 'set', entries: [{ key: '0', value: text('1') }], omitted: 3 }
  const byId: ValueView = { type: 'map', entries: [{ key: '5n', value: { type: 'null', text: 'null' } }] }
  const entries = [
    { key: 'tags', value: tags },
    { key: 'by id', value: byId },
  ]
  expect(summarize({ type: 'object', entries })).toBe('{tags: Set {"1", …}, "by id": Map {5n → null}}')
})

test('a summary stays short, however long, wide or deep the value is', () => {
  const long = text('x'.repeat(1_000_000))
  let value = long
  for (let depth = 0; depth < 100; depth++) {
    value = { type: 'array', entries: Array.from({ length: 100 }, (_, index) => ({ key: String(index), value })) }
  }
  expect(summarize(long)).toMatch(/^"x{120}"…$/)
  expect(summarize(value).length).toBeLessThan(600)
})
