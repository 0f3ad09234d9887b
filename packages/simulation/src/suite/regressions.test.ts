import { defineActor, defineApp, defineStatelessService } from '@ripstop/sdk'
import { expect, test } from 'vitest'
import { simulate } from '../index.js'

// Bugs that seeds found, each in a form that does not depend on what a seed happens to do.

const Counter = defineActor({
  name: 'Counter',
  state: { count: 0 },
  partitions: 1,
  methods: { add: (ctx, by) => ctx.state.update('count', (count) => count + by) },
})
const Canary = defineStatelessService({
  name: 'Canary',
  run(ctx) {
    if (ctx.app.version === 'broken') throw new Error('Broken')
  },
})
const appAt = (version) => defineApp({ name: 'shop', version, actors: [Counter], services: [Canary] })
const app = appAt('1')

test.each([1, 2, 3])('a failed sync leaves no hole for a later power loss to show (seed %i)', async (seed) => {
  await simulate({ app, seed, nodes: 3 }, async (cluster) => {
    const counter = cluster.actor(Counter, 'a')
    for (const node of cluster.nodes) {
      await cluster.settle()
      cluster.faults.failNextSync(node)
      await counter.add(1)
      await cluster.heal()
    }
    await counter.add(1)
    await cluster.faults.restartProcess('powerLoss')
    expect(await counter.add(0)).toBe(4)
  })
})

test('the manager starts though the disk of one node cannot be read', async () => {
  await simulate({ app }, async (cluster) => {
    await cluster.faults.powerLoss(await cluster.primaryOf('shop/Counter/0'))
    await cluster.faults.restartManager()
    expect(await cluster.actor(Counter, 'a').add(1)).toBe(1)
  })
})

test.each([
  ['no node can try it', false],
  ['one of its services runs nowhere', true],
])('a monitored upgrade does not complete while %s', async (_, isCounterUp) => {
  await simulate({ app }, async (cluster) => {
    const { replicas } = await cluster.partition('shop/Counter/0')
    const heard = isCounterUp ? replicas.map(({ node }) => node) : []
    await cluster.api.updateService({
      app: 'shop',
      service: 'Canary',
      placement: { name: cluster.nodes.filter((node) => !heard.includes(node)) },
    })
    await cluster.settle()
    cluster.faults.isolate('manager', ...heard)
    await cluster.sleep(2_000)
    const upgrading = cluster.deploy(appAt('broken'))
    await cluster.sleep(60_000)
    await cluster.faults.heal()
    expect(await upgrading).toMatchObject({ state: 'rolledBack' })
  })
})

test.each([
  ['is within a deadline longer than callTimeoutMs', 120_000, 100_000],
  ['was held up on its way', 500, 20_000],
])("a client's retry finds the receipt though it %s", async (_, timeoutMs, delayMs) => {
  await simulate({ app }, async (cluster) => {
    const add = (isRetry) =>
      cluster.actor(Counter, 'a', { timeoutMs, caller: { session: 's', sequence: 1, floor: 1, isRetry } }).add(1)
    await add(false)
    await cluster.sleep(delayMs)
    expect(await add(true)).toBe(1)
  })
})

test('an app that is restored under another name still knows the calls that it has had', async () => {
  await simulate({ app }, async (cluster) => {
    const add = (name) => cluster.actor(Counter, 'a', { app: name, idempotencyKey: 'once' }).add(1)
    await add('shop')
    const { api } = cluster
    const { id, manifest } = await api.beginBackup({ app: 'shop' })
    const staged = await api.stageChunk({ bytes: await api.readBackup({ id, partition: 0, chunk: 0 }) })
    await cluster.wait(api.restore({ app: 'copy', manifest, chunks: [[staged]] }))
    await cluster.bundle(app, 'copy')
    expect(await add('copy')).toBe(1)
  })
})

test('a node that is stopped while it reads its files does not act on the map', async () => {
  await simulate({ app, nodes: 3 }, async (cluster) => {
    const { faults } = cluster
    await cluster.actor(Counter, 'a').add(1)
    await faults.crashNode('node-0')
    const endSlowness = faults.slowDisk('node-0', 1_000)
    const starting = faults.startNode('node-0')
    await cluster.sleep(10)
    const speakers = new Set()
    faults.filter('nothing is dropped', (from) => void speakers.add(from))
    await faults.stopProcess('graceful')
    await starting
    expect(speakers).not.toContain('node-0')
    endSlowness()
    await cluster.heal()
    expect(await cluster.actor(Counter, 'a').add(0)).toBe(1)
  })
})

test("an operator's move waits for one that the balancer has begun", async () => {
  const Sleeper = defineActor({ name: 'Sleeper', partitions: 6, methods: { nap: (ctx) => ctx.sleep(3_000) } })
  await simulate({ app: defineApp({ name: 'shop', version: '1', actors: [Sleeper] }), nodes: 3 }, async (cluster) => {
    await cluster.faults.crashNode('node-0')
    await cluster.sleep(2_000)
    await cluster.faults.startNode('node-0')
    const naps = []
    let balanced
    for (let round = 0; round < 200 && !balanced; round++) {
      naps.push(cluster.actor(Sleeper, `a${round}`).nap())
      await cluster.sleep(100)
      const { partitions } = (await cluster.api.status()).apps[0].services[0]
      balanced = partitions.find(({ waiting }) => waiting?.for.includes('(balancing)'))
    }
    await cluster.wait(cluster.api.movePrimary({ partition: balanced.id }))
    await cluster.sleep(500)
    expect(
      cluster.events.findLast(({ role, partition }) => role === 'primary' && partition === balanced.id),
    ).toMatchObject({
      cause: 'moved by an operator',
    })
    await Promise.all(naps)
  })
})
