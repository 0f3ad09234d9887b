import { expect, test } from 'vitest'
import { collect, expectFailure, inCall, inLab, open, PARTITION, range, secondariesOf, watch } from './lab.js'

async function onSecondary(lab) {
  await lab.put('k', 1)
  await lab.cluster.settle()
  const [node] = await secondariesOf(lab.cluster, PARTITION)
  const ctx = lab.contexts.get(node)
  return { node, ctx, ...(await open(ctx)) }
}

test('one snapshot serves every collection, dates from the first scan, and waits for no lock', () =>
  inCall(async (ctx, { items, queue }) => {
    const addToBoth = (key) => ctx.state.transact((tx) => Promise.all([items.set(tx, key, 1), queue.enqueue(tx, key)]))
    const [reader, writer] = [ctx.state.begin(), ctx.state.begin()]
    await addToBoth('a')
    await items.set(writer, 'a', 'uncommitted')
    expect(await items.count(reader)).toBe(1)
    await addToBoth('b')
    expect(await collect(queue.values(reader))).toEqual(['a'])
    expect(await collect(items.entries(reader))).toEqual([['a', 1]])
  }))

test('a long scan is unmoved by other commits, by a clear, and by its own writes', () =>
  inCall(async (ctx, { items }) => {
    await ctx.state.transact((tx) => Promise.all(range(5_000).map((key) => items.set(tx, key, key))))
    const reader = ctx.state.begin()
    const seen = []
    for await (const [key, value] of items.entries(reader, { reverse: true })) {
      if (key === 4_000) await ctx.state.transact((tx) => items.set(tx, 5, 'changed'))
      if (key === 3_000) await items.clear()
      if (key === 2_000) await items.delete(reader, 6).then(() => items.set(reader, -1, 'own'))
      seen.push(value)
    }
    expect(seen).toEqual(range(5_000).toReversed())
  }))

test('a secondary reads one snapshot without locks, and refuses writes', () =>
  inLab(async (lab) => {
    const { ctx, items, queue, pool } = await onSecondary(lab)
    const tx = ctx.state.begin()
    expect(await items.get(tx, 'k', { lock: 'update' })).toBe(1)
    await lab.transact((write, primary) =>
      Promise.all([primary.items.set(write, 'k', 2), primary.queue.enqueue(write, 2)]),
    )
    await lab.cluster.until(async () => (await ctx.state.transact((later) => queue.peek(later))) === 2)
    expect([await items.get(tx, 'k'), await queue.peek(tx), await queue.count(tx)]).toEqual([1, undefined, 0])
    const writes = [items.set(tx, 'k', 3), items.delete(tx, 'k'), queue.dequeue(tx), pool.enqueue(tx, 1), items.clear()]
    await Promise.all(writes.map((write) => expectFailure(write, 'notPrimary')))
    await tx.commit()
  }))

test('a secondary never shows a write that it holds but that has not committed', () =>
  inLab(async (lab) => {
    const { ctx, items } = await onSecondary(lab)
    const primary = await lab.cluster.primaryOf(PARTITION)
    const undo = lab.cluster.faults.cut(await secondariesOf(lab.cluster, PARTITION), primary)
    const write = watch(lab.put('k', 2))
    await lab.cluster.sleep(500)
    expect([write.state, await ctx.state.transact((tx) => items.get(tx, 'k'))]).toEqual(['waiting', 1])
    undo()
    await lab.cluster.until(async () => (await ctx.state.transact((tx) => items.get(tx, 'k'))) === 2)
  }))

test('every replica hears of each committed change, in order, and of nothing else', () =>
  inLab(async (lab) => {
    await lab.put('first', 0)
    await lab.cluster.settle()
    const heard = []
    for (const ctx of lab.contexts.values()) {
      const changes = heard[heard.push([]) - 1]
      ;(await ctx.state.dictionary('items')).onChange((change) => changes.push(change))
    }
    await lab.call(async (ctx, { items, queue }) => {
      await ctx.state.transact((tx) => Promise.all([items.set(tx, ['a', 1n], 1), items.set(tx, 'first', 1)]))
      const aborted = ctx.state.begin()
      await items.set(aborted, 'never', 1)
      aborted.abort()
      await ctx.state.transact((tx) => Promise.all([items.delete(tx, 'first'), queue.enqueue(tx, 1)]))
      await items.clear()
    })
    await lab.cluster.sleep(1_000)
    const expected = [
      { type: 'add', key: ['a', 1n], value: 1 },
      { type: 'update', key: 'first', value: 1 },
      { type: 'remove', key: 'first' },
      { type: 'clear' },
    ]
    expect(heard).toEqual([expected, expected, expected])
  }))

test('the state manager tells of collections and commits, until the listener unsubscribes', () =>
  inCall(async (ctx, { items }) => {
    await ctx.state.transact((tx) => items.set(tx, 'k', 0))
    const heard = []
    const stop = ctx.state.onChange(({ type, name }) => heard.push(name ? `${type} ${name}` : type))
    const extra = await ctx.state.dictionary('extra')
    await ctx.state.transact((tx) => extra.set(tx, 'k', 1))
    await ctx.state.remove('extra')
    stop()
    await ctx.state.transact((tx) => items.set(tx, 'k', 1))
    expect(heard).toEqual(['collectionAdded extra', 'committed', 'collectionRemoved extra', 'committed'])
  }))

test.each([
  ['throws', (fail) => fail],
  ['rejects', (fail) => async (change) => fail(change)],
])('a listener that %s is logged, misses no change, and affects no commit', (_how, wrap) =>
  inLab(async (lab) => {
    const heard = []
    const fail = ({ key }) => {
      heard.push(key)
      throw new Error('Bad listener')
    }
    await lab.transact(async (tx, { items }) => {
      items.onChange(wrap(fail))
      await Promise.all([items.set(tx, 'a', 1), items.set(tx, 'b', 2)])
    })
    expect([heard, await lab.get('b')]).toEqual([['a', 'b'], 2])
    await lab.cluster.until(() => lab.cluster.logs.some(({ message }) => message.includes('Bad listener')))
  }),
)

test('a replica that falls far behind is told that its state was rebuilt', () =>
  inLab(
    async (lab) => {
      const { node, items } = await onSecondary(lab)
      const heard = []
      items.onChange(({ type }) => heard.push(type))
      const undo = lab.cluster.faults.cut(await lab.cluster.primaryOf(PARTITION), node)
      for (const round of range(200)) await lab.put('k', String(round).repeat(500))
      undo()
      await lab.cluster.until(() => heard.includes('rebuild'), { timeoutMs: 20_000 })
    },
    { settings: { catchUpBytes: 2_000 } },
  ))
