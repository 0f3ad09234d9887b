import { DEFAULT_SETTINGS, encodeValue } from '@ripstop/core'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { Store, SystemTable } from '../state/store.js'
import { Writer } from '../state/writer.js'
import { Receipts } from './receipts.js'

function primaryWithCopy() {
  const [store, copy] = [new Store(), new Store()]
  const time = { now: 0 }
  const clock = { now: () => time.now, defer: () => undefined }
  const append = (record, commit) => {
    copy.apply(record)
    commit()
  }
  const writer = new Writer({ epoch: 1, append }, store, clock)
  return {
    time,
    writer,
    copy,
    receipts: new Receipts(store, writer, clock, DEFAULT_SETTINGS),
    successor: new Receipts(copy, writer, clock, DEFAULT_SETTINGS),
    commit() {
      void writer.hold()
      writer.release()
    },
  }
}

// Some of these look like the lines that share a row.
const text = fc.constantFrom('', 'a|b', '\n1 v2', '\n1023 e{}', '日本', 'x'.repeat(5_000))
const outcome = fc.oneof(
  text.map((value) => ({ isOk: true, value: encodeValue(value) })),
  text.map((message) => ({ isOk: false, isThrown: true, error: { name: 'Error', message, isTransient: false } })),
)
const step = fc.record({
  session: fc.constantFrom('ca', 'cab'),
  sequence: fc.oneof(fc.integer({ min: 1, max: 40 }), fc.integer({ min: 1_000, max: 1_050 }), fc.nat(5_000)),
  outcome,
  floorShare: fc.constantFrom(0, 0, 0, 0.5, 1),
  endsRecord: fc.constantFrom(false, false, false, true),
})

test('the next primary finds the receipt of each numbered call that its caller may repeat, and no other', () => {
  const property = fc.property(fc.array(step, { maxLength: 150, size: 'max' }), (steps) => {
    const { writer, receipts, successor, commit } = primaryWithCopy()
    const sessions = { ca: { floor: 0, outcomes: new Map() }, cab: { floor: 0, outcomes: new Map() } }
    for (const { session, sequence, outcome: result, floorShare, endsRecord } of steps) {
      const model = sessions[session]
      if (sequence < model.floor || model.outcomes.has(sequence)) continue
      model.floor = Math.max(model.floor, Math.floor(Math.min(sequence, model.floor + 300) * floorShare))
      model.outcomes.set(sequence, result)
      const call = { session, sequence, floor: model.floor }
      receipts.writeNumbered(writer.begin(), call, 60_000, result)
      receipts.trim(writer.begin(), call, 30_000)
      if (endsRecord) commit()
    }
    commit()
    for (const { session, sequence: near } of steps) {
      const { floor, outcomes } = sessions[session]
      for (const sequence of [near, near + 1, near + 1_024, 10 * near].filter((number) => number >= floor))
        expect(successor.findNumbered({ session, sequence, floor })?.outcome).toEqual(outcomes.get(sequence))
    }
  })
  fc.assert(property, { seed: 9, numRuns: 200 })
})

test("a record's receipts share a row, and those of finished calls are deleted", () => {
  const { writer, receipts, copy, commit } = primaryWithCopy()
  for (let sequence = 1; sequence <= 10_000; sequence++) {
    const call = { session: 'ca', sequence, floor: sequence - 100 }
    receipts.writeNumbered(writer.begin(), call, 60_000, { isOk: true, value: '1' })
    receipts.trim(writer.begin(), call, 1)
    if (sequence % 50 === 0) commit()
  }
  expect(copy.rows(SystemTable.receipts).size).toBeLessThanOrEqual(6)
})

test('a slow caller with a long deadline leaves few receipts behind', () => {
  const { time, writer, receipts, copy, commit } = primaryWithCopy()
  for (let sequence = 1; sequence <= 1_000; sequence++, time.now += 1_000) {
    const call = { session: 'ca', sequence, floor: sequence }
    receipts.writeNumbered(writer.begin(), call, time.now + 86_400_000, { isOk: true, value: '1' })
    receipts.trim(writer.begin(), call, 1)
    receipts.tick(time.now)
    commit()
  }
  expect(copy.rows(SystemTable.receipts).size).toBeLessThanOrEqual(66)
})

test('a sweep deletes what has expired, and spares what is written meanwhile', () => {
  const number = fc.nat(999)
  const property = fc.property(
    fc.array(number, { maxLength: 8 }),
    fc.array(number, { maxLength: 4 }),
    (old, meanwhile) => {
      const { time, writer, receipts, copy, commit } = primaryWithCopy()
      const idOf = (at) => `n${String(at).padStart(3, '0')}`
      for (let at = 0; at < 1_000; at += 2) receipts.write(writer.begin(), idOf(at), 1_000, '', 0)
      for (const at of old) receipts.write(writer.begin(), idOf(at), 60_000, '', 0)
      commit()
      for (const at of meanwhile) receipts.write(writer.begin(), idOf(at), 60_000, '', 0)
      receipts.tick((time.now = 10_000))
      commit()
      const left = Array.from(copy.rows(SystemTable.receipts).scan(), ([id]) => id)
      expect(left).toEqual([...new Set([...old, ...meanwhile].map(idOf))].sort())
    },
  )
  fc.assert(property, { seed: 3, numRuns: 100 })
})
