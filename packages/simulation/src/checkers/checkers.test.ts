import { expect, test } from 'vitest'
import { Dice } from '../world/dice.js'
import { asOf } from './history.js'
import { checkReignsDoNotOverlap } from './one-primary.js'
import { checkStrictlySerializable } from './serializability.js'

const call = (id, start, end, outcome = 'ok', result = {}) => ({
  id,
  description: 'test',
  start,
  end,
  startedAtMs: start,
  outcome,
  result,
})
const ok = (id, start, end, reads, ...appends) => ({ call: call(id, start, end, 'ok', reads), appends })
const unknown = (id, start, ...appends) => ({ call: call(id, start, Infinity, 'unknown'), appends })

test.each([
  ['lost write', [ok(1, 0, 1, { x: [] }, 'x')], { x: [] }],
  ['applied twice', [unknown(1, 0, 'x')], { x: [1, 1] }],
  ['failed call applied', [{ call: call(1, 0, 1, 'failed'), appends: ['x'] }], { x: [1] }],
  ['half applied', [unknown(1, 0, 'x', 'y')], { x: [1], y: [] }],
  ['dirty read', [unknown(1, 0, 'x'), ok(2, 1, 2, { x: [1] })], { x: [] }],
  ['stale read', [ok(1, 0, 1, { x: [] }, 'x'), ok(2, 2, 3, { x: [] })], { x: [1] }],
  // Write skew, read skew, and a read that goes back in time.
  ['not serializable', [ok(1, 0, 2, { x: [], y: [] }, 'x'), ok(2, 1, 3, { x: [], y: [] }, 'y')], { x: [1], y: [2] }],
  ['not serializable', [ok(1, 0, 3, {}, 'x', 'y'), ok(2, 1, 2, { x: [], y: [1] })], { x: [1], y: [1] }],
  ['not serializable', [unknown(1, 0, 'x'), ok(2, 1, 2, { x: [1] }), ok(3, 3, 4, { x: [] })], { x: [1] }],
])('finds: %s', (rule, transactions, final) => {
  expect(() => checkStrictlySerializable(transactions, final)).toThrow(expect.objectContaining({ rule }))
})

test('accepts any history that one thread could have made, with overlaps and unknown outcomes', () => {
  for (let seed = 1; seed <= 50; seed++) {
    const dice = new Dice(seed)
    const lists = { x: [], y: [], z: [] }
    const transactions = Array.from({ length: 200 }, (_, at) => {
      const id = at + 1
      const keys = dice.shuffled(Object.keys(lists)).slice(dice.below(3))
      const reads = Object.fromEntries(keys.map((key) => [key, lists[key]]))
      const appends = keys.slice(dice.below(3))
      const isKnown = dice.chance(0.8)
      if (isKnown || dice.chance(0.5)) for (const key of appends) lists[key] = [...lists[key], id]
      const start = at - dice.between(0, 5)
      return isKnown ? ok(id, start, at + dice.between(0, 5), reads, ...appends) : unknown(id, start, ...appends)
    })
    expect(() => checkStrictlySerializable(transactions, lists)).not.toThrow()
  }
})

test('a deposed primary may finish what it began, and may begin nothing', () => {
  const reigns = (lateStart) => [
    { partition: 'p', calls: [call(1, 0, 1), call(2, lateStart, 9)] },
    { partition: 'p', calls: [call(3, 4, 5)] },
  ]
  expect(() => checkReignsDoNotOverlap(reigns(3))).not.toThrow()
  expect(() => checkReignsDoNotOverlap(reigns(6))).toThrow('two primaries')
})

test('a backup holds the calls before its cut, and none of those after', () => {
  const outcomes = [call(1, 0, 1), call(2, 2, 4), call(3, 6, 7)].map((made) => asOf(made, { start: 3, end: 5 }).outcome)
  expect(outcomes).toEqual(['ok', 'unknown', 'failed'])
})
