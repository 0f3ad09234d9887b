import { simulate } from 'ripstop/testing'
import { expect, test } from 'vitest'
import { healthOf, rolesOf, shop, TALLY } from './shop.js'

const report = (cluster, kind, id, rest = {}) =>
  cluster.api.reportHealth({ kind, id, source: 'probe', property: 'ping', state: 'error', ...rest })
const stateOf = async (cluster, id) => (await healthOf(cluster, id)).state

test('a report on any entity rises to the cluster, and outlives the manager and the process', () =>
  simulate({ app: shop() }, async (cluster) => {
    const [, secondary] = await rolesOf(cluster)
    const entities = {
      cluster: 'cluster',
      node: 'node-0',
      app: 'shop',
      service: 'shop/Tally',
      partition: TALLY,
      replica: `${TALLY}@${secondary}`,
    }
    for (const [kind, id] of Object.entries(entities)) {
      await report(cluster, kind, id, { description: 'is silent' })
      await (kind === 'replica' ? cluster.faults.restartProcess() : cluster.faults.restartManager())
      await cluster.settle()
      expect((await healthOf(cluster, 'cluster')).reasons.at(-1)).toBe(`${id}: is silent`)
      expect((await healthOf(cluster, id)).reports).toMatchObject([{ source: 'probe', state: 'error' }])
      await report(cluster, kind, id, { state: 'ok' })
      expect(await stateOf(cluster, 'cluster')).toBe('ok')
    }
  }))

test('one that is not renewed is an error or goes, and says so under a new manager too', () =>
  simulate({ app: shop() }, async (cluster) => {
    await report(cluster, 'node', 'node-0', { state: 'ok', ttlMs: 5_000 })
    await report(cluster, 'app', 'shop', { ttlMs: 6_000, removeWhenExpired: true, sequenceNumber: 9 })
    await cluster.faults.restartManager()
    await cluster.sleep(8_000)
    expect((await healthOf(cluster, 'node-0')).reasons).toEqual([expect.stringContaining('not renewed in time')])
    expect(await healthOf(cluster, 'shop')).toMatchObject({ state: 'ok', reports: [] })
    expect(cluster.events.filter(({ type }) => type === 'health').slice(-2)).toMatchObject([
      { entity: 'node-0', state: 'error' },
      { entity: 'shop', app: 'shop', state: 'ok' },
    ])
    expect(await report(cluster, 'app', 'shop', { sequenceNumber: 1 })).toEqual({ isApplied: true })
  }))

test('an old sequence number is ignored, and a reserved source or an unknown entity is refused', () =>
  simulate({ app: shop() }, async (cluster) => {
    const send = async (rest) => (await report(cluster, 'app', 'shop', rest)).isApplied
    expect(await send({ state: 'warning', sequenceNumber: 5 })).toBe(true)
    expect(await send({ sequenceNumber: 5 })).toBe(false)
    expect(await stateOf(cluster, 'shop')).toBe('warning')
    expect(await send({ state: 'ok' })).toBe(true)
    expect(await send({ sequenceNumber: 4 })).toBe(false)
    expect(await send({ source: 'other', sequenceNumber: 4 })).toBe(true)
    await expect(send({ source: 'system.Manager' })).rejects.toThrow('reserved')
    await expect(report(cluster, 'service', 'shop/Taly')).rejects.toThrow('Did you mean "shop/Tally"?')
    await expect(report(cluster, 'replica', TALLY)).rejects.toThrow('There is no replica')
  }))

test('reports are bounded, and those of an entity that is gone make room and do not come back', () =>
  simulate({ app: shop('1', { counter: { partitions: 10 } }) }, async (cluster) => {
    const fill = (id) =>
      Promise.all(Array.from({ length: 100 }, (_, at) => report(cluster, 'partition', id, { property: `p${at}` })))
    for (let index = 0; index < 10; index++) await fill(`shop/Counter/${index}`)
    await expect(report(cluster, 'partition', 'shop/Counter/0')).rejects.toThrow('shop/Counter/0 has 100 health')
    await expect(report(cluster, 'node', 'node-0')).rejects.toThrow('The cluster holds 1000 health')
    await report(cluster, 'partition', 'shop/Counter/0', { property: 'p0', state: 'ok' })
    await cluster.wait(cluster.api.removeApp({ app: 'shop' }))
    await cluster.deploy(shop('1', { counter: {} }))
    expect(await stateOf(cluster, 'cluster')).toBe('ok')

    const [, from] = await rolesOf(cluster)
    await report(cluster, 'replica', `${TALLY}@${from}`)
    await cluster.wait(cluster.api.moveSecondary({ partition: TALLY, from }))
    await cluster.wait(cluster.api.movePrimary({ partition: TALLY, to: from }))
    expect(await healthOf(cluster, `${TALLY}@${from}`)).toMatchObject({ state: 'ok', reports: [] })
  }))

test('an error that appears during a monitored upgrade rolls it back, but one from before does not', () =>
  simulate({ app: shop() }, async (cluster) => {
    await report(cluster, 'service', 'shop/Tally', { state: 'ok' })
    const started = await cluster.api.deploy({ bundle: await cluster.bundle(shop('2')) })
    await report(cluster, 'service', 'shop/Tally', { description: 'checkout fails' })
    await expect(cluster.wait(started)).rejects.toThrow(/rolled back.*shop\/Tally: checkout fails/)

    const hotfix = await cluster.api.deploy({ bundle: await cluster.bundle(shop('3')) })
    await report(cluster, 'service', 'shop/Tally', { description: 'checkout still fails' })
    await report(cluster, 'node', 'node-0')
    expect((await cluster.wait(hotfix)).state).toBe('succeeded')
  }))

test('the cluster tolerates its shares of nodes and of apps in error, each by itself', () =>
  simulate(
    { app: shop(), settings: { maxUnhealthyNodesPercent: 20, maxUnhealthyAppsPercent: 50 } },
    async (cluster) => {
      await cluster.deploy(shop('1', { name: 'other' }))
      await report(cluster, 'node', 'node-0')
      await report(cluster, 'app', 'shop')
      expect(await stateOf(cluster, 'cluster')).toBe('warning')
      for (const [kind, id] of [
        ['node', 'node-1'],
        ['app', 'other'],
      ]) {
        await report(cluster, kind, id)
        expect(await healthOf(cluster, 'cluster')).toMatchObject({
          state: 'error',
          reasons: [expect.stringContaining(`cluster: ${kind} `), expect.anything()],
        })
        await report(cluster, kind, id, { state: 'ok' })
      }
    },
  ))

test("a service's own percentages take the place of the app's", async () => {
  const healthPolicy = { maxUnhealthyReplicasPercent: 30, services: { Counter: { maxUnhealthyPartitionsPercent: 50 } } }
  expect(() => shop('1', { healthPolicy })).toThrow('names "Counter", which is no actor or service')
  await simulate({ app: shop('1', { counter: {}, healthPolicy }) }, async (cluster) => {
    await report(cluster, 'partition', 'shop/Counter/0')
    await report(cluster, 'replica', `shop/Counter/1@${await cluster.primaryOf('shop/Counter/1')}`)
    await report(cluster, 'partition', TALLY)
    expect(await stateOf(cluster, 'shop/Counter')).toBe('warning')
    expect(await stateOf(cluster, 'shop/Tally')).toBe('error')
  })
})
