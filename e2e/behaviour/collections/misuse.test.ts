import { expect, test } from 'vitest'
import { collect, expectFailure, expectReplicasToAgree, Gate, inCall, inLab, open, PARTITION } from './lab.js'
import { range, reportOn, script, watch } from './lab.js'

const MIB = 2 ** 20
const adviceOn = (lab, property) => lab.cluster.until(() => reportOn(lab.cluster, property), { timeoutMs: 60_000 })

test('a transaction is atomic across collections', () =>
  inCall(async (ctx, { items, queue, pool }) => {
    const fill = (tx) => Promise.all([items.set(tx, 'k', 1), queue.enqueue(tx, 1), pool.enqueue(tx, 1)])
    const counts = () => ctx.state.transact((tx) => Promise.all([items.count(tx), queue.count(tx), pool.count()]))
    await expect(ctx.state.transact((tx) => fill(tx).then(() => Promise.reject(new Error('No'))))).rejects.toThrow('No')
    const disposed = ctx.state.begin()
    await fill(disposed)
    await disposed[Symbol.asyncDispose]()
    expect(await counts()).toEqual([0, 0, 0])
    await ctx.state.transact(fill)
    expect(await counts()).toEqual([1, 1, 1])
  }))

test('a transaction that has ended is unusable, and so is its scan', () =>
  inCall(async (ctx, { items, queue, pool }) => {
    const tx = ctx.state.begin()
    await Promise.all([items.set(tx, 'a', 1), items.set(tx, 'b', 1)])
    const scan = items.entries(tx)[Symbol.asyncIterator]()
    await scan.next()
    await tx.commit()
    const uses = [items.get(tx, 'a'), items.count(tx), queue.enqueue(tx, 1), pool.dequeue(tx), scan.next(), tx.commit()]
    await Promise.all(uses.map((use) => expectFailure(use, 'invalidOperation', 'is committed')))
    await expectFailure(items.get('a'), 'invalidArgument', 'must be a transaction')
  }))

test('operations started together run in order, and a commit waits for them and cannot be called off', () =>
  inCall(async (ctx, { items }) => {
    const [holder, tx] = [ctx.state.begin(), ctx.state.begin()]
    await items.set(holder, 'a', 0)
    const results = Promise.all([items.set(tx, 'a', 1), items.set(tx, 'b', 2), items.get(tx, 'a'), tx.commit()])
    await holder.commit()
    expect((await results)[2]).toBe(1)
    const last = ctx.state.begin()
    await items.set(last, 'c', 3)
    const committing = last.commit()
    last.abort()
    await committing
    expect(await ctx.state.transact((read) => items.count(read))).toBe(3)
  }))

test('a transaction that a call forgets is aborted when the call ends', () =>
  inLab(async (lab) => {
    await lab.call((ctx, { items }) => items.set(ctx.state.begin(), 'k', 1))
    expect(await lab.transact((tx, { items }) => items.get(tx, 'k', { timeoutMs: 0 }))).toBeUndefined()
  }))

test('a collection can be opened inside a transaction, and only as its own kind', () =>
  inCall(async (ctx) => {
    await ctx.state.transact(async (tx) => (await ctx.state.dictionary('new')).set(tx, 'k', 1))
    await expectFailure(ctx.state.queue('new'), 'invalidOperation', '"new" is a dictionary, not a queue')
    for (const name of ['', 'x'.repeat(257), '\ud800', '\uFEFFname', 0, undefined]) {
      await expectFailure(ctx.state.dictionary(name), 'invalidArgument', "A collection's name")
      await expectFailure(ctx.state.remove(name), 'invalidArgument', "A collection's name")
    }
  }))

test('a handle that outlives its collection cannot mix two kinds under one name', () =>
  inCall(async (ctx, { items, queue }) => {
    await ctx.state.remove('items')
    await ctx.state.transact((tx) => items.set(tx, 'k', 1))
    await expectFailure(ctx.state.queue('items'), 'invalidOperation', 'is a dictionary')
    await ctx.state.remove('queue')
    const successor = await ctx.state.dictionary('queue')
    await ctx.state.transact((tx) => successor.set(tx, 'k', 1))
    for (const use of [(tx) => queue.enqueue(tx, 1), (tx) => queue.peek(tx), (tx) => collect(queue.values(tx))])
      await expectFailure(ctx.state.transact(use), 'invalidOperation', 'is a dictionary')
  }))

test('editing a value after it was written or read changes nothing, on any replica', () =>
  inLab(async (lab) => {
    const make = () => ({ list: [1], map: new Map([['k', 1]]), date: new Date(0), bytes: new Uint8Array([1]) })
    await lab.transact(async (tx, { items }) => {
      const written = make()
      const writing = items.set(tx, 'k', written)
      written.list.push(2)
      written.map.clear()
      written.date.setTime(5)
      written.bytes.fill(9)
      await writing
      const read = await items.get(tx, 'k')
      for (const edit of [() => read.list.push(2), () => read.map.clear(), () => read.date.setTime(5)])
        expect(edit).toThrow(TypeError)
      read.bytes.fill(9)
    })
    expect(await lab.get('k')).toEqual(make())
    await expectReplicasToAgree(lab.cluster, PARTITION)
  }))

test('keys, values and transactions are taken up to their limits, and refused by name beyond them', () =>
  inCall(async (ctx, { items, queue }) => {
    const tx = ctx.state.begin()
    const nested = (depth) => (depth === 0 ? 1 : [nested(depth - 1)])
    const largest = 'x'.repeat(4 * MIB - 2)
    await Promise.all([items.set(tx, 'é'.repeat(2_048), nested(100)), items.set(tx, 0, largest)])
    await expectFailure(items.set(tx, 'é'.repeat(2_049), 1), 'tooLarge', 'maxKeyBytes (4096)')
    await expectFailure(items.set(tx, 1, `${largest}x`), 'tooLarge', 'maxValueBytes (4194304)')
    await expectFailure(queue.enqueue(tx, 'é'.repeat(2 * MIB)), 'tooLarge', 'maxValueBytes (4194304)')
    await expectFailure(items.set(tx, 1, nested(101)), 'invalidValue', 'maxNesting (100)')
    await expectFailure(
      items.set(tx, 1, { at: new URL('a:b') }),
      'invalidValue',
      'items: value.at is an instance of URL',
    )
    await expectFailure(items.set(tx, 0.5, 1), 'invalidValue', 'safe integer')
    for (const key of [0, 0, 1, 2, 3, 4, 5, 6]) await items.set(tx, key, largest)
    await expectFailure(items.set(tx, 7, largest), 'tooLarge', 'maxTransactionBytes (33554432)')
  }))

test('an item whose dequeue is refused stays in the concurrent queue', () =>
  inCall(
    async (ctx, { items, pool }) => {
      await ctx.state.transact((tx) => pool.enqueue(tx, 'job'))
      await ctx.state.transact(async (tx) => {
        await items.set(tx, 'k', 'x'.repeat(90))
        await expectFailure(pool.dequeue(tx), 'tooLarge')
      })
      expect(await pool.count()).toBe(1)
    },
    { settings: { maxTransactionBytes: 100 } },
  ))

test('arguments and results have a limit too', () =>
  inLab(
    async (lab) => {
      const large = 'x'.repeat(2_000)
      const Store = { kind: 'stateful', name: 'Store' }
      await expectFailure(
        lab.call(() => large),
        'tooLarge',
        'maxRequestBytes (1000)',
      )
      await expectFailure(
        lab.call((ctx) => ctx.service(Store).run(large)),
        'tooLarge',
        'maxRequestBytes (1000)',
      )
    },
    { settings: { maxRequestBytes: 1_000 } },
  ))

test.each(['lowMemory', 'fillDisk'])('under %s, growth is refused while reads and deletes go on', (fault) =>
  inLab(async (lab) => {
    const { cluster } = lab
    await Promise.all([lab.put('a', 1), lab.put('b', 2)])
    const undos = cluster.nodes.map((node) => cluster.faults[fault](node))
    let key = 0
    const refusal = await cluster.until(() => lab.put(key++, 'x'.repeat(1_000_000)).catch((error) => error))
    expect(refusal).toMatchObject({ code: 'storageFull', isTransient: true })
    expect(await lab.get('a')).toBe(1)
    expect(await lab.transact((tx, { items }) => items.delete(tx, 'b'))).toBe(2)
    for (const undo of undos) undo()
    await cluster.until(() =>
      lab.put('c', 3).then(
        () => true,
        () => false,
      ),
    )
  }),
)

test('a large value and too many collections each earn a warning that says what to change', () =>
  inLab(async (lab) => {
    await lab.put('k', 'x'.repeat(79_000))
    await lab.cluster.sleep(1_000)
    expect(await reportOn(lab.cluster, 'Large values')).toBeUndefined()
    await lab.put('k', 'x'.repeat(81_000))
    expect(await adviceOn(lab, 'Large values')).toMatch(/items.*largeValueBytes \(80000\).*split it/)
    await lab.call(async (ctx) => {
      for (const index of range(1_000)) await ctx.state.dictionary(`user ${index}`)
    })
    expect(await adviceOn(lab, 'Many collections')).toContain('Use a few large ones')
    await lab.cluster.until(async () => !(await reportOn(lab.cluster, 'Large values')), { timeoutMs: 900_000 })
    expect(await reportOn(lab.cluster, 'Many collections')).toBeDefined()
  }))

test('a transaction that stays open earns a warning, and is aborted in the end', () =>
  inLab(
    async (lab) => {
      const ctx = lab.contexts.get(await lab.cluster.primaryOf(PARTITION))
      const [{ items }, tx] = [await open(ctx), ctx.state.begin()]
      await items.set(tx, 'k', 1)
      expect(await adviceOn(lab, 'Long transactions')).toContain('Do slow work outside transactions')
      await lab.cluster.sleep(11_000)
      expect(await lab.get('k')).toBeUndefined()
      await expectFailure(tx.commit(), 'transactionFaulted', 'maxTransactionAgeMs (40000)')
    },
    { settings: { maxTransactionAgeMs: 40_000 } },
  ))

test('a worker that only waits for an item is no long transaction', () =>
  inLab(
    async (lab) => {
      const ctx = lab.contexts.get(await lab.cluster.primaryOf(PARTITION))
      const { pool } = await open(ctx)
      const job = ctx.state.transact(async (tx) => {
        const item = await pool.dequeue(tx, { timeoutMs: 600_000 })
        return ctx.sleep(1_000).then(() => item)
      })
      await lab.cluster.sleep(45_000)
      await lab.transact((tx, collections) => collections.pool.enqueue(tx, 'job'))
      expect([await job, await reportOn(lab.cluster, 'Long transactions')]).toEqual(['job', undefined])
    },
    { settings: { maxTransactionAgeMs: 40_000 } },
  ))

test('a call that passes its deadline loses its locks and cannot commit', () =>
  inLab(async (lab) => {
    const gate = new Gate()
    const slow = watch(
      lab.transact((tx, { items }) => items.set(tx, 'k', 1).then(() => gate.pass()), { timeoutMs: 1_000 }),
    )
    await slow.ended
    expect(await lab.get('k')).toBeUndefined()
    gate.open()
    expect([slow.error.code, await lab.get('k')]).toEqual(['outcomeUnknown', undefined])
  }))

test('a transaction cannot span partitions', () =>
  inLab(
    async ({ cluster }) => {
      const [first, second] = cluster.partitions('Store')
      let tx
      await first.run(script((ctx) => void (tx = ctx.state.begin())))
      const read = second.run(script(async (ctx) => (await open(ctx)).items.get(tx, 'k')))
      await expectFailure(read, 'invalidOperation', 'cannot span partitions')
    },
    { service: { partitions: { scheme: 'hash', count: 2 } } },
  ))
