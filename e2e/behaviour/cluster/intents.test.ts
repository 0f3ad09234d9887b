import { simulate } from 'ripstop/testing'
import { expect, test } from 'vitest'
import { inject, Load, nodesOf, partitionsOf, rolesOf, shop, TALLY } from './shop.js'

const FULL = { front: {}, counter: { partitions: 6 } }
const drain = (cluster, node, intent) => cluster.wait(cluster.api.drainNode({ node, intent }))
const nodeStatus = async (cluster, node) => (await cluster.api.status()).nodes.find(({ name }) => name === node)
const rolesOn = async (cluster, name) =>
  (await partitionsOf(cluster)).flatMap(({ id, replicas }) =>
    replicas.filter(({ node }) => node === name).map(({ role }) => `${id} ${role}`),
  )

test('a paused node keeps all that it has, through balancing too, and takes nothing new', () =>
  simulate({ app: shop('1', FULL), nodes: 3 }, async (cluster) => {
    const [node] = await rolesOf(cluster)
    const before = await rolesOn(cluster, node)
    await drain(cluster, node, 'pause')
    for (let added = 0; added < 3; added++) await cluster.wait(cluster.api.addNode({}))
    await cluster.deploy(shop('1', { ...FULL, name: 'other' }))
    await cluster.faults.restartManager()
    await cluster.sleep(30_000)
    expect(await rolesOn(cluster, node)).toEqual(before)
    expect(await nodeStatus(cluster, node)).toMatchObject({ activation: 'paused', intent: 'pause' })
    expect((await cluster.api.status()).health).toBe('ok')
    await expect(cluster.api.movePrimary({ partition: 'other/Tally/0', to: node })).rejects.toThrow('is paused')
  }))

test('an intent is raised step by step, failing no call, and the node stays empty until it is activated', () =>
  simulate({ app: shop('1', FULL) }, async (cluster) => {
    const [node] = await rolesOf(cluster)
    const load = new Load(cluster, ['Tally', 'Front', 'Counter'])
    await drain(cluster, node, 'pause')
    await drain(cluster, node)
    expect(await nodeStatus(cluster, node)).toMatchObject({ activation: 'drained', intent: 'restart', primaries: 0 })
    expect(await nodesOf(cluster)).toContain(node)
    await drain(cluster, node, 'remove-data')
    await expect(drain(cluster, node, 'pause')).rejects.toThrow('can only be raised')
    await drain(cluster, node)
    expect(await load.finish()).toEqual([])

    await cluster.faults.restartProcess()
    await cluster.sleep(20_000)
    expect(await nodeStatus(cluster, node)).toMatchObject({ activation: 'drained', intent: 'remove-data', replicas: 0 })
    expect(await nodesOf(cluster)).toHaveLength(3)
    await cluster.wait(cluster.api.activateNode({ node }))
    await cluster.sleep(20_000)
    expect((await nodeStatus(cluster, node)).replicas).toBeGreaterThan(1)
  }))

test('a node is not emptied at the cost of copies that a service needs', () =>
  simulate({ app: shop(), nodes: 3 }, async (cluster) => {
    await expect(drain(cluster, 'node-0', 'remove-data')).rejects.toThrow(`${TALLY} needs 3 replicas`)
    expect((await nodeStatus(cluster, 'node-0')).activation).toBe('active')
  }))

test.each(['movePrimary', 'moveSecondary'])(
  '%s can ignore constraints, for as long as the move is left alone',
  (move) => {
    const name = ['node-0', 'node-1', 'node-2']
    return simulate(
      { app: shop('1', { tally: { placement: { name } } }), settings: { operatorMoveHoldMs: 60_000 } },
      async (cluster) => {
        const load = new Load(cluster, ['Tally'], 1_000)
        const [, from] = await rolesOf(cluster)
        const input = { partition: TALLY, to: 'node-4', ...(move === 'moveSecondary' && { from }) }
        await expect(cluster.api[move](input)).rejects.toThrow('does not meet the placement constraints')
        await expect(cluster.api[move]({ ...input, to: undefined, ignoreConstraints: true })).rejects.toThrow(
          'must name',
        )
        await cluster.wait(cluster.api[move]({ ...input, ignoreConstraints: true }))
        await cluster.sleep(50_000)
        expect(await nodesOf(cluster)).toContain('node-4')
        expect((await cluster.primaryOf(TALLY)) === 'node-4').toBe(move === 'movePrimary')
        await cluster.sleep(20_000)
        expect(await nodesOf(cluster)).toEqual(name)
        expect(await load.finish()).toEqual([])
      },
    )
  },
)

test.each(['stop-node', 'restart-node'])('%s asks before it destroys volatile state', (kind) => {
  const tally = { persisted: false, replicas: { target: 1 }, placement: { name: 'node-0' } }
  const counter = { persistence: 'none', placement: { name: 'node-1' } }
  return simulate({ app: shop('1', { tally, counter }) }, async (cluster) => {
    await cluster.deploy(
      shop('1', { name: 'copied', tally: { persisted: false, placement: { name: ['node-1', 'node-2', 'node-3'] } } }),
    )
    await cluster.service('Tally', undefined, { app: 'shop' }).add('a', 5)
    await expect(inject(cluster, { kind, node: 'node-0' })).rejects.toMatchObject({
      code: 'conflict',
      message: `This erases the state of ${TALLY}: it is volatile, and needs its copy in the memory of node-0`,
    })
    await inject(cluster, { kind, node: 'node-1' })
    if (kind === 'stop-node')
      await expect(inject(cluster, { kind, node: 'node-2' })).rejects.toThrow('erases the state of copied/Tally/0')
    expect(await cluster.service('Tally', undefined, { app: 'shop' }).add('a', 0)).toBe(5)
    await inject(cluster, { kind, node: 'node-0' }, { isConfirmed: true })
    await cluster.wait(cluster.api.healFaults({}))
    expect(await cluster.service('Tally', undefined, { app: 'shop' }).add('a', 0)).toBe(0)
  })
})

test('cutting nodes off asks before it takes the quorum of volatile state for long', () => {
  const tally = { persisted: false, placement: { name: ['node-1', 'node-2', 'node-3'] } }
  return simulate({ app: shop('1', { tally }) }, async (cluster) => {
    const split = { kind: 'network-partition', nodes: ['node-1', 'node-2'] }
    await cluster.service('Tally').add('a', 5)
    await expect(inject(cluster, split)).rejects.toThrow(`This erases the state of ${TALLY}`)
    await inject(cluster, split, { durationMs: 9_000 })
    await cluster.sleep(12_000)
    await inject(cluster, { kind: 'isolate-node', node: 'node-1' })
    await expect(inject(cluster, { kind: 'stop-node', node: 'node-2' })).rejects.toThrow('This erases')
    expect(await cluster.service('Tally').add('a', 0)).toBe(5)
  })
})
