import { simulate } from 'ripstop/testing'
import { describe, expect, test } from 'vitest'
import { inject, Load, nodesOf, rolesOf, shop, TALLY } from './shop.js'

const partition = TALLY
const active = async (cluster) => (await cluster.api.status()).faults
const statusOf = async (cluster, node) => (await cluster.api.status()).nodes.find(({ name }) => name === node).status

/** How a write goes: its error's code, or else how long it took. */
async function tryWrite(cluster) {
  const startedAt = cluster.elapsedMs
  const write = cluster.service('Tally', undefined, { timeoutMs: 1_000 }).add('probe', 1)
  return write.then(
    () => cluster.elapsedMs - startedAt,
    ({ code }) => code,
  )
}

const isDown = async (cluster, [node]) => (await statusOf(cluster, node)) === 'down'
const isSlow = async (cluster) => (await tryWrite(cluster)) >= 100
const isRefused = (code) => async (cluster) => (await tryWrite(cluster)) === code
const rule = (effect) => () => ({
  kind: 'rule',
  app: 'shop',
  target: { service: 'Tally' },
  effect,
  share: 1,
  delayMs: 100,
})

/** Each takes the nodes of the partition, primary first. */
const LASTING = [
  ['stop-node', ([node]) => ({ kind: 'stop-node', node }), isDown],
  ['isolate-node', ([node]) => ({ kind: 'isolate-node', node }), isDown],
  ['network-partition', ([node]) => ({ kind: 'network-partition', nodes: [node] }), isDown],
  ['network-loss', ([node]) => ({ kind: 'network-loss', node, share: 1 }), isDown],
  ['network-delay', () => ({ kind: 'network-delay', delayMs: 25 }), isSlow],
  ['slow-disk', ([node]) => ({ kind: 'slow-disk', node, delayMs: 100 }), isSlow],
  ['quorum-loss', () => ({ kind: 'quorum-loss', partition }), isRefused('unavailable')],
  ['a rule that fails calls', rule('fail'), isRefused('unavailable')],
  ['a rule that throttles calls', rule('throttle'), isRefused('overloaded')],
  ['a rule that hangs calls', rule('hang'), isRefused('unavailable')],
  ['a rule that slows calls', rule('slow'), isSlow],
]

test.each(LASTING)('%s shows while it lasts, and ends by its duration or by healing', (_, faultOf, isFelt) =>
  simulate({ app: shop(), nodes: 3 }, async (cluster) => {
    const load = new Load(cluster, ['Tally'], 250)
    for (const durationMs of [4_000, undefined]) {
      const roles = await rolesOf(cluster)
      expect(await isFelt(cluster, roles)).toBe(false)
      await inject(cluster, faultOf(roles), { durationMs })
      await cluster.sleep(2_000)
      expect(await isFelt(cluster, roles)).toBe(true)
      const [fault] = await active(cluster)
      expect(fault).toMatchObject({ fault: faultOf(roles), endsAt: durationMs && fault.startedAt + durationMs })

      if (durationMs) await cluster.sleep(3_000)
      else await cluster.wait(cluster.api.healFaults({ id: fault.id }))
      expect(await active(cluster)).toEqual([])
      expect((await cluster.partition(TALLY)).status).toBe('ready')
      await cluster.settle()
      expect(await isFelt(cluster, roles)).toBe(false)
    }
    const phases = cluster.events.filter(({ type }) => type === 'fault').map(({ phase }) => phase)
    expect(phases).toEqual(['injected', 'healed', 'injected', 'healed'])
    await load.finish()
  }),
)

test('restarting a node or a replica, and removing a replica, fail no call and lose nothing', async () => {
  const hooks = []
  const tally = { onOpen: () => hooks.push('onOpen'), onClose: () => hooks.push('onClose') }
  await simulate({ app: shop('1', { tally, front: {} }), nodes: 3 }, async (cluster) => {
    const load = new Load(cluster, ['Tally', 'Front'], 20)
    for (const [kind, expected] of [
      ['restart-node', ['onOpen']],
      ['restart-replica', ['onClose', 'onOpen']],
      ['remove-replica', ['onClose', 'onOpen']],
    ]) {
      for (const role of [0, 1]) {
        const node = (await rolesOf(cluster))[role]
        hooks.length = 0
        await inject(cluster, kind === 'restart-node' ? { kind, node } : { kind, partition, node })
        await cluster.settle()
        expect([kind, hooks]).toEqual([kind, expected])
      }
    }
    for (const kind of ['restart-replica', 'remove-replica'])
      await inject(cluster, { kind, partition: 'shop/Front/0', node: 'node-1' })
    await cluster.settle()
    expect(await nodesOf(cluster, 'shop/Front/0')).toHaveLength(3)
    expect(await load.finish()).toEqual([])
  })
})

test('starting a stopped node ends its fault, and healing ends all of them', () =>
  simulate({ app: shop() }, async (cluster) => {
    await inject(cluster, { kind: 'stop-node', node: 'node-0' })
    await expect(inject(cluster, { kind: 'stop-node', node: 'node-0' })).rejects.toThrow('is stopped already')
    await inject(cluster, { kind: 'start-node', node: 'node-0' })
    expect([await statusOf(cluster, 'node-0'), await active(cluster)]).toEqual(['up', []])

    for (const node of cluster.nodes)
      await inject(cluster, { kind: node === 'node-1' ? 'isolate-node' : 'stop-node', node })
    await cluster.sleep(2_000)
    expect(await active(cluster)).toHaveLength(5)
    await cluster.wait(cluster.api.healFaults({}))
    expect((await cluster.api.status()).nodes.map(({ status }) => status)).toEqual(Array(5).fill('up'))
    expect(await cluster.service('Tally').add('a', 1)).toBe(1)
  }))

test('no fault outlives a restart of the process', () =>
  simulate({ app: shop() }, async (cluster) => {
    const roles = await rolesOf(cluster)
    for (const [, faultOf] of LASTING) await inject(cluster, faultOf(roles))
    await cluster.faults.restartProcess()
    await cluster.settle()
    expect([await active(cluster), await isSlow(cluster), await cluster.service('Tally').add('a', 1)]).toEqual([
      [],
      false,
      1,
    ])
  }))

describe('a fault that destroys data', () => {
  test.each([
    ['full', `This erases all the state of ${TALLY}`, 0],
    ['partial', `This erases all copies of ${TALLY} but one`, 5],
  ])('(%s) names it, needs confirmation, and leads to onDataLoss', async (extent, harm, left) => {
    let losses = 0
    await simulate({ app: shop('1', { tally: { onDataLoss: () => losses++ } }) }, async (cluster) => {
      await cluster.service('Tally').add('a', 5)
      const fault = { kind: 'data-loss', partition, extent }
      await expect(inject(cluster, fault)).rejects.toMatchObject({
        code: 'conflict',
        message: expect.stringContaining(harm),
      })
      expect([await cluster.service('Tally').add('a', 0), losses]).toEqual([5, 0])
      await inject(cluster, fault, { isConfirmed: true })
      expect([await cluster.service('Tally').add('a', 0), losses]).toEqual([left, 1])
    })
  })

  test('includes removing the only replica', () =>
    simulate({ app: shop('1', { tally: { replicas: { target: 1, min: 1 } } }) }, async (cluster) => {
      const fault = { kind: 'remove-replica', partition, node: await cluster.primaryOf(TALLY) }
      await expect(inject(cluster, fault)).rejects.toThrow('its state may be lost')
      await inject(cluster, fault, { isConfirmed: true })
      expect((await cluster.partition(TALLY)).status).toBe('quorumLoss')
      await cluster.wait(cluster.api.recoverPartition({ partition }))
      expect(await cluster.service('Tally').add('a', 1)).toBe(1)
    }))
})

test('a fault with no such target is refused with the reason', () =>
  simulate({ app: shop('1', { tally: { persisted: false }, front: {} }) }, async (cluster) => {
    for (const [fault, reason] of [
      [{ kind: 'stop-node', node: 'node-7' }, 'There is no node called "node-7"'],
      [{ kind: 'network-partition', nodes: ['node-0', 'x'] }, 'There is no node called "x"'],
      [{ kind: 'restart-replica', partition: 'shop/Tally/1', node: 'node-0' }, 'There is no partition'],
      [{ kind: 'quorum-loss', partition }, 'is volatile'],
      [{ kind: 'data-loss', partition: 'shop/Front/0' }, 'is stateless'],
      [{ ...rule('fail')(), target: { service: 'Tally', method: 'ad' } }, 'There is no method of Tally'],
    ])
      await expect(inject(cluster, fault)).rejects.toThrow(reason)
    await expect(cluster.api.healFaults({ id: 'fault-1' })).rejects.toThrow('There is no active fault')
    expect(await active(cluster)).toEqual([])
  }))
