import { simulate } from 'ripstop/testing'
import { expect, test } from 'vitest'
import { inject, Load, partitionsOf, shop } from './shop.js'

const app = shop('1', { front: {}, counter: {} })
const descriptions = ({ faults }) => faults.map(({ description }) => description)

async function runChaos(cluster, options, eachPoll = async () => {}) {
  await cluster.api.startChaos({ pauseMs: 200, ...options })
  return cluster.until(async () => {
    await eachPoll()
    const [run] = await cluster.api.chaosRuns()
    return run.state !== 'running' && run
  })
}

test.each([1, 2])('Chaos with seed %i uses every kind of fault, and costs no quorum, data or call', async (seed) => {
  let losses = 0
  const onDataLoss = () => losses++
  const fragile = shop('1', {
    name: 'fragile',
    tally: { replicas: { target: 1, min: 1 }, persisted: false, onDataLoss },
  })
  await simulate(
    { app: shop('1', { front: {}, counter: { persistence: 'volatile' }, tally: { onDataLoss } }), seed },
    async (cluster) => {
      await cluster.deploy(fragile)
      const only = cluster.service('Tally', undefined, { app: 'fragile' })
      await only.add('a', 1)
      const load = new Load(cluster, ['Tally', 'Front', 'Counter'], 200)
      const run = await runChaos(cluster, { seed, durationMs: 60_000 }, async () => {
        expect((await partitionsOf(cluster)).filter(({ status }) => status === 'quorumLoss')).toEqual([])
      })
      expect(run).toMatchObject({ state: 'finished', validationFailures: [] })
      expect(new Set(run.faults.map(({ kind }) => kind)).size).toBe(7)
      expect(run.faults.filter(({ recoveredAfterMs }) => recoveredAfterMs === undefined)).toEqual([])
      expect(run.endedAt - run.startedAt).toBeLessThan(70_000)
      expect([await load.finish(), losses, await only.add('a', 0)]).toEqual([[], 0, 1])
      expect(await cluster.api.status()).toMatchObject({ health: 'ok', faults: [] })
    },
  )
})

test('a seed gives the same kinds of fault in the same order, whatever the timing', async () => {
  const kinds = async (world, seed) => {
    const { result } = await simulate({ app, seed: world }, (cluster) =>
      runChaos(cluster, { seed, durationMs: 15_000 }),
    )
    return result.faults.slice(0, 6).map(({ kind }) => kind)
  }
  const first = await kinds(1, 42)
  expect(first).toHaveLength(6)
  expect(await kinds(2, 42)).toEqual(first)
  expect(await kinds(1, 43)).not.toEqual(first)
})

test('Chaos keeps to the apps or the nodes that it is given', () =>
  simulate({ app }, async (cluster) => {
    await cluster.deploy(shop('1', { name: 'other' }))
    const byApp = descriptions(await runChaos(cluster, { seed: 1, durationMs: 4_000, apps: ['other'] }))
    const byNode = descriptions(await runChaos(cluster, { seed: 1, durationMs: 10_000, nodes: ['node-3'] }))
    expect(Math.min(byApp.length, byNode.length)).toBeGreaterThan(3)
    expect(byApp.filter((text) => !text.includes('other/Tally/0'))).toEqual([])
    expect(byNode.filter((text) => !text.includes('node-3'))).toEqual([])
    await expect(cluster.api.startChaos({ apps: ['shopp'] })).rejects.toThrow('Did you mean "shop"?')
  }))

test('Chaos holds back while the cluster is unwell, and says why', () =>
  simulate({ app }, async (cluster) => {
    await inject(cluster, { kind: 'stop-node', node: 'node-1' })
    const run = await runChaos(cluster, { durationMs: 5_000, stabilizeTimeoutMs: 2_000 })
    expect(run.faultCount).toBe(0)
    expect(run.validationFailures[0].reason).toContain('node-1')
  }))

test('one run goes at a time, a stop leaves no fault behind, and runs are kept through a restart', () =>
  simulate({ app }, async (cluster) => {
    const first = await cluster.api.startChaos({ seed: 5, pauseMs: 100 })
    await expect(cluster.api.startChaos({})).rejects.toThrow('Chaos is running already')
    await cluster.until(async () => (await cluster.api.status()).faults.length > 0)
    await cluster.wait(cluster.api.stopChaos())
    expect(await cluster.api.status()).toMatchObject({ health: 'ok', faults: [], chaos: undefined })

    const second = await cluster.api.startChaos({})
    await cluster.faults.restartProcess()
    const runs = await cluster.api.chaosRuns()
    expect(runs).toMatchObject([second, first].map(({ id, options }) => ({ id, options, state: 'stopped' })))
    expect(runs[1].faults.length).toBeGreaterThan(0)
  }))
