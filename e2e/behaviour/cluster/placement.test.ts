import { simulate } from 'ripstop/testing'
import { describe, expect, test } from 'vitest'
import { healthOf, Load, nodesOf, partitionsOf, rolesOf, shop, TALLY } from './shop.js'

const FRONT = 'shop/Front/0'
const hashed = (count, tally) => shop('1', { tally: { partitions: { scheme: 'hash', count }, ...tally } })
const addNode = (cluster, node = {}) => cluster.wait(cluster.api.addNode(node))
const update = (cluster, service, change) =>
  cluster.wait(cluster.api.updateService({ app: 'shop', service, ...change }))
const nodeStatus = async (cluster, node) => (await cluster.api.status()).nodes.find(({ name }) => name === node)
const counts = async (cluster, metric) => (await cluster.api.status()).nodes.map((node) => node[metric])
const spread = (numbers) => Math.max(...numbers) - Math.min(...numbers)

/** Adds a node for each, and gives the placement that picks those nodes. */
async function addPool(cluster, nodes) {
  for (const node of nodes) await addNode(cluster, { ...node, properties: { pool: 'new', ...node.properties } })
  return { pool: 'new' }
}

/** For each partition, the named domain of each of its replicas. */
async function domainsOf(cluster, domain) {
  const { nodes } = await cluster.api.status()
  const of = ({ node }) => nodes.find(({ name }) => name === node)[domain]
  return (await partitionsOf(cluster)).map(({ replicas }) => replicas.map(of).sort((a, b) => a.localeCompare(b)))
}

describe('placement', () => {
  test('spreads the replicas of each partition over fault and upgrade domains', () =>
    simulate({ nodes: 1 }, async (cluster) => {
      const grid = ['a', 'b', 'c'].flatMap((faultDomain) =>
        ['x', 'y', 'z'].map((upgradeDomain) => ({ faultDomain, upgradeDomain })),
      )
      await cluster.deploy(hashed(6, { placement: await addPool(cluster, grid) }))
      expect(await domainsOf(cluster, 'faultDomain')).toEqual(Array(6).fill(['a', 'b', 'c']))
      expect(await domainsOf(cluster, 'upgradeDomain')).toEqual(Array(6).fill(['x', 'y', 'z']))
    }))

  test('spreads over the outer level of nested fault domains first', () =>
    simulate({ nodes: 1 }, async (cluster) => {
      const racks = ['east/1', 'east/2', 'east/3', 'west/1', 'west/2', 'north/1'].map((faultDomain) => ({
        faultDomain,
      }))
      await cluster.deploy(hashed(4, { placement: await addPool(cluster, racks) }))
      await cluster.sleep(20_000)
      const sites = (await domainsOf(cluster, 'faultDomain')).map((domains) =>
        domains.map((name) => name.split('/')[0]),
      )
      expect(sites).toEqual(Array(4).fill(['east', 'north', 'west']))
    }))

  test('follows constraints, and moves replicas with their state when those change', () =>
    simulate({ app: shop(), nodes: 3 }, async (cluster) => {
      await addPool(
        cluster,
        [4, 8, 16, 32].map((cores) => ({ properties: { cores } })),
      )
      const load = new Load(cluster)
      for (const [placement, nodes] of [
        [{ cores: { min: 8 } }, [4, 5, 6]],
        [{ cores: { max: 16 }, pool: 'new' }, [3, 4, 5]],
        [{ cores: { not: 8 } }, [3, 5, 6]],
        [{ name: ['node-0', 'node-1', 'node-2'] }, [0, 1, 2]],
      ]) {
        await update(cluster, 'Tally', { placement })
        expect(await nodesOf(cluster)).toEqual(nodes.map((index) => `node-${index}`))
      }
      expect(await load.finish()).toEqual([])
      await expect(update(cluster, 'Tally', { placement: { gpu: true } })).rejects.toThrow(
        'No node meets that placement',
      )
    }))

  test('warns of replicas that have nowhere to go, and places them when a node comes', () =>
    simulate({ app: shop(), nodes: 2 }, async (cluster) => {
      expect((await healthOf(cluster, TALLY)).reasons).toEqual([
        `${TALLY}: It has 2 of 3 replicas up: too few nodes can take one`,
      ])
      await addNode(cluster)
      await cluster.settle()
      expect((await healthOf(cluster, TALLY)).state).toBe('ok')
    }))

  test('refuses at once a deploy or an upgrade that no node could run', () =>
    simulate({}, async (cluster) => {
      const unplaceable = (version) => shop(version, { tally: { placement: { gpu: true } } })
      const reason = 'No node meets the placement of Tally, {"gpu":true}'
      await expect(cluster.deploy(unplaceable('1'))).rejects.toThrow(reason)
      await cluster.deploy(shop())
      await expect(cluster.deploy(unplaceable('2'))).rejects.toThrow(reason)
    }))

  test.each([
    [{ scheme: 'named', names: ['eu', 'us'] }, ['eu', 'us'], 'us'],
    [{ scheme: 'uniformInt64', count: 4, low: 0, high: 99 }, ['0..24', '25..49', '50..74', '75..99'], 25],
  ])('gives each partition of %o its own keys and state', (partitions, keys, key) =>
    simulate({ app: shop('1', { tally: { partitions } }) }, async (cluster) => {
      expect((await partitionsOf(cluster)).map((partition) => partition.keys)).toEqual(keys)
      await cluster.service('Tally', key).add('a', 1)
      const totals = await Promise.all(cluster.partitions('Tally').map((partition) => partition.add('a', 0)))
      expect(totals).toEqual(keys.map((_, index) => Number(index === 1)))
    }),
  )
})

describe('balancing', () => {
  const changesIn = async (cluster, durationMs) => {
    cluster.events.length = 0
    await cluster.sleep(durationMs)
    return cluster.events.filter(({ type }) => type === 'reconfiguration').map(({ message }) => message)
  }

  test('fills a new node without overshooting, and then settles', () =>
    simulate({ app: hashed(12) }, async (cluster) => {
      await addNode(cluster)
      const changes = await changesIn(cluster, 30_000)
      expect(await counts(cluster, 'replicas')).toEqual(Array(6).fill(6))
      expect(spread(await counts(cluster, 'primaries'))).toBeLessThanOrEqual(2)
      expect(changes.filter((message) => message.includes('now has its replicas')).length).toBeLessThan(8)
      expect(await changesIn(cluster, 30_000)).toEqual([])
    }))

  test('gives a restarted node its share of primaries again', () =>
    simulate({ app: hashed(9), nodes: 3 }, async (cluster) => {
      await cluster.faults.restartNode('node-1')
      await cluster.settle()
      expect(await counts(cluster, 'primaries')).toContain(0)
      await cluster.sleep(15_000)
      expect(await counts(cluster, 'primaries')).toEqual([3, 3, 3])
    }))

  test('does not keep giving primaries to a node where they fail', async () => {
    let failures = 0
    const run = (ctx) => ctx.node === 'node-3' && Promise.reject(new Error(`failure ${++failures}`))
    await simulate({ app: hashed(3, { replicas: { target: 4, min: 3 }, run }), nodes: 3 }, async (cluster) => {
      await addNode(cluster)
      await cluster.wait(cluster.api.drainNode({ node: 'node-0' }))
      await cluster.sleep(15_000)
      expect(failures).toBeGreaterThan(0)
      await cluster.sleep(35_000)
      expect(failures).toBeLessThanOrEqual(3)
    })
  })

  test("leaves an operator's moves alone for a while, and then evens them out", () =>
    simulate({ app: hashed(3), nodes: 3, settings: { operatorMoveHoldMs: 30_000 } }, async (cluster) => {
      for (const { id } of await partitionsOf(cluster)) {
        if ((await cluster.primaryOf(id)) === 'node-0') await cluster.wait(cluster.api.movePrimary({ partition: id }))
        await cluster.wait(cluster.api.movePrimary({ partition: id, to: 'node-0' }))
      }
      await cluster.sleep(29_000)
      expect(await counts(cluster, 'primaries')).toEqual([3, 0, 0])
      await cluster.sleep(10_000)
      expect(await counts(cluster, 'primaries')).toEqual([1, 1, 1])
    }))
})

describe('a node', () => {
  test('that is drained serves nothing and takes nothing new, until it is activated', () =>
    simulate({ app: shop('1', { front: {} }) }, async (cluster) => {
      const [node] = await rolesOf(cluster)
      await cluster.wait(cluster.api.drainNode({ node }))
      await cluster.deploy(shop('1', { name: 'other', counter: {} }))
      await cluster.faults.restartProcess()
      await cluster.sleep(15_000)
      expect(await nodeStatus(cluster, node)).toMatchObject({ activation: 'drained', primaries: 0, replicas: 1 })
      await expect(cluster.api.movePrimary({ partition: TALLY, to: node })).rejects.toThrow(`${node} is drained`)
      await cluster.wait(cluster.api.activateNode({ node }))
      await cluster.settle()
      expect(await nodesOf(cluster, FRONT)).toEqual(cluster.nodes)
    }))

  test('that is drained gives up even the only copy of a partition, with its state', () =>
    simulate(
      { app: shop('1', { tally: { replicas: { target: 1, min: 1 } }, front: { instances: 1 } }) },
      async (cluster) => {
        const load = new Load(cluster, ['Tally', 'Front'], 10)
        for (const node of cluster.nodes.slice(0, 4)) await cluster.wait(cluster.api.drainNode({ node }))
        await cluster.settle()
        expect([await nodesOf(cluster), await nodesOf(cluster, FRONT)]).toEqual([['node-4'], ['node-4']])
        expect(await load.finish()).toEqual([])
        await expect(cluster.api.drainNode({ node: 'node-4' })).rejects.toThrow('node-4 is the last active node')
      },
    ))

  test('can be removed, and so can every first node, with no call failed and nothing lost', () =>
    simulate({ app: shop('1', { front: {}, counter: {} }), nodes: 3 }, async (cluster) => {
      const load = new Load(cluster, ['Tally', 'Front', 'Counter'], 10)
      for (const node of cluster.nodes) {
        await addNode(cluster)
        await cluster.wait(cluster.api.removeNode({ node }))
        await cluster.until(() => cluster.disk(node).isEmpty)
      }
      expect(await load.finish()).toEqual([])
      const total = await cluster.service('Tally').add('key-0', 0)
      await cluster.faults.restartProcess('powerLoss')
      expect(await cluster.service('Tally').add('key-0', 0)).toBe(total)
      expect((await cluster.api.status()).nodes.map(({ name }) => name)).toEqual(['node-3', 'node-4', 'node-5'])
    }))

  test('that is down for good can be removed', () =>
    simulate({ app: shop('1', { front: {} }) }, async (cluster) => {
      await cluster.service('Tally').add('a', 1)
      const [node] = await rolesOf(cluster)
      await cluster.wait(cluster.api.injectFault({ fault: { kind: 'stop-node', node } }))
      await cluster.wait(cluster.api.removeNode({ node }))
      await cluster.settle()
      expect(await cluster.api.status()).toMatchObject({ health: 'ok', faults: [] })
      expect(await cluster.service('Front').add('a', 0)).toBe(1)
    }))

  test('is not removed while a placement needs it', () =>
    simulate({ app: shop('1', { tally: { placement: { name: 'node-2' } } }) }, async (cluster) => {
      await expect(cluster.api.removeNode({ node: 'node-2' })).rejects.toThrow(
        `No other node meets the placement of ${TALLY}`,
      )
    }))
})

describe('a move', () => {
  test('takes a primary or a secondary to a node that has no replica', () =>
    simulate({ app: shop() }, async (cluster) => {
      const load = new Load(cluster, ['Tally'], 10)
      const spare = async () => {
        const taken = await nodesOf(cluster)
        return cluster.nodes.find((node) => !taken.includes(node))
      }
      const to = await spare()
      await cluster.wait(cluster.api.movePrimary({ partition: TALLY, to }))
      await cluster.settle()
      const [primary, from, staying] = await rolesOf(cluster)
      expect(primary).toBe(to)
      const next = await spare()
      await cluster.wait(cluster.api.moveSecondary({ partition: TALLY, from, to: next }))
      expect(new Set(await nodesOf(cluster))).toEqual(new Set([primary, staying, next]))
      expect(await load.finish()).toEqual([])
    }))

  test('fails if the new primary cannot keep its role', async () => {
    const onChangeRole = (ctx, role) => role === 'primary' && ctx.node === 'node-2' && Promise.reject(new Error('no'))
    await simulate({ app: shop('1', { tally: { onChangeRole } }), nodes: 3 }, async (cluster) => {
      await expect(cluster.wait(cluster.api.movePrimary({ partition: TALLY, to: 'node-2' }))).rejects.toThrow(
        'node-2 took over, but did not stay primary: onChangeRole threw: no',
      )
      expect(await cluster.service('Tally').add('a', 1)).toBe(1)
    })
  })

  test('that makes no sense is refused with the reason', () =>
    simulate({ app: shop('1', { front: {}, tally: { placement: { name: { not: 'node-4' } } } }) }, async (cluster) => {
      const { movePrimary, moveSecondary } = cluster.api
      const partition = TALLY
      const [primary, second, third] = await rolesOf(cluster)
      await expect(movePrimary({ partition, to: primary })).rejects.toThrow('is already the primary')
      await expect(movePrimary({ partition, to: 'node-4' })).rejects.toThrow('does not meet the placement')
      await expect(movePrimary({ partition, to: 'node-9' })).rejects.toThrow('There is no node called "node-9"')
      await expect(movePrimary({ partition: 'shop/Taly/0' })).rejects.toThrow(`Did you mean "${TALLY}"?`)
      await expect(movePrimary({ partition: FRONT })).rejects.toThrow('is stateless')
      await expect(moveSecondary({ partition, from: primary })).rejects.toThrow('Move the primary instead')
      await expect(moveSecondary({ partition, from: 'node-4' })).rejects.toThrow('has no replica on node-4')
      await expect(moveSecondary({ partition, from: second, to: third })).rejects.toThrow('already has a replica')
      await cluster.faults.crashNode(second)
      await expect(movePrimary({ partition, to: second })).rejects.toThrow(`${second} is down`)
    }))
})

describe('counts', () => {
  test('of replicas and instances change under load, and outlive an upgrade that does not mention them', () =>
    simulate({ app: shop('1', { front: {} }) }, async (cluster) => {
      const load = new Load(cluster, ['Tally', 'Front'], 20)
      for (const [target, instances, expected] of [
        [5, 1, 1],
        [1, -1, 5],
        [4, 2, 2],
      ]) {
        await update(cluster, 'Tally', { replicas: { target, min: Math.min(target, 3) } })
        await update(cluster, 'Front', { instances })
        expect([(await nodesOf(cluster)).length, (await nodesOf(cluster, FRONT)).length]).toEqual([target, expected])
      }
      await cluster.deploy(shop('2', { front: { instances: 3 } }), { policy: { mode: 'auto' } })
      await cluster.settle()
      expect([(await nodesOf(cluster)).length, (await nodesOf(cluster, FRONT)).length]).toEqual([4, 3])
      expect(await load.finish()).toEqual([])
      await expect(update(cluster, 'Tally', { replicas: { target: 2, min: 3 } })).rejects.toThrow('at most the target')
      await expect(update(cluster, 'Tally', { instances: 2 })).rejects.toThrow('has replicas, not instances')
    }))

  test('of instances are kept up when a node crashes', () =>
    simulate({ app: shop('1', { front: { instances: 2 } }) }, async (cluster) => {
      const [node] = await nodesOf(cluster, FRONT)
      await cluster.faults.crashNode(node)
      await cluster.sleep(500)
      expect((await cluster.partition(FRONT)).replicas).toEqual(
        Array(2).fill(expect.objectContaining({ state: 'ready', node: expect.not.stringContaining(node) })),
      )
    }))
})
