import { simulate } from 'ripstop/testing'
import { expect, test } from 'vitest'
import { healthOf, inject, Load, nodesOf, rolesOf, shop, TALLY } from './shop.js'

const POOL = { pool: 'sized' }
const sized = (count, memory, { version = '1', name = 'shop', target = 3 } = {}) =>
  shop(version, {
    name,
    tally: { partitions: { scheme: 'hash', count }, replicas: { target }, placement: POOL, load: { memory } },
  })
const usage = async (cluster) => (await cluster.api.status()).nodes.flatMap(({ capacities = [] }) => capacities)
const used = async (cluster) => (await usage(cluster)).map((entry) => entry.used)

/** The nodes are node-1 and on. */
async function addNodes(cluster, ...sizes) {
  for (const memory of sizes) await cluster.wait(cluster.api.addNode({ properties: POOL, capacities: { memory } }))
}

async function expectNoExcess(cluster, forMs) {
  for (let waited = 0; waited < forMs; waited += 100) {
    expect((await usage(cluster)).filter((entry) => entry.used > entry.capacity)).toEqual([])
    await cluster.sleep(100)
  }
}

test('a deploy that just fits unequal nodes is placed whole, and one more is refused with the reason', () =>
  simulate({ nodes: 1 }, async (cluster) => {
    await addNodes(cluster, 10, 10, 10, 30)
    await expect(cluster.deploy(sized(4, 10, { target: 2 }))).rejects.toThrow(
      'The cluster has room for 6 of the 8 replicas of Tally, which take 10 memory each',
    )
    await cluster.deploy(sized(3, 10, { target: 2 }))
    await expectNoExcess(cluster, 12_000)
    expect(await used(cluster)).toEqual([10, 10, 10, 30])
    expect((await cluster.api.status()).health).toBe('ok')
    await expect(cluster.deploy(sized(1, 1, { name: 'other' }))).rejects.toThrow('room for 0 of the 3')
    await cluster.deploy(shop('1', { name: 'light', tally: { placement: POOL, load: { disk: 99 } } }))
  }))

test('of two deploys at once that cannot both fit, one is refused', () =>
  simulate({ nodes: 1 }, async (cluster) => {
    await addNodes(cluster, 10, 10, 10)
    const deploys = await Promise.allSettled(['a', 'b'].map((name) => cluster.deploy(sized(1, 10, { name }))))
    expect(deploys.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected'])
  }))

test('balancing and moves fill a small node, and no more', () =>
  simulate({ nodes: 1 }, async (cluster) => {
    await addNodes(cluster, 100, 100, 100)
    await cluster.deploy(sized(8, 10))
    await addNodes(cluster, 25)
    await expectNoExcess(cluster, 20_000)
    expect((await used(cluster)).at(-1)).toBe(20)
    const partition = 'shop/Tally/7'
    const [, from] = await rolesOf(cluster, partition)
    const reason = `node-4 has no room for ${partition}: 20 of its 25 memory are taken`
    await expect(cluster.api.movePrimary({ partition, to: 'node-4', ignoreConstraints: true })).rejects.toThrow(reason)
    await expect(cluster.api.moveSecondary({ partition, from, to: 'node-4' })).rejects.toThrow(reason)
  }))

test('a full cluster rebuilds a lost replica where it was, and places a missing one when room comes free', () =>
  simulate({ nodes: 1 }, async (cluster) => {
    await addNodes(cluster, 20, 20, 20)
    await cluster.deploy(sized(1, 10, { name: 'other' }))
    await cluster.deploy(shop('1', { tally: { placement: POOL, load: { memory: 10 }, replicas: { target: 3 } } }))
    const load = new Load(cluster)
    await inject(cluster, { kind: 'remove-replica', partition: TALLY, node: 'node-2' })
    await cluster.settle()
    await addNodes(cluster, 10)
    await cluster.wait(cluster.api.updateService({ app: 'other', service: 'Tally', replicas: { target: 4, min: 3 } }))
    await cluster.api.updateService({ app: 'shop', service: 'Tally', replicas: { target: 4, min: 3 } })
    await expectNoExcess(cluster, 6_000)
    expect((await healthOf(cluster, TALLY)).reasons[0]).toContain('3 of 4 replicas up: too few nodes can take one')
    await cluster.wait(cluster.api.removeApp({ app: 'other' }))
    await cluster.sleep(7_000)
    expect(await nodesOf(cluster)).toHaveLength(4)
    expect(await load.finish()).toEqual([])
  }))

test('an upgrade may not outgrow its nodes, and replicas leave a node that a rollback has overloaded', () =>
  simulate({ nodes: 1 }, async (cluster) => {
    const auto = { policy: { mode: 'auto' } }
    await addNodes(cluster, 20)
    await cluster.deploy(sized(2, 10, { target: 1 }))
    await expect(cluster.deploy(sized(2, 11, { version: '2', target: 1 }))).rejects.toThrow(
      'The replicas on node-1 would take 22 memory, and it has 20',
    )
    await cluster.deploy(sized(2, 5, { version: '2', target: 1 }), auto)
    await cluster.deploy(sized(1, 10, { name: 'other', target: 1 }))
    await cluster.wait(cluster.api.controlUpgrade({ app: 'shop', action: 'rollback' }))
    expect((await healthOf(cluster, 'node-1')).reasons[0]).toContain('take 30 memory, and it has 20')
    await addNodes(cluster, 100)
    await cluster.sleep(20_000)
    await expectNoExcess(cluster, 100)
    expect((await cluster.api.status()).health).toBe('ok')
  }))

test('a stateless service and an actor type take room too', () =>
  simulate({ nodes: 1 }, async (cluster) => {
    await addNodes(cluster, 10, 10, 10)
    const taking = (memory) => ({ placement: POOL, load: { memory } })
    await expect(cluster.deploy(shop('1', { front: taking(11) }))).rejects.toThrow('0 of the 3 instances of Front')
    await cluster.deploy(shop('1', { front: taking(4), counter: taking(3) }))
    await addNodes(cluster, 2)
    await cluster.sleep(12_000)
    expect(await used(cluster)).toEqual([10, 10, 10, 0])
    expect((await cluster.api.status()).health).toBe('ok')
  }))

test('Chaos and a restart keep within capacities, and lose nothing', () =>
  simulate({ nodes: 1 }, async (cluster) => {
    await addNodes(cluster, 20, 20, 20, 10, 10)
    const taking = { placement: POOL, load: { memory: 10 } }
    await cluster.deploy(shop('1', { tally: taking, counter: { ...taking, partitions: 1 } }))
    const load = new Load(cluster, ['Tally', 'Counter'], 500)
    await cluster.api.startChaos({ seed: 1, pauseMs: 200 })
    await expectNoExcess(cluster, 60_000)
    await cluster.wait(cluster.api.stopChaos())
    const [run] = await cluster.api.chaosRuns()
    expect(run.faultCount).toBeGreaterThan(10)
    expect(run.validationFailures).toEqual([])
    await cluster.faults.restartProcess()
    await cluster.settle()
    await expectNoExcess(cluster, 6_000)
    await load.finish()
  }))
