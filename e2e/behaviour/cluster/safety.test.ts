import { simulate } from 'ripstop/testing'
import { expect, test } from 'vitest'
import { add, healthOf, Load, nodesOf, partitionsOf, rolesOf, shop, TALLY } from './shop.js'

test('a method that awaits while the primary moves away and back is cancelled, and its write is refused', async () => {
  let release
  const gate = new Promise((resolve) => (release = resolve))
  const seen = []
  let attempts = 0
  async function slowAdd(ctx) {
    if (++attempts > 1) return add(ctx, 'a', 1)
    await gate
    seen.push(ctx.signal.aborted, await add(ctx, 'a', 100).catch((error) => error.code))
  }
  await simulate({ app: shop('1', { tally: { methods: { add, slowAdd } } }) }, async (cluster) => {
    const [home] = await rolesOf(cluster)
    const call = cluster.service('Tally').slowAdd()
    await cluster.sleep(100)
    await cluster.wait(cluster.api.movePrimary({ partition: TALLY }))
    await cluster.wait(cluster.api.movePrimary({ partition: TALLY, to: home }))
    release()
    await cluster.sleep(100)
    expect(seen).toEqual([true, 'notPrimary'])
    expect([await call, await cluster.service('Tally').add('a', 0)]).toEqual([1, 1])
  })
})

test.each(['kill', 'powerLoss', 'graceful'])(
  'a call made at once after a restart (%s) waits for the stored value',
  (end) =>
    simulate({ app: shop('1', { counter: {} }) }, async (cluster) => {
      const addBoth = (by) =>
        Promise.all([cluster.service('Tally').add('a', by), cluster.actor('Counter', 'a').add('', by)])
      await addBoth(5)
      await cluster.faults.restartProcess(end)
      expect(await addBoth(0)).toEqual([5, 5])
    }),
)

test.each([
  ['the primary moves', (cluster) => cluster.api.movePrimary({ partition: TALLY })],
  ['the app is removed', (cluster) => cluster.api.removeApp({ app: 'shop' })],
])('ten loops that fight for one key all settle when %s mid-commit', async (_, interrupt) => {
  const endings = []
  let commits = 0
  async function loop(ctx) {
    const totals = await ctx.state.dictionary('totals')
    for (;;) {
      const tx = ctx.state.begin()
      await totals.set(tx, 'a', ((await totals.get(tx, 'a', { lock: 'update' })) ?? 0) + 1)
      await tx.commit()
      commits++
    }
  }
  let runs = 0
  const run = (ctx) =>
    runs++ === 0 && Promise.all(Array.from({ length: 10 }, () => loop(ctx).catch(({ code }) => endings.push(code))))
  await simulate({ app: shop('1', { tally: { run } }) }, async (cluster) => {
    await cluster.until(() => commits > 20)
    await cluster.wait(interrupt(cluster))
    await cluster.sleep(500)
    expect(endings).toEqual(Array(10).fill(expect.stringMatching(/^(notPrimary|objectClosed|outcomeUnknown)$/)))
    expect(await cluster.api.locks({})).toEqual([])
    if ((await cluster.api.status()).apps.length === 0) return
    const unknown = endings.filter((code) => code === 'outcomeUnknown').length
    expect((await cluster.service('Tally').add('a', 0)) - commits).toSatisfy((extra) => extra >= 0 && extra <= unknown)
  })
})

const logOf = (disk) =>
  disk
    .files()
    .filter(({ path }) => /log/.test(path))
    .sort((a, b) => b.usedSize - a.usedSize)[0]

test.each([
  ['its log cut short', (cluster, node, { path, usedSize }) => cluster.disk(node).truncate(path, usedSize - 20)],
  [
    'a byte flipped in the middle of its log',
    (cluster, node, { path, usedSize }) => cluster.faults.rotDisk(node, { path, position: usedSize >> 1 }),
  ],
  ['its folder deleted', (cluster, node) => cluster.faults.eraseDisk(node)],
])('a node with %s has no vote until it is rebuilt from the others', (_, damage) =>
  simulate({ app: shop(), nodes: 5 }, async (cluster) => {
    const [complete, damaged, stale] = await rolesOf(cluster)
    await cluster.faults.crashNode(stale)
    for (let count = 0; count < 20; count++) await cluster.service('Tally').add('a', 1)
    await Promise.all([cluster.faults.crashNode(complete), cluster.faults.crashNode(damaged)])
    await damage(cluster, damaged, logOf(cluster.disk(damaged)))

    // These two are a majority, but neither is sure to have the last write.
    await Promise.all([cluster.faults.startNode(damaged), cluster.faults.startNode(stale)])
    await cluster.sleep(5_000)
    expect(await cluster.partition(TALLY)).toMatchObject({ status: 'quorumLoss', mustReturn: { nodes: [complete] } })

    await cluster.heal()
    await cluster.faults.crashNode(complete)
    expect(await cluster.service('Tally').add('a', 0)).toBe(20)
    expect(await nodesOf(cluster)).toHaveLength(3)
  }),
)

test.each(['isolate', 'pause'])(
  'a primary that was replaced during a %s serves no stale read and takes no write',
  async (fault) => {
    const contexts = new Map()
    await simulate({ app: shop('1', { tally: { run: (ctx) => contexts.set(ctx.node, ctx) } }) }, async (cluster) => {
      await cluster.service('Tally').add('a', 1)
      const [old] = await rolesOf(cluster)
      // Callers still reach the old primary, and a call made now goes to it.
      const others = [...cluster.nodes.filter((node) => node !== old), 'manager']
      const undos =
        fault === 'pause'
          ? [cluster.faults.pause(old)]
          : [cluster.faults.cut(old, others), cluster.faults.cut(others, old)]
      const early = cluster.service('Tally').add('b', 1)
      await cluster.until(async () => (await cluster.primaryOf(TALLY)) !== old)
      expect(await cluster.service('Tally').add('a', 1)).toBe(2)

      const attempts = [0, 100].map((by) => add(contexts.get(old), 'a', by).catch(({ code }) => code))
      await cluster.sleep(200)
      for (const undo of undos) undo()
      for (const outcome of await Promise.all(attempts)) expect(outcome).toMatch(/^(notPrimary|outcomeUnknown)$/)
      await cluster.settle()
      expect([await early, await cluster.service('Tally').add('a', 0)]).toEqual([1, 2])
    })
  },
)

test('draining each node in turn and 100 moves of primaries fail no call, even slow ones', () =>
  simulate({ app: shop('1', { front: {}, counter: {}, onAdd: (ctx) => ctx.sleep(40) }) }, async (cluster) => {
    const load = new Load(cluster, ['Tally', 'Tally', 'Front', 'Front', 'Counter', 'Counter'], 5)
    for (const node of cluster.nodes) {
      await cluster.wait(cluster.api.drainNode({ node }))
      await cluster.sleep(100)
      await cluster.wait(cluster.api.activateNode({ node }))
    }
    const ids = (await partitionsOf(cluster)).map(({ id }) => id).filter((id) => !id.includes('Front'))
    for (let move = 0; move < 100; move++)
      await cluster.wait(cluster.api.movePrimary({ partition: ids[move % ids.length] }))
    expect(await load.finish()).toEqual([])
    expect((await healthOf(cluster, 'cluster')).state).toBe('ok')
  }))

test('a call that ends within the drain time runs once, though its primary is moved', async () => {
  let runs = 0
  await simulate({ app: shop('1', { onAdd: (ctx) => ctx.sleep(4_500, runs++) }) }, async (cluster) => {
    const call = cluster.service('Tally').add('a', 1)
    await cluster.sleep(10)
    await cluster.wait(cluster.api.movePrimary({ partition: TALLY }))
    expect([await call, runs]).toEqual([1, 1])
  })
})
