import { defineApp, defineStatefulService } from 'ripstop'
import { simulate } from 'ripstop/testing'
import { expect, test } from 'vitest'
import { expectFailure, failOver, Gate, inLab, killBeforeReply, PARTITION, range, restartAll } from './lab.js'
import { script, watch } from './lab.js'

const increment = (items, key) => (tx) => items.addOrUpdate(tx, key, 1, (_key, count) => count + 1)

/** Never ends on its first run, which the test cuts short with a failover. */
function stallOnce() {
  const gate = new Gate()
  return Object.assign(() => (gate.arrivals === 0 ? gate.pass() : undefined), { isReached: () => gate.arrivals > 0 })
}

const Counter = defineStatefulService({
  name: 'Counter',
  methods: {
    async add(ctx, by, sleepMs = 0) {
      const items = await ctx.state.dictionary('items')
      await ctx.sleep(sleepMs)
      return ctx.state.transact((tx) => items.addOrUpdate(tx, 'n', by, (_key, count) => count + by))
    },
    async addThenThrow(ctx, isTransient) {
      await Counter.methods.add(ctx, 1)
      throw Object.assign(new Error(`Failed at ${ctx.now()}`), { isTransient })
    },
  },
})
const counterApp = defineApp({ name: 'lab', version: '1', services: [Counter] })
const withCounter = (run, options) =>
  simulate({ app: counterApp, nodes: 3, ...options }, (cluster) =>
    run(cluster, (idempotencyKey) => cluster.service(Counter, undefined, { idempotencyKey })),
  )

test('a call whose reply is lost in a failover applies once, and gives its first result', () =>
  withCounter(async (cluster, counter) => {
    expect(await killBeforeReply(cluster, 'lab/Counter/0', () => counter().add(5))).toBe(5)
    expect(await counter().add(0)).toBe(5)
  }))

test('a slow call that is sent again and again runs once', () =>
  withCounter(async (_cluster, counter) => {
    expect([await counter().add(1, 10_000), await counter().add(0)]).toEqual([1, 1])
  }))

test('a rerun skips the transactions that committed, and gets their results, even those of reads', () =>
  inLab(async (lab) => {
    const stall = stallOnce()
    const [ran, requestIds] = [[], []]
    const call = () =>
      lab.call(async (ctx, { items }) => {
        const step = (name, work) => ctx.state.transact((tx) => ran.push(name) && work(tx))
        requestIds.push(ctx.requestId)
        const before = await step('read', (tx) => items.get(tx, 'a'))
        const refusal = await step('refuse', () => Promise.reject(new RangeError('No'))).catch(({ name }) => name)
        const first = await step('first', increment(items, 'a'))
        await stall()
        return [before, refusal, first, await step('second', increment(items, 'a'))]
      })
    expect(await killBeforeReply(lab.cluster, PARTITION, call, stall.isReached)).toEqual([
      undefined,
      'RangeError',
      1,
      2,
    ])
    expect(ran).toEqual(['read', 'refuse', 'first', 'second'])
    expect(requestIds).toEqual([requestIds[0], requestIds[0]])
  }))

const WAITS = {
  sleeps: (ctx, delayMs) => ctx.sleep(delayMs),
  calls: (ctx, delayMs) => ctx.service({ kind: 'stateful', name: 'Store' }).run(pauses[delayMs]),
  policies: (ctx, delayMs) => ctx.policy('sends').execute(() => new Promise((end) => setTimeout(end, delayMs))),
}
const pauses = { 10: script((ctx) => ctx.sleep(10)), 500: script((ctx) => ctx.sleep(500)) }

test.each(['sleeps', 'policies'])(
  'a rerun whose branches overtake each other in their %s stops, and applies nothing twice',
  (kind) =>
    inLab(async (lab) => {
      let runs = 0
      const call = () =>
        lab.call((ctx, { items }) => {
          const keys = ++runs === 1 ? ['a', 'b'] : ['b', 'a']
          const branch = (key) =>
            WAITS[kind](ctx, key === keys[0] ? 10 : 500).then(() => ctx.state.transact(increment(items, key)))
          return Promise.all([branch('a'), branch('b')])
        })
      await expectFailure(
        killBeforeReply(lab.cluster, PARTITION, call, () => runs),
        'outcomeUnknown',
        'in another order',
      )
      expect(await lab.entries()).toEqual([['a', 1]])
    }),
)

test('a rerun does not take the result of a nested transaction for that of the next one', () =>
  inLab(async (lab) => {
    const stall = stallOnce()
    const call = () =>
      lab.call(async (ctx, { items }) => {
        await ctx.state.transact((tx) =>
          increment(items, 'outer')(tx).then(() => ctx.state.transact(increment(items, 'inner'))),
        )
        await stall()
        await ctx.state.transact(increment(items, 'next'))
      })
    await expectFailure(
      killBeforeReply(lab.cluster, PARTITION, call, stall.isReached),
      'outcomeUnknown',
      'in another order',
    )
  }))

test('transactions that start together, or after calls that ran together, are resumed', () =>
  inLab(async (lab) => {
    const stall = stallOnce()
    const call = () =>
      lab.call(async (ctx) => {
        const add = async (key) => ctx.state.transact(increment(await ctx.state.dictionary('items'), key))
        const together = await Promise.all(['a', 'b', 'a'].map(add))
        await Promise.all([WAITS.calls(ctx, 500), WAITS.calls(ctx, 10)])
        const after = await add('a')
        await stall()
        return [together, after, await add('b')]
      })
    expect(await killBeforeReply(lab.cluster, PARTITION, call, stall.isReached)).toEqual([[1, 1, 2], 3, 2])
  }))

test('a deposed primary serves its listeners no stale read while they close', async () => {
  const closing = new Gate()
  const contexts = new Map()
  const listeners = (ctx) => {
    contexts.set(ctx.node, ctx)
    return [{ name: 'web', create: () => ({ open: () => 'here', close: () => closing.pass() }) }]
  }
  await inLab(
    async (lab) => {
      await lab.put('k', 'old')
      const node = await lab.cluster.primaryOf(PARTITION)
      const ctx = contexts.get(node)
      const items = await ctx.state.dictionary('items')
      lab.cluster.faults.isolate(node)
      await lab.put('k', 'new')
      await lab.cluster.until(() => closing.arrivals)
      await expectFailure(
        ctx.state.transact((tx) => items.get(tx, 'k')),
        'notPrimary',
      )
    },
    { service: { listeners } },
  )
})

test.each([
  ['begin()', (ctx, items, tx = ctx.state.begin()) => increment(items, 'a')(tx).then(() => tx.commit())],
  ['clear()', (ctx, items) => items.clear().then(() => ctx.state.transact(increment(items, 'a')))],
])('a call that committed part of its work with %s is not run again', (_name, commitSome) =>
  inLab(async (lab) => {
    const stall = stallOnce()
    const call = () => lab.call((ctx, { items }) => commitSome(ctx, items).then(stall))
    const outcome = killBeforeReply(lab.cluster, PARTITION, call, stall.isReached)
    await expectFailure(outcome, 'outcomeUnknown', 'it used begin() or clear()')
    expect(await lab.get('a')).toBe(1)
  }),
)

test('a call that used begin() and ran to its end gives its result after a failover', () =>
  inLab(async (lab) => {
    const work = async (ctx, { items }) => {
      const tx = ctx.state.begin()
      const count = await increment(items, 'a')(tx)
      return tx.commit().then(() => count)
    }
    expect(await killBeforeReply(lab.cluster, PARTITION, () => lab.call(work))).toBe(1)
    expect(await lab.get('a')).toBe(1)
  }))

test('a partly committed call is not resumed by another version of the code', async () => {
  const stall = stallOnce()
  const methods = { ...Counter.methods, twice: (ctx) => Counter.methods.add(ctx, 1).then(stall) }
  const appAt = (version) =>
    defineApp({ name: 'lab', version, services: [defineStatefulService({ name: 'Counter', methods })] })
  await simulate({ app: appAt('1'), nodes: 3, settings: { callTimeoutMs: 120_000 } }, async (cluster) => {
    const twice = (timeoutMs) => cluster.service('Counter', undefined, { idempotencyKey: 'k', timeoutMs }).twice()
    await expectFailure(twice(1_000), 'outcomeUnknown')
    await cluster.deploy(appAt('2'))
    await expectFailure(twice(), 'outcomeUnknown', 'the code has changed')
    expect(await cluster.service('Counter').add(0)).toBe(1)
  })
})

test('an idempotency key gives the first result through failovers and restarts, for a day', () =>
  withCounter(
    async (cluster, counter) => {
      expect(await Promise.all([counter('k').add(1, 100), counter('k').add(1, 100)])).toEqual([1, 1])
      await failOver(cluster, 'lab/Counter/0')
      await restartAll(cluster, 23 * 3_600_000)
      expect(await counter('k').add(1, 100)).toBe(1)
      await expectFailure(counter('k').add(2, 100), 'idempotencyMismatch')
      await restartAll(cluster, 2 * 3_600_000)
      await cluster.sleep(5_000)
      expect(await counter('k').add(1, 100)).toBe(2)
    },
    { timeoutMs: 26 * 3_600_000 },
  ))

test('a key repeats a final error as it was, and resumes a call whose error was transient', () =>
  withCounter(async (cluster, counter) => {
    const twice = async (key, isTransient) => {
      const attempt = () =>
        counter(key)
          .addThenThrow(isTransient)
          .catch(({ message }) => message)
      return new Set([await attempt(), await cluster.sleep(10).then(attempt)]).size
    }
    expect([await twice('final', false), await twice('transient', true)]).toEqual([1, 2])
    expect(await counter().add(0)).toBe(2)
  }))

test('at the cap on receipts new keys are refused, while old keys and plain calls go on', () =>
  withCounter(
    async (_cluster, counter) => {
      const outcomes = []
      for (const key of range(40))
        outcomes.push(
          await counter(`key ${key}`)
            .add(1)
            .catch((error) => error),
        )
      expect(outcomes.at(-1)).toMatchObject({
        code: 'overloaded',
        message: expect.stringContaining('maxReceiptBytes (1000)'),
      })
      expect(await counter('key 0').add(1)).toBe(1)
      expect(await counter().add(0)).toBe(outcomes.filter(Number.isInteger).length)
    },
    { settings: { maxReceiptBytes: 1_000 } },
  ))

test('the receipts of plain calls do not pile up', () =>
  withCounter(async (cluster, counter) => {
    const rows = async () => (await cluster.api.compareReplicas({ partition: 'lab/Counter/0' })).replicas[0].rows
    for (const _round of range(20)) await Promise.all(range(20).map(() => counter().add(1)))
    expect(await rows()).toBeLessThan(120)
    await cluster.until(async () => (await rows()) === 1, { timeoutMs: 60_000 })
  }))

test('a method that waits while the primary moves away and back is cancelled, and cannot write', () =>
  inLab(async (lab) => {
    const { cluster } = lab
    const gate = new Gate()
    let late
    const call = lab.call(async (ctx, { items }) => {
      if (gate.arrivals > 0) return 'rerun'
      await gate.pass()
      late = { signal: ctx.signal, write: watch(ctx.state.transact((tx) => items.set(tx, 'late', 1))) }
    })
    await cluster.until(() => gate.arrivals)
    const home = await cluster.primaryOf(PARTITION)
    await cluster.wait(cluster.api.movePrimary({ partition: PARTITION }))
    await cluster.wait(cluster.api.movePrimary({ partition: PARTITION, to: home }))
    gate.open()
    expect([await call, await lab.get('late')]).toEqual(['rerun', undefined])
    expect([late.signal.aborted, late.write.error.code]).toEqual([true, 'notPrimary'])
  }))

test.each([
  ['the primary moves', ({ api }) => api.movePrimary({ partition: PARTITION })],
  ['the app is removed', ({ api }) => api.removeApp({ app: 'lab' })],
])('when %s under ten commit loops, every commit settles', async (_when, disturb) => {
  const loops = []
  let commits = 0
  const loop = async (ctx) => {
    const items = await ctx.state.dictionary('items')
    for (;;) await ctx.state.transact(increment(items, 'n')).then(() => commits++)
  }
  const run = (ctx) => void (loops.length === 0 && loops.push(...range(10).map(() => watch(loop(ctx)))))
  await inLab(
    async (lab) => {
      await lab.cluster.until(() => commits > 20)
      await lab.cluster.wait(disturb(lab.cluster))
      await Promise.all(loops.map(({ ended }) => ended))
      for (const { error } of loops) expect(['notPrimary', 'objectClosed', 'outcomeUnknown']).toContain(error.code)
      if ((await lab.cluster.api.status()).apps.length > 0) expect(await lab.get('n')).toBe(commits)
    },
    { service: { run } },
  )
})
