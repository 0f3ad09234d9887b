import { expect, test } from 'vitest'
import { expectFailure, Gate, inCall, inLab, PARTITION, range, reportOn, watch } from './lab.js'

const MODES = ['shared', 'update', 'exclusive']
const take = (items, tx, mode, key = 'k', options = {}) =>
  mode === 'exclusive' ? items.set(tx, key, 1, options) : items.get(tx, key, { lock: mode, ...options })
const begin = (ctx, count) => range(count).map(() => ctx.state.begin())

/** A call that holds `key` until the gate opens. */
async function holding(lab, key) {
  const gate = new Gate()
  const call = watch(lab.transact((tx, { items }) => items.set(tx, key, 'held').then(() => gate.pass())))
  await lab.cluster.until(() => gate.arrivals)
  return { gate, call }
}

test.each(['present', 'absent'])('only a shared lock admits others, and never a writer (%s key)', (presence) =>
  inCall(async (ctx, { items }) => {
    if (presence === 'present') await ctx.state.transact((tx) => items.set(tx, 'k', 0))
    const granted = []
    for (const [held, wanted] of MODES.flatMap((mode) => MODES.map((other) => [mode, other]))) {
      const [holder, asker] = begin(ctx, 2)
      await take(items, holder, held)
      const request = watch(take(items, asker, wanted))
      await ctx.sleep(10)
      if (request.state === 'done') granted.push(`${wanted} over ${held}`)
      holder.abort()
      await request.ended
      expect(request.state).toBe('done')
      asker.abort()
    }
    expect(granted).toEqual(['shared over shared', 'update over shared'])
  }),
)

test('waiters are served in order, so readers cannot starve a writer, but a holder may upgrade first', () =>
  inCall(async (ctx, { items }) => {
    const order = []
    const queueUp = async (name, mode, tx = ctx.state.begin()) => {
      await take(items, tx, mode)
      order.push(name)
      await ctx.sleep(10)
      await tx.commit()
    }
    const holder = ctx.state.begin()
    await take(items, holder, 'shared')
    const waiters = [queueUp('writer', 'exclusive'), queueUp('reader', 'shared'), queueUp('updater', 'update')]
    await ctx.sleep(10)
    await Promise.all([...waiters, queueUp('holder', 'exclusive', holder)])
    expect(order).toEqual(['holder', 'writer', 'reader', 'updater'])
  }))

test('a waiter that gives up lets those behind it through', () =>
  inCall(async (ctx, { items }) => {
    const [reader, writer, second] = begin(ctx, 3)
    await take(items, reader, 'shared')
    const write = take(items, writer, 'exclusive', 'k', { timeoutMs: 100 })
    await Promise.all([expectFailure(write, 'lockTimeout'), take(items, second, 'shared')])
  }))

test('a wait ends after 4 s by default, naming the key and the holder, and aborts the transaction', () =>
  inLab(async (lab) => {
    await holding(lab, ['account', 7])
    await lab.call(async (ctx, { items }) => {
      const [tx, startedAt] = [ctx.state.begin(), ctx.now()]
      await items.set(tx, 'other', 1)
      const message = /4000 ms for a shared lock on \["account", 7\] in "items", held by transaction \d+ \(Store.run\)/
      await expectFailure(items.get(tx, ['account', 7]), 'lockTimeout', message)
      expect(ctx.now() - startedAt).toBe(4_000)
      await expectFailure(tx.commit(), 'transactionFaulted', message)
    })
    expect(await lab.get('other')).toBeUndefined()
  }))

test('transact tries again after a lock timeout, but not for ever', () =>
  inLab(async (lab) => {
    const { gate } = await holding(lab, 'k')
    await expect(lab.get('k')).rejects.toMatchObject({ code: 'lockTimeout', retriesExhausted: true })
    const read = lab.get('k')
    await lab.cluster.sleep(5_000)
    gate.open()
    expect(await read).toBe('held')
  }))

test('a signal ends a wait, and an endless or senseless timeout is refused', () =>
  inCall(async (ctx, { items }) => {
    const [holder, waiter] = begin(ctx, 2)
    await take(items, holder, 'exclusive')
    for (const timeoutMs of [Infinity, NaN, -1, '5'])
      await expectFailure(items.get(waiter, 'k', { timeoutMs }), 'invalidArgument', 'timeoutMs')
    await expectFailure(items.get(waiter, 'k', { lock: 'exclusive' }), 'invalidArgument', "'shared' or 'update'")
    await expect(items.get(waiter, 'k', { signal: AbortSignal.timeout(50) })).rejects.toThrow('timed out')
  }))

test('a cycle across collections is broken at once: the youngest gives way, and is told the whole cycle', () =>
  inCall(async (ctx, { items, queue }) => {
    const [a, b, c] = begin(ctx, 3)
    await Promise.all([items.set(a, 'x', 1), items.set(b, 'y', 1), queue.enqueue(c, 1)])
    const waits = [items.get(c, 'x'), queue.enqueue(b, 2), items.get(a, 'y')].map(watch)
    await ctx.sleep(1)
    expect(waits.map(({ state }) => state)).toEqual(['failed', 'done', 'waiting'])
    expect(waits[0].error).toMatchObject({ code: 'deadlock', isTransient: true })
    for (const lock of ['"x" in "items"', '"y" in "items"', 'the tail in "queue"'])
      expect(waits[0].error.message).toContain(lock)
  }))

test('a cycle is found when it runs through a place in a queue', () =>
  inCall(async (ctx, { items }) => {
    const [reader, writer, late] = begin(ctx, 3)
    await Promise.all([items.get(reader, 'x'), items.set(late, 'y', 1)])
    const waits = [items.set(writer, 'x', 1), items.get(late, 'x'), items.get(reader, 'y')].map(watch)
    await ctx.sleep(1)
    expect(waits.map(({ state, error }) => error?.code ?? state)).toEqual(['waiting', 'deadlock', 'done'])
  }))

test('a hundred transactions that read and then write one key all commit', () =>
  inLab(async (lab) => {
    const increment = (tx, { items }) => items.get(tx, 'n').then((count = 0) => items.set(tx, 'n', count + 1))
    await lab.call((ctx, collections) =>
      Promise.all(range(100).map(() => ctx.state.transact((tx) => increment(tx, collections)))),
    )
    expect(await lab.get('n')).toBe(100)
    const advice = await lab.cluster.until(() => reportOn(lab.cluster, 'Frequent deadlocks'))
    expect(advice).toMatch(/Store.run keep deadlocking.*lock: 'update'/)
  }))

test('a transaction that waits for the one around it is told so', () =>
  inCall(async (ctx, { items }) => {
    const nested = ctx.state.transact(async (outer) => {
      await items.set(outer, 'k', 1)
      await ctx.state.transact((inner) => items.get(inner, 'k'))
    })
    await expectFailure(nested, 'lockTimeout', 'inside another')
  }))

test('a queue admits one enqueuer and one dequeuer, and seeing it empty keeps it so', () =>
  inCall(async (ctx, { queue }) => {
    const [peeker, producer, rival, consumer, other] = begin(ctx, 5)
    const states = async (...requests) => ctx.sleep(20).then(() => requests.map(({ state }) => state))
    expect(await queue.peek(peeker)).toBeUndefined()
    const [first, second] = [queue.enqueue(producer, 1), queue.enqueue(rival, 2)].map(watch)
    expect(await states(first, second)).toEqual(['waiting', 'waiting'])
    peeker.abort()
    expect(await states(first, second)).toEqual(['done', 'waiting'])
    await producer.commit()
    expect(await queue.dequeue(consumer)).toBe(1)
    const next = watch(queue.peek(other))
    expect(await states(second, next)).toEqual(['done', 'waiting'])
    consumer.abort()
    await next.ended
    expect(next.value).toBe(1)
  }))

test("a concurrent queue's dequeue waits for an item, and each item goes to one worker", () =>
  inCall(async (ctx, { pool }) => {
    const startedAt = ctx.now()
    const workers = range(3).map(() => ctx.state.transact((tx) => pool.dequeue(tx)))
    await ctx.sleep(1_000)
    await ctx.state.transact((tx) => Promise.all([pool.enqueue(tx, 'a'), pool.enqueue(tx, 'b')]))
    expect(await Promise.all(workers)).toEqual(['a', 'b', undefined])
    expect((ctx.now() - startedAt) / 1_000).toBeCloseTo(4, 1)
  }))

test('clear waits for the transactions that use the collection', () =>
  inLab(async (lab) => {
    const { gate } = await holding(lab, 'k')
    const clearing = watch(lab.call((_ctx, { items }) => items.clear()))
    await lab.cluster.sleep(1_000)
    expect(clearing.state).toBe('waiting')
    gate.open()
    await clearing.ended
    expect([clearing.state, await lab.entries()]).toEqual(['done', []])
  }))

test('the lock view names waiter, holder, key and mode, and an operator can abort the holder', () =>
  inLab(async (lab) => {
    const { api } = lab.cluster
    expect(await api.locks({})).toEqual([])
    const { gate, call } = await holding(lab, 'k')
    const read = lab.get('k')
    const view = await lab.cluster.until(async () => (await api.locks({ app: 'lab' })).find((v) => v.waits.length))
    const [holder, waiter] = view.transactions
    expect(view).toMatchObject({
      partition: PARTITION,
      transactions: [
        { origin: 'Store.run', locksHeld: 1 },
        { origin: 'Store.run', locksHeld: 0 },
      ],
      waits: [
        { waiter: waiter.id, key: '"k"', mode: 'shared', blockers: [{ transaction: holder.id, mode: 'exclusive' }] },
      ],
      hotKeys: [{ collection: 'items', key: '"k"', waits: 1 }],
    })
    await api.abortTransaction({ partition: PARTITION, transaction: holder.id })
    expect(await read).toBeUndefined()
    gate.open()
    await call.ended
    expect(call.error).toMatchObject({ code: 'transactionFaulted', message: expect.stringContaining('An operator') })
    await expectFailure(api.abortTransaction({ partition: PARTITION, transaction: holder.id }), 'notFound')
  }))

test('a deadlock shows in the lock view, the events and the metrics', () =>
  inLab(async ({ cluster, call }) => {
    const lockBoth = (...keys) =>
      call((ctx, { items }) =>
        ctx.state.transact(async (tx) => {
          for (const key of keys) await items.set(tx, key, 1).then(() => ctx.sleep(50))
        }),
      )
    await Promise.all([lockBoth('a', 'b'), lockBoth('b', 'a')])
    const [{ deadlocks }] = await cluster.api.locks({ partition: PARTITION })
    expect(deadlocks.map(({ cycle }) => cycle.map(({ key }) => key).sort())).toEqual([['"a"', '"b"']])
    await cluster.sleep(3_000)
    expect(cluster.events.filter(({ type }) => type === 'deadlock')).toHaveLength(1)
    const samples = cluster.frames.flatMap(({ services }) => services)
    expect(samples.reduce((sum, sample) => sum + sample.deadlocks, 0)).toBe(1)
    expect(samples.some(({ lockWaits }) => lockWaits > 0)).toBe(true)
  }))
