import fc from 'fast-check'
import { expect, test } from 'vitest'
import { collect, expectReplicasToAgree, inLab, PARTITION, range, restartAll } from './lab.js'

const RUNS = { seed: 4, numRuns: 60 }
// In their documented order, so that the model can compare keys by their places here.
const KEYS = [-3, 0, 7, -1n, 7n, '', 'B', 'a', 'a\0', 'ab', 'é', [], [7], [7, 'a'], ['a'], ['a', 2], ['a', 10], ['ab']]
const place = fc.nat(KEYS.length - 1)
const value = fc.constantFrom(0, 1, null, undefined, 'text', { nested: [1n] })
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 })
const transactionsOf = (operation) =>
  fc.array(fc.record({ operations: fc.array(operation, { maxLength: 12 }), shouldCommit: fc.boolean() }), {
    maxLength: 10,
    size: 'max',
  })

/** `apply` checks one operation against a copy of the model, which is kept only if the transaction commits. */
async function agree(lab, name, operation, initial, apply, contents) {
  let model
  const check = (transactions) =>
    lab.call(async (ctx) => {
      await ctx.state.remove('subject')
      const collection = await ctx.state[name]('subject')
      model = initial
      for (const { operations, shouldCommit } of transactions) {
        const tx = ctx.state.begin()
        const draft = structuredClone(model)
        for (const step of operations) await apply(collection, tx, draft, step)
        if (shouldCommit) model = draft
        await (shouldCommit ? tx.commit() : tx.abort())
      }
    })
  await fc.assert(fc.asyncProperty(transactionsOf(operation), check), RUNS)
  await restartAll(lab.cluster)
  await lab.call((ctx) => ctx.state.transact(async (tx) => contents(await ctx.state[name]('subject'), tx, model)))
  await lab.cluster.settle()
  await expectReplicasToAgree(lab.cluster, PARTITION)
}

function startsWith(key, prefix) {
  if (typeof prefix === 'string') return typeof key === 'string' && key.startsWith(prefix)
  return Array.isArray(key) && prefix.every((part, index) => key[index] === part)
}

async function checkScan(items, tx, model, { from, to, prefix, reverse, limit } = {}) {
  const places = range(KEYS.length).filter(
    (at) => model.has(at) && at >= (from ?? 0) && at < (to ?? Infinity) && (!prefix || startsWith(KEYS[at], prefix)),
  )
  const expected = (reverse ? places.toReversed() : places).slice(0, limit).map((at) => [KEYS[at], model.get(at)])
  const bounds = { from: KEYS[from], to: KEYS[to], prefix, reverse, limit }
  expect(await collect(items.entries(tx, bounds))).toEqual(expected)
  expect(await items.count(tx)).toBe(model.size)
}

test('a dictionary agrees with a sorted map', () =>
  inLab((lab) => {
    const scan = fc.record({
      from: maybe(place),
      to: maybe(place),
      prefix: maybe(fc.constantFrom('a', [], [7], ['a'])),
      reverse: fc.boolean(),
      limit: maybe(fc.nat(4)),
    })
    const methods = ['get', 'has', 'set', 'set', 'add', 'tryAdd', 'getOrAdd', 'addOrUpdate', 'tryUpdate', 'delete']
    const operation = fc.record({
      method: fc.constantFrom(...methods, 'scan', 'scan'),
      place,
      value,
      other: value,
      scan,
    })
    const apply = async (items, tx, model, step) => {
      if (step.method === 'scan') return checkScan(items, tx, model, step.scan)
      const [had, old] = [model.has(step.place), model.get(step.place)]
      const isExpected = had && fc.stringify(old) === fc.stringify(step.other)
      // What it returns, and what it writes if anything.
      const [result, ...written] = {
        get: [old],
        has: [had],
        set: [undefined, step.value],
        add: had ? ['duplicateKey'] : [undefined, step.value],
        tryAdd: had ? [false] : [true, step.value],
        getOrAdd: had ? [old] : [step.value, step.value],
        addOrUpdate: had ? [[old], [old]] : [step.value, step.value],
        tryUpdate: isExpected ? [true, step.value] : [false],
        delete: [old],
      }[step.method]
      const extra = { addOrUpdate: [(_key, current) => [current]], tryUpdate: [step.other] }[step.method] ?? []
      const args = ['get', 'has', 'delete'].includes(step.method) ? [] : [step.value, ...extra]
      expect(await items[step.method](tx, KEYS[step.place], ...args).catch(({ code }) => code)).toEqual(result)
      if (written.length > 0) model.set(step.place, written[0])
      if (step.method === 'delete') model.delete(step.place)
    }
    return agree(lab, 'dictionary', operation, new Map(), apply, checkScan)
  }))

test('a queue agrees with a list', () =>
  inLab((lab) => {
    const operation = fc.record({
      method: fc.constantFrom('enqueue', 'enqueue', 'enqueue', 'dequeue', 'dequeue', 'peek', 'values'),
      value: fc.nat(),
    })
    const checkValues = async (queue, tx, model) => {
      expect(await collect(queue.values(tx))).toEqual(model)
      expect(await queue.count(tx)).toBe(model.length)
    }
    const apply = async (queue, tx, model, { method, value: item }) => {
      if (method === 'enqueue') await queue.enqueue(tx, model[model.push(item) - 1])
      else if (method === 'values') await checkValues(queue, tx, model)
      else expect(await queue[method](tx)).toBe(method === 'peek' ? model[0] : model.shift())
    }
    return agree(lab, 'queue', operation, [], apply, checkValues)
  }))

test('a concurrent queue agrees with a model while its transactions overlap', () =>
  inLab(async (lab) => {
    const step = fc.tuple(fc.nat(2), fc.constantFrom('enqueue', 'enqueue', 'dequeue', 'commit', 'abort'))
    const check = (steps) =>
      lab.call(async (ctx) => {
        await ctx.state.remove('subject')
        const pool = await ctx.state.concurrentQueue('subject')
        const free = new Set()
        const open = []
        for (const [item, [slot, action]] of steps.entries()) {
          const { tx, added, taken } = (open[slot] ??= { tx: ctx.state.begin(), added: [], taken: [] })
          if (action === 'enqueue') await pool.enqueue(tx, added[added.push(item) - 1])
          else if (action === 'dequeue') {
            const oldest = free.size > 0 ? Math.min(...free) : undefined
            expect(await pool.dequeue(tx, { timeoutMs: 0 })).toBe(oldest)
            if (free.delete(oldest)) taken.push(oldest)
          } else {
            await tx[action]()
            for (const freed of action === 'commit' ? added : taken) free.add(freed)
            open[slot] = undefined
          }
          expect(await pool.count()).toBe(free.size)
        }
      })
    await fc.assert(fc.asyncProperty(fc.array(step, { maxLength: 50, size: 'max' }), check), RUNS)
    await expectReplicasToAgree(lab.cluster, PARTITION)
  }))

test('transactions that lock keys in any order all commit, and keep the total', () =>
  inLab(async (lab) => {
    const transfer = fc.tuple(fc.nat(3), fc.nat(3), fc.constantFrom('shared', 'update'))
    const expected = [0, 0, 0, 0]
    const move = ([from, to, lock]) =>
      lab.transact(async (tx, { items }) => {
        for (const [account, by] of [
          [from, -1],
          [to, 1],
        ]) {
          const balance = (await items.get(tx, account, { lock })) ?? 0
          await new Promise((resolve) => setTimeout(resolve, 1))
          await items.set(tx, account, balance + by)
        }
      })
    const check = async (transfers) => {
      await Promise.all(transfers.map(move))
      for (const [from, to] of transfers) {
        expected[from]--
        expected[to]++
      }
      for (const [account, balance] of expected.entries()) expect((await lab.get(account)) ?? 0).toBe(balance)
    }
    await fc.assert(fc.asyncProperty(fc.array(transfer, { maxLength: 10, size: 'max' }), check), RUNS)
    await lab.cluster.sleep(3_000)
    expect(lab.cluster.frames.some(({ services }) => services.some(({ deadlocks }) => deadlocks > 0))).toBe(true)
  }))
