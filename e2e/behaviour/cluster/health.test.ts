import { simulate } from 'ripstop/testing'
import { expect, test } from 'vitest'
import { healthOf, rolesOf, shop, TALLY } from './shop.js'

const methods = { report: (ctx, report) => ctx.health.report({ property: 'cache', ...report }) }
const reporting = (healthPolicy, tally) => shop('1', { tally: { methods, ...tally }, healthPolicy })

/** Gives the app's state afterwards. */
async function report(cluster, input, partition = 0) {
  await cluster.partitions('Tally')[partition].report(input)
  await cluster.sleep(50)
  return (await healthOf(cluster, 'shop')).state
}

test('a report rises through the tree, and each entity gives the chain of reasons down to it', () =>
  simulate({ app: reporting() }, async (cluster) => {
    const replica = `${TALLY}@${await cluster.primaryOf(TALLY)}`
    await report(cluster, { state: 'error', description: 'is cold' })
    const chain = [
      'cluster: app shop is in error',
      'shop: service shop/Tally is in error',
      `shop/Tally: partition ${TALLY} is in error`,
      `${TALLY}: replica ${replica} is in error`,
      `${replica}: is cold`,
    ]
    for (const [depth, id] of ['cluster', 'shop', 'shop/Tally', TALLY, replica].entries())
      expect(await healthOf(cluster, id)).toMatchObject({ state: 'error', reasons: chain.slice(depth) })
    expect((await healthOf(cluster, 'node-0')).state).toBe('ok')

    expect(await report(cluster, { state: 'warning' })).toBe('warning')
    expect(await report(cluster, { property: 'disk', state: 'ok' })).toBe('warning')
    expect(await report(cluster, { state: 'ok' })).toBe('ok')
    await cluster.sleep(500)
    expect(cluster.events.filter(({ type }) => type === 'health').map(({ state }) => state)).toEqual([
      'error',
      'warning',
      'ok',
    ])
  }))

test('a report that is not renewed counts as an error, unless it is to be removed', () =>
  simulate({ app: reporting() }, async (cluster) => {
    for (let renewal = 0; renewal < 3; renewal++) {
      expect(await report(cluster, { state: 'ok', description: 'warm', ttlMs: 1_000 })).toBe('ok')
      await cluster.sleep(800)
    }
    await cluster.sleep(800)
    expect((await healthOf(cluster, 'shop')).reasons.at(-1)).toMatch(/not renewed in time. It said: warm/)
    expect(await report(cluster, { state: 'error', ttlMs: 1_000, removeWhenExpired: true })).toBe('error')
    await cluster.sleep(2_000)
    expect((await healthOf(cluster, 'shop')).state).toBe('ok')
    const states = cluster.events.filter(({ type }) => type === 'health').map(({ state }) => state)
    expect(states).toEqual(['error', 'ok'])
  }))

test('the reports of a run end with it, so a demoted primary is not blamed for their silence', async () => {
  async function run(ctx) {
    for (; ; await ctx.sleep(500)) ctx.health.report({ property: 'loop', state: 'ok', ttlMs: 1_000 })
  }
  await simulate({ app: reporting({}, { run }) }, async (cluster) => {
    await cluster.wait(cluster.api.movePrimary({ partition: TALLY }))
    await cluster.sleep(5_000)
    expect(await healthOf(cluster, 'shop')).toMatchObject({ state: 'ok' })
  })
})

test('a report with an old sequence number is ignored, and a bad one is refused', () =>
  simulate({ app: reporting() }, async (cluster) => {
    expect(await report(cluster, { state: 'warning', sequenceNumber: 5 })).toBe('warning')
    expect(await report(cluster, { state: 'ok', sequenceNumber: 5 })).toBe('warning')
    expect(await report(cluster, { state: 'ok', sequenceNumber: 6 })).toBe('ok')
    await expect(report(cluster, { state: 'fine' })).rejects.toThrow('ok, warning or error, not fine')
    await expect(report(cluster, { state: 'ok', ttlMs: -1 })).rejects.toThrow('ttlMs')
  }))

test('a policy tolerates a share of partitions in error, rounded up', () =>
  simulate(
    { app: reporting({ maxUnhealthyPartitionsPercent: 30 }, { partitions: { scheme: 'hash', count: 4 } }) },
    async (cluster) => {
      const states = []
      for (const partition of [0, 1, 2]) states.push(await report(cluster, { state: 'error' }, partition))
      expect(states).toEqual(['warning', 'warning', 'error'])
    },
  ))

test.each([
  [{ considerWarningAsError: true }, 'warning', 'error'],
  [{ maxUnhealthyReplicasPercent: 1 }, 'error', 'warning'],
  [{ maxUnhealthyServicesPercent: 1 }, 'error', 'warning'],
])('under %o, one %s leaves the app in %s', (policy, state, expected) =>
  simulate({ app: reporting(policy) }, async (cluster) => {
    expect(await report(cluster, { state })).toBe(expected)
  }),
)

test('a node that is down is an error, and its partitions are in warning until it is back', () =>
  simulate({ app: shop('1', { tally: { replicas: { target: 3, min: 2 } } }) }, async (cluster) => {
    const [, node] = await rolesOf(cluster)
    await cluster.faults.crashNode(node, { isNoticed: false })
    await cluster.sleep(1_500)
    expect((await healthOf(cluster, 'cluster')).reasons.at(-1)).toBe(`${node}: ${node} is down: it stopped answering`)
    expect(await healthOf(cluster, TALLY)).toMatchObject({
      state: 'warning',
      reasons: [`${TALLY}: It has 2 of 3 replicas up: none on ${node}`],
    })
    await cluster.heal()
    expect((await cluster.api.status()).health).toBe('ok')
  }))

test('reports outlive a restart of the manager, and end with their object', () =>
  simulate({ app: reporting() }, async (cluster) => {
    await report(cluster, { state: 'warning' })
    await cluster.faults.restartManager()
    await cluster.settle()
    expect((await healthOf(cluster, 'shop')).state).toBe('warning')
    await cluster.deploy(shop('2'), { policy: { mode: 'auto' } })
    expect((await healthOf(cluster, 'shop')).state).toBe('ok')
  }))
