import { defineActor, defineApp, defineStatefulService, defineStatelessService } from 'ripstop'
import { simulate } from 'ripstop/testing'
import { expect, test } from 'vitest'
import {
  add,
  Cell,
  expectFailure,
  failOver,
  nested,
  onStage,
  PARTITION,
  range,
  reportOn,
  restartAll,
  script,
} from './stage.js'

/** With two partitions, these live in the first and the second. */
const [HERE, THERE] = [-1n, 1n]
const append = (item) => script(({ state }) => state.set('list', [...(state.get('list') ?? []), item]))
const listOf = (turn, id) => turn(id, ({ state }) => state.get('list') ?? [])

test('sends arrive once and in order, through a bad network and failovers on both sides', () =>
  onStage(
    async ({ cluster, turn }) => {
      cluster.faults.filter('a lossy, uneven network', (_from, _to, { type }) =>
        type.startsWith('log.') || Math.random() > 0.05 ? Math.random() * 10 : 'drop',
      )
      const sending = (async () => {
        for (const item of range(60)) {
          await turn(HERE, (ctx) => ctx.send(Cell, THERE).run(append(item)))
          await cluster.sleep(100)
        }
      })()
      for (const index of [0, 1, 0]) await failOver(cluster, `lab/Cell/${index}`)
      await sending
      await cluster.sleep(15_000)
      await restartAll(cluster)
      await cluster.sleep(5_000)
      expect(await listOf(turn, THERE)).toEqual(range(60))
    },
    { actor: { partitions: 2 } },
  ))

test('a failing send holds up only its own sender, and once it is parked the rest follow', () =>
  onStage(async ({ cluster, turn }) => {
    const { api } = cluster
    await turn('a', (ctx) => {
      ctx.send(Cell, 'target').run(script(() => Promise.reject(new Error('Poison'))))
      ctx.send(Cell, 'target').run(append('behind'))
    })
    await turn('b', (ctx) => ctx.send(Cell, 'target').run(append('other')))
    await cluster.sleep(100)
    expect(await listOf(turn, 'target')).toEqual(['other'])
    await cluster.until(() => reportOn(cluster, 'Dead letters'))
    expect(await listOf(turn, 'target')).toEqual(['other', 'behind'])
    await failOver(cluster, PARTITION)
    const { items } = await api.deadLetters({})
    expect(items).toMatchObject([
      { kind: 'send', name: 'run', attempts: range(6).map(() => ({ error: { message: 'Poison' } })) },
    ])
    expect([cluster.events.some(({ type }) => type === 'deadLetter'), await reportOn(cluster, 'Dead letters')]).toEqual(
      [true, expect.any(String)],
    )
    const drop = () => api.resolveDeadLetter({ partition: PARTITION, id: items[0].id, action: 'drop' })
    await drop()
    await expectFailure(drop(), 'notFound')
    expect((await api.deadLetters({})).items).toEqual([])
  }))

test('the list of dead letters waits out a failover, but not a quorum loss', () =>
  onStage(async ({ cluster, turn }) => {
    const listed = async () => (await cluster.api.deadLetters({})).items.length
    await turn('a', (ctx) => ctx.send(Cell, 'target').run(script(() => Promise.reject(new Error('Poison')))))
    await cluster.until(listed)

    const endElection = cluster.faults.filter('logs are slow', (_from, _to, { type }) =>
      type.startsWith('log.') ? 500 : undefined,
    )
    await cluster.faults.crashNode(await cluster.primaryOf(PARTITION))
    await cluster.sleep(100)
    expect((await cluster.partition(PARTITION)).status).toBe('reconfiguring')
    expect(await listed()).toBe(1)
    endElection()

    await cluster.faults.crashNode(await cluster.primaryOf(PARTITION))
    await cluster.until(async () => (await cluster.partition(PARTITION)).status === 'quorumLoss')
    expect(await listed()).toBe(0)
  }))

test('a retried message repeats only the calls that threw, and may pass those other arguments', () =>
  onStage(async ({ cluster, turn, count }) => {
    let attempts = 0
    const handler = async (ctx) => {
      await ctx.actor(Cell, 'counted').add(1)
      await nested(ctx, 'flaky', (flaky) => (++attempts < 3 ? Promise.reject(new Error('Not yet')) : add(flaky)))
      add(ctx)
    }
    await turn('a', (ctx) => ctx.send(Cell, 'a').run(script(handler)))
    await cluster.sleep(10_000)
    expect(await Promise.all(['counted', 'flaky', 'a'].map(count))).toEqual([1, 1, 1])
  }))

test('an actor that is stuck under a flood of messages holds up no other actor', () =>
  onStage(async ({ cluster, turn, count }) => {
    const stuck = turn('busy', (ctx) => ctx.sleep(20_000))
    await Promise.all(range(400).map((index) => turn(`${index}`, (ctx) => ctx.send(Cell, 'busy').add(1))))
    await turn('a', (ctx) => ctx.send(Cell, 'free').add(1))
    await cluster.sleep(1_000)
    expect(await count('free')).toBe(1)
    await stuck
    await cluster.until(async () => (await count('busy')) === 400)
  }))

test('a transaction sends only if it commits, and a service applies a retried message once', async () => {
  let runs = 0
  const Web = defineStatelessService({ name: 'Web', methods: { ping() {} } })
  const Tally = defineActor({
    name: 'Tally',
    partitions: 1,
    state: { count: 0 },
    methods: { add, report: (ctx) => ctx.send(Ledger).record() },
  })
  const Ledger = defineStatefulService({
    name: 'Ledger',
    methods: {
      post: (ctx, target, method, shouldThrow) =>
        ctx.state.transact((tx) => {
          tx.send({ Tally, Web }[target], 'a')[method](1)
          if (shouldThrow) throw new Error('No')
        }),
      async record(ctx) {
        await ctx.state.transact((tx) => tx.send(Tally, 'a').add(10))
        if (++runs < 3) throw new Error('Not yet')
      },
    },
  })
  const app = defineApp({ name: 'lab', version: '1', actors: [Tally], services: [Ledger, Web] })
  await simulate({ app, nodes: 3 }, async (cluster) => {
    const [ledger, tally] = [cluster.service(Ledger), cluster.actor(Tally, 'a')]
    await expect(ledger.post('Tally', 'add', true)).rejects.toThrow('No')
    await expectFailure(ledger.post('Tally', 'subtract'), 'notFound', 'subtract')
    await expectFailure(ledger.post('Web', 'ping'), 'invalidArgument', 'stateless')
    await Promise.all([ledger.post('Tally', 'add'), tally.report()])
    await cluster.sleep(10_000)
    expect([await tally.add(0), runs]).toEqual([11, 3])
  })
})

test('a volatile sender that starts afresh is still heard', async () => {
  const Tally = defineActor({ name: 'Tally', partitions: 1, state: { count: 0 }, methods: { add } })
  const Sender = defineActor({
    name: 'Sender',
    partitions: 1,
    persistence: 'volatile',
    methods: { send: (ctx) => ctx.send(Tally, 'a').add(1) },
  })
  await simulate(
    { app: defineApp({ name: 'lab', version: '1', actors: [Tally, Sender] }), nodes: 3 },
    async (cluster) => {
      for (const round of [1, 2]) {
        await cluster.actor(Sender, 'a').send()
        await cluster.sleep(1_000)
        expect(await cluster.actor(Tally, 'a').add(0)).toBe(round)
        await restartAll(cluster)
      }
    },
  )
})
