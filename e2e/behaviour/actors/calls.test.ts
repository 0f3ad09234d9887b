import { defineActor, defineApp, defineStatefulService, defineStatelessService } from 'ripstop'
import { simulate } from 'ripstop/testing'
import { expect, test } from 'vitest'
import {
  add,
  backUp,
  Cell,
  expectFailure,
  failOver,
  Gate,
  killBeforeReply,
  nested,
  onStage,
  PARTITION,
} from './stage.js'
import { range, restore, watch } from './stage.js'

/** With two partitions, these live in the first and the second. */
const [HERE, THERE] = [-1n, 1n]

test('actors and services call each other through proxies, and values keep their types', async () => {
  const Echo = defineStatelessService({ name: 'Echo', methods: { echo: (_ctx, ...args) => args } })
  const Shards = defineStatefulService({
    name: 'Shards',
    partitions: { scheme: 'named', names: ['east', 'west'] },
    methods: { echo: async (ctx, ...args) => [ctx.partition.name, ...(await ctx.service(Echo).echo(...args))] },
  })
  const Front = defineActor({
    name: 'Front',
    partitions: 1,
    methods: {
      ask: (ctx, value) =>
        Promise.all([ctx.service(Shards, 'west'), ...ctx.partitions(Shards)].map((shard) => shard.echo(value))),
      askNobody: (ctx) => ctx.actor(undefined, 'a'),
    },
  })
  const app = defineApp({ name: 'lab', version: '1', actors: [Front], services: [Echo, Shards] })
  await simulate({ app, nodes: 3 }, async (cluster) => {
    const value = new Map([[1n, [new Date(5), undefined, new Uint8Array([1])]]])
    expect(await cluster.actor(Front, 'a').ask(value)).toEqual(['west', 'east', 'west'].map((name) => [name, value]))
    await expectFailure(cluster.actor(Front, 'a').askNobody(), 'invalidArgument', 'needs the definition')
  })
})

test('only what is under methods can be called', () =>
  onStage(
    async ({ cluster, count }) => {
      for (const name of ['onActivate', 'constructor', '__proto__', 'hasOwnProperty', '\0delete', 'Add'])
        await expectFailure(cluster.actor('Cell', 'a')[name](), 'notFound', 'method')
      expect(await count('a')).toBe(0)
    },
    { actor: { onActivate() {} } },
  ))

test('whatever is thrown becomes an error, and the next call works', () =>
  onStage(async ({ turn, count }) => {
    const circular = { self: {} }
    circular.self = circular
    for (const [thrown, message] of [
      ['text', 'text'],
      [undefined, 'undefined'],
      [{ a: 1 }, '{"a":1}'],
      [circular, 'cannot be described'],
    ])
      await expect(turn('a', () => Promise.reject(thrown))).rejects.toThrow(message)
    expect(await count('a')).toBe(0)
  }))

test('an error at the end of a chain runs once, arrives whole, and trips no breaker on its way', () =>
  onStage(
    async ({ turn }) => {
      let runs = 0
      const refuse = () => {
        runs++
        throw Object.assign(new RangeError('Too many', { cause: new Error('Over 5') }), { code: 'quantity' })
      }
      const viaPolicy = (id, work) => (ctx) => ctx.policy('inner').execute(() => nested(ctx, id, work))
      for (const round of [1, 2, 3]) {
        const expected = { name: 'RangeError', message: 'Too many', code: 'quantity', cause: { message: 'Over 5' } }
        await expect(turn('a', viaPolicy('b', viaPolicy('c', refuse)))).rejects.toMatchObject(expected)
        expect(runs).toBe(round)
      }
    },
    {
      policies: {
        inner: {
          retry: { strategy: 'exponential', maxAttempts: 3 },
          breaker: { failures: 1, windowMs: 60_000, probeAfterMs: 60_000 },
        },
      },
    },
  ))

test('an increment applies once when it is slow, and when its reply is lost in a failover', () =>
  onStage(async ({ cluster, turn, count }) => {
    expect(await turn('a', (ctx) => ctx.sleep(10_000).then(() => add(ctx)))).toBe(1)
    expect(await killBeforeReply(cluster, PARTITION, () => cluster.actor(Cell, 'a').add(1))).toBe(2)
    expect(await count('a')).toBe(2)
  }))

test('an idempotency key belongs to one actor, and repeats its first result', () =>
  onStage(async ({ cluster }) => {
    const keyed = (id) => cluster.actor(Cell, id, { idempotencyKey: 'k' })
    expect(await Promise.all([keyed('a').add(1), keyed('a').add(1), keyed('b').add(5)])).toEqual([1, 1, 5])
    await failOver(cluster, PARTITION)
    expect(await keyed('a').add(1)).toBe(1)
    await expectFailure(keyed('a').count(), 'idempotencyMismatch')
  }))

/** Runs a turn whose first run makes its calls and then dies with its node. */
function runTwice({ cluster, turn }, makeCalls) {
  const gate = new Gate()
  const work = async (ctx) => {
    const result = await makeCalls(ctx, gate.arrivals)
    if (gate.arrivals === 0) await gate.pass()
    return [result, add(ctx)]
  }
  return killBeforeReply(
    cluster,
    PARTITION,
    () => turn(HERE, work),
    () => gate.arrivals,
  )
}

test('the calls of a turn that is run again do not apply twice', () =>
  onStage(
    async (stage) => {
      const makeCalls = async (ctx) => [await ctx.actor(Cell, THERE).add(1), await ctx.actor(Cell, THERE).add(1)]
      expect(await runTwice(stage, makeCalls)).toEqual([[1, 2], 1])
      expect(await stage.count(THERE)).toBe(2)
    },
    { actor: { partitions: 2 } },
  ))

test('a rerun that passes other arguments fails, and applies nothing more', () =>
  onStage(
    async (stage) => {
      await expectFailure(
        runTwice(stage, (ctx, run) => ctx.actor(Cell, THERE).add(1 + run)),
        'replayDiverged',
      )
      expect(await stage.count(THERE)).toBe(1)
    },
    { actor: { partitions: 2 } },
  ))

test('a turn that waits while the primary moves away and back is cancelled, and cannot write', () =>
  onStage(async ({ cluster, turn, count }) => {
    const gate = new Gate()
    let late
    const call = turn('a', async (ctx) => {
      if (gate.arrivals > 0) return add(ctx)
      await gate.pass()
      late = [ctx.signal.aborted, watch(ctx.actor(Cell, 'b').add(1)), watch(Promise.resolve().then(() => add(ctx)))]
    })
    await cluster.until(() => gate.arrivals)
    const home = await cluster.primaryOf(PARTITION)
    await cluster.wait(cluster.api.movePrimary({ partition: PARTITION }))
    await cluster.wait(cluster.api.movePrimary({ partition: PARTITION, to: home }))
    gate.open()
    expect([await call, await count('a'), await count('b')]).toEqual([1, 1, 0])
    expect(late).toMatchObject([true, { error: { code: 'notPrimary' } }, { error: { code: 'notPrimary' } }])
  }))

test('a write that never commits is forgotten, along with every turn that saw it', () =>
  onStage(async ({ cluster, turn, count }) => {
    await count('a')
    const node = await cluster.primaryOf(PARTITION)
    const undo = cluster.faults.cut(node, [...cluster.nodes, 'manager'])
    const write = turn('a', (ctx) => add(ctx, ctx.node === node ? 100 : 1))
    await cluster.sleep(20)
    expect([0, 1]).toContain(await count('a'))
    undo()
    expect([await write, await count('a')]).toEqual([1, 1])
  }))

test('events arrive in order after their commit, and again after a failover', () =>
  onStage(async ({ cluster, turn }) => {
    const [events, others] = [await cluster.eventsOf(Cell, 'a'), await cluster.eventsOf(Cell, 'b')]
    const announce = (payloads) => turn('a', (ctx) => payloads.forEach((payload) => ctx.emit('news', payload)))
    await announce(range(20))
    await failOver(cluster, PARTITION)
    await announce([5n])
    await cluster.sleep(100)
    expect([events, others]).toEqual([[...range(20), 5n].map((payload) => ({ event: 'news', payload })), []])
  }))

test('a secret reaches the code, and no error, log, health report, view or backup', async () => {
  const secret = 'hunter2 "s3cr3t"'
  const leak = (ctx) => {
    const key = ctx.secret('API_KEY')
    ctx.log.info(`Using ${key}`, { key })
    ctx.health.report({ property: `Key ${key}`, state: 'warning', description: key })
    throw new Error(`Refused: ${encodeURIComponent(key)}`, { cause: new Error(key) })
  }
  await onStage(
    async ({ cluster, turn, view }) => {
      const { api } = cluster
      await view('a')
      await expectFailure(
        turn('a', (ctx) => ctx.secret('OTHER')),
        'notFound',
        '--secret',
      )
      const error = await turn('a', leak, { idempotencyKey: 'k' }).catch((thrown) => thrown)
      expect(error.message).toBe('Refused: [secret API_KEY]')
      await turn('a', (ctx) => ctx.reminders.set('r', { dueMs: 0 }))
      await cluster.until(async () => (await api.deadLetters({})).items.length)
      await cluster.sleep(1_000)
      const backup = await backUp(cluster, 'lab')
      const queries = [api.status(), api.health({}), api.deadLetters({}), api.policies({}), view('a')]
      const shown = [
        error.stack,
        error.cause.message,
        cluster.logs,
        cluster.events,
        backup.manifest,
        await Promise.all(queries),
      ]
      expect(JSON.stringify(shown) + Buffer.concat(backup.chunks.flat()).toString()).not.toContain('s3cr3t')
      await expect(restore(cluster, backup, { app: 'copy' })).rejects.toThrow('API_KEY')
    },
    { secrets: { API_KEY: secret }, actor: { onReminder: leak } },
  )
})

test('the inspector blanks out a secret that the app has stored', () =>
  onStage(
    async ({ cluster, turn, view }) => {
      await turn('a', (ctx) => {
        const key = ctx.secret('API_KEY')
        ctx.state.set('login', { padding: 'x'.repeat(1_990) + key, [key]: 1 })
        ctx.reminders.set('r', { dueMs: 60_000, payload: key })
      })
      const actors = { partition: PARTITION, collection: 'actors' }
      const shown = JSON.stringify([
        await view('a'),
        await cluster.api.entries(actors),
        await cluster.api.exportEntries(actors),
      ])
      expect([shown.includes('s3c'), shown.includes('[secret API_KEY]')]).toEqual([false, true])
    },
    { secrets: { API_KEY: 's3cr3t-s3cr3t' }, actor: { onReminder() {} } },
  ))
