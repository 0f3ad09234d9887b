import fc from 'fast-check'
import { expect, test } from 'vitest'
import { Rows } from './rows.js'

const UNITS = ['\0', 'a', 'b', 'é', 'ÿ', 'Ā', '日', '\ud83d', '\ude00', '\ufeff', '\uffff']
const text = fc.string({ unit: fc.constantFrom(...UNITS), maxLength: 4 })
const key = fc.oneof(
  text,
  fc.nat(999).map((number) => `k${String(number).padStart(3, '0')}`),
)
const value = fc.tuple(text, fc.constantFrom(0, 1, 1, 10, 300, 6_000)).map(([unit, times]) => unit.repeat(times))
const step = fc.record({
  kind: fc.constantFrom('set', 'set', 'set', 'ascend', 'descend', 'delete', 'thin', 'deleteRange', 'clone'),
  copy: fc.nat(),
  key,
  to: key,
  value,
  count: fc.nat(400),
})

const bytesOf = (string) => string.length * (/[^\0-\xff]/.test(string) ? 2 : 1)
const sorted = (model) => [...model].sort(([a], [b]) => (a < b ? -1 : 1))

test('rows and their clones agree with maps, whatever is done to each', () => {
  const property = fc.property(fc.array(step, { maxLength: 40, size: 'max' }), (steps) => {
    const copies = [{ rows: new Rows(), model: new Map() }]
    for (const { kind, copy, key: from, to, value: stored, count } of steps) {
      const { rows, model } = copies[copy % copies.length]
      const isInRange = ([name]) => name >= from && name < to
      const set = (name, content) => {
        rows.set(name, content)
        model.set(name, content)
      }
      if (kind === 'set') set(from, stored)
      else if (kind === 'clone') copies.push({ rows: rows.clone(), model: new Map(model) })
      else if (kind === 'delete') {
        rows.delete(from)
        model.delete(from)
      } else if (kind === 'thin') {
        for (const [name] of sorted(model).filter((_row, at) => at % (2 + (count % 50)) !== 0)) {
          rows.delete(name)
          model.delete(name)
        }
      } else if (kind === 'deleteRange') {
        rows.deleteRange(from, to)
        for (const [name] of [...model].filter(isInRange)) model.delete(name)
      } else {
        for (let at = 0; at < count; at++)
          set(`k${String(kind === 'ascend' ? (copy % 600) + at : 999 - at).padStart(3, '0')}`, stored.slice(0, 200))
      }
      const all = sorted(model)
      expect(rows.get(to)).toBe(model.get(to))
      expect(rows.first(to)).toEqual(all.find(([name]) => name >= to))
      expect([...rows.scan({ from, to })].join()).toBe(all.filter(isInRange).join())
      expect([...rows.scan({ from, to }, true)].join()).toBe(all.filter(isInRange).reverse().join())
    }
    // Loading twice, as a restore does after a failover, changes nothing.
    const loaded = new Rows()
    for (const _time of [1, 2])
      for (const page of copies[0].rows.filledPages()) loaded.load(page.pack(Buffer.alloc(99)))
    for (const { rows, model } of [...copies, { rows: loaded, model: copies[0].model }]) {
      expect([...rows.scan()].join()).toBe(sorted(model).join())
      expect([...rows.scan({}, true)].join()).toBe(sorted(model).reverse().join())
      expect(rows.size).toBe(model.size)
      expect(rows.bytes).toBe([...model].flat().reduce((sum, string) => sum + bytesOf(string), 0))
    }
  })
  fc.assert(property, { seed: 4, numRuns: 150 })
})

test.each([
  ['ascending', (at) => at],
  ['descending', (at) => 99_999 - at],
  ['scattered', (at) => (at * 7_919) % 100_000],
])('%s keys fill their pages, and deleting them gives the pages back', (_order, numberOf) => {
  const rows = new Rows()
  for (let at = 0; at < 128; at++) rows.set(`a${String(at).padStart(3, '0')}`, '')
  for (let at = 0; at < 20_000; at++) rows.set(`k${String(numberOf(at)).padStart(5, '0')}`, 'value')
  expect(rows.size / rows.pages.size).toBeGreaterThan(60)
  for (let at = 0; at < 20_000; at++) if (at % 101 !== 0) rows.delete(`k${String(numberOf(at)).padStart(5, '0')}`)
  expect(rows.size / rows.pages.size).toBeGreaterThan(8)
  rows.deleteRange('', 'z')
  expect([rows.size, rows.bytes, rows.pages.size]).toEqual([0, 0, 1])
})
