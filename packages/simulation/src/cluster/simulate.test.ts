import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { defineActor, defineApp, defineStatefulService } from '@ripstop/sdk'
import { expect, onTestFinished, test } from 'vitest'
import { simulate } from '../index.js'

const Counter = defineActor({
  name: 'Counter',
  state: { count: 0 },
  partitions: 2,
  methods: {
    add: (ctx, by) => ctx.state.update('count', (count) => count + by),
    addLater: (ctx, dueMs) => ctx.reminders.set('later', { dueMs }),
    announce: (ctx, payload) => ctx.emit('news', payload),
    async chance() {
      await new Promise((resolve) => setTimeout(resolve, 10_000))
      return [Math.random(), new Date(), crypto.randomUUID()]
    },
    quote: async (ctx) => (await ctx.policy('quotes').fetch('https://quotes.invalid/today')).text(),
    refuse() {
      throw Object.assign(new Error('No'), { code: 'refused' })
    },
  },
  onReminder: (ctx) => ctx.state.update('count', (count) => count + 100),
})
const Shards = defineStatefulService({
  name: 'Shards',
  partitions: { scheme: 'hash', count: 2 },
  methods: { where: (ctx) => [ctx.partition.index, ctx.app.version] },
  run(ctx) {
    if (ctx.app.version === 'broken') throw new Error('Broken')
  },
})
const appAt = (version) =>
  defineApp({ name: 'shop', version, actors: [Counter], services: [Shards], policies: { quotes: {} } })
const app = appAt('1')

test('proxies reach actors, services and partitions, and carry errors and events back', async () => {
  await simulate({ app }, async (cluster) => {
    expect(await cluster.actor(Counter, 'a').add(2)).toBe(2)
    expect(await cluster.actor('Counter', 'a').add(3)).toBe(5)
    expect(await Promise.all(cluster.partitions(Shards).map((shard) => shard.where()))).toEqual([
      [0, '1'],
      [1, '1'],
    ])
    await expect(cluster.actor(Counter, 'a').refuse()).rejects.toMatchObject({ message: 'No', code: 'refused' })
    expect(() => cluster.actor('Missing', 'a')).toThrow('No deployed app has an actor or service named Missing')
    const events = await cluster.eventsOf(Counter, 'a')
    await cluster.actor(Counter, 'a').announce(5n)
    await cluster.until(() => events.length > 0)
    expect(events).toEqual([{ event: 'news', payload: 5n }])
  })
})

test('a seed repeats exactly, with the time and chance that user code sees', async () => {
  const run = (seed) =>
    simulate({ app, seed }, async (cluster) => {
      cluster.chaos.start()
      const drawn = await cluster.actor(Counter, 'a').chance()
      await cluster.chaos.stop()
      return drawn
    })
  const [first, other] = await Promise.all([run(7), run(8)])
  expect(await run(7)).toEqual(first)
  expect(other.traceHash).not.toBe(first.traceHash)
  expect(first.result[1].getUTCFullYear()).toBe(2030)
})

test.each([1, 2, 3, 4, 5])('under the default chaos of seed %i, every call succeeds exactly once', async (seed) => {
  await simulate({ app, seed }, async (cluster) => {
    cluster.chaos.start()
    for (let count = 1; count <= 200; count++) {
      expect(await cluster.actor(Counter, 'a').add(1)).toBe(count)
      await cluster.sleep(300)
    }
    await cluster.chaos.stop()
    expect(Object.keys(cluster.chaos.counts).length).toBeGreaterThan(2)
  })
})

test('state and reminders outlive a blackout of an hour, and a call in flight has an unknown outcome', async () => {
  await simulate({ app }, async (cluster) => {
    const counter = cluster.actor(Counter, 'a')
    await counter.add(1)
    await counter.addLater(60_000)
    const inFlight = counter.chance().catch((error) => error.code)
    await cluster.sleep(10)
    await cluster.faults.stopProcess('powerLoss')
    expect(await inFlight).toBe('outcomeUnknown')
    await expect(counter.add(1)).rejects.toMatchObject({ code: 'unavailable' })
    await cluster.sleep(3_600_000)
    await cluster.heal()
    expect(await counter.add(0)).toBe(101)
  })
})

test('deploy gives the result of an upgrade', async () => {
  await simulate({ app }, async (cluster) => {
    expect(await cluster.deploy(appAt('2'))).toMatchObject({ state: 'completed' })
    expect(await cluster.deploy(appAt('broken'))).toMatchObject({
      state: 'rolledBack',
      upgrade: { failure: { reason: 'healthCheck' } },
    })
    expect(await cluster.partitions(Shards)[0].where()).toEqual([0, '2'])
  })
})

test('fetch goes to the given function, and nowhere without one', async () => {
  const quote = (cluster) => cluster.actor(Counter, 'a').quote()
  const { result } = await simulate({ app, fetch: async (url) => new Response(`from ${new Request(url).url}`) }, quote)
  expect(result).toBe('from https://quotes.invalid/today')
  await expect(simulate({ app }, quote)).rejects.toThrow('give simulate() a fetch option')
})

test('an app given by its path is bundled, and each node has its own copy of its modules', async () => {
  const folder = await mkdtemp(join(tmpdir(), 'ripstop-simulate-'))
  onTestFinished(() => rm(folder, { recursive: true }))
  await writeFile(
    join(folder, 'app.ts'),
    `import { defineApp, defineStatefulService } from 'ripstop'
     let calls = 0
     export default defineApp({ name: 'a', version: '1', services: [defineStatefulService({ name: 'S', methods: { next: () => ++calls } })] })`,
  )
  const run = () =>
    simulate({ app: folder }, async (cluster) => {
      const counts = [await cluster.service('S').next(), await cluster.service('S').next()]
      await cluster.faults.crashNode(await cluster.primaryOf('a/S/0'))
      return [...counts, await cluster.service('S').next()]
    })
  const first = await run()
  expect(first.result).toEqual([1, 2, 1])
  expect(await run()).toEqual(first)
})

test('a failure names the seed and shows the trace; a hang and bad input name their cause', async () => {
  const failing = simulate({ app, seed: 42 }, async (cluster) => {
    await cluster.faults.crashNode('node-1')
    throw new Error('Wrong')
  })
  await expect(failing).rejects.toThrow(/^Wrong\n\nIn the simulation with seed 42.*node-1 crashes/s)
  await expect(simulate({ timeoutMs: 5_000 }, () => new Promise(() => {}))).rejects.toThrow('within timeoutMs (5000)')
  await expect(simulate({}, (cluster) => cluster.faults.crashNode('node-9'))).rejects.toThrow('no part named "node-9"')
  await expect(simulate({}, (cluster) => cluster.sleep(NaN))).rejects.toThrow('not NaN')
  await expect(simulate({ nodes: 0 }, () => {})).rejects.toThrow('nodes must be')
  await expect(simulate({ settings: { lease: 1 } }, () => {})).rejects.toThrow('no setting named lease')
})
