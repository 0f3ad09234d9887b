import { simulate } from 'ripstop/testing'
import { describe, expect, test } from 'vitest'
import { once, PARTITION, withProbe } from '../lifecycle/transcript.js'
import { add, healthOf, inject, nodesOf, rolesOf, shop, TALLY } from './shop.js'

const tally = (cluster, timeoutMs = 3_000) => cluster.service('Tally', undefined, { timeoutMs })
const sized = (target, min, tally = {}) => shop('1', { tally: { replicas: { target, min }, ...tally } })

async function crashInTurn(cluster, ...nodes) {
  for (const node of nodes) {
    await cluster.faults.crashNode(node)
    await cluster.sleep(500)
  }
}

describe('a replica set', () => {
  test('of five with a minimum of three shrinks, still writes with two up, and grows back', () =>
    simulate({ app: sized(5, 3) }, async (cluster) => {
      const [a, b, c, d] = await rolesOf(cluster)
      await crashInTurn(cluster, a, b)
      expect((await healthOf(cluster, TALLY)).state).toBe('warning')
      await crashInTurn(cluster, c)
      expect(await tally(cluster).add('a', 1)).toBe(1)
      expect(await healthOf(cluster, TALLY)).toMatchObject({
        state: 'error',
        reasons: [expect.stringMatching(/2 of 5/)],
      })
      await crashInTurn(cluster, d)
      expect((await cluster.partition(TALLY)).status).toBe('quorumLoss')
      await cluster.heal()
      expect(await tally(cluster).add('a', 1)).toBe(2)
      expect(await nodesOf(cluster)).toHaveLength(5)
    }))

  test.each([
    [2, 'only the last to fail', 'quorumLoss'],
    [3, 'either of two', 'ready'],
  ])('of three with a minimum of %i gets its quorum back from %s', (min, _, withFirstBack) =>
    simulate({ app: sized(3, min), nodes: 3 }, async (cluster) => {
      const [, a, b] = await rolesOf(cluster)
      await crashInTurn(cluster, a)
      await tally(cluster).add('a', 1)
      await crashInTurn(cluster, b)
      expect((await cluster.partition(TALLY)).mustReturn).toEqual({ count: 1, nodes: min === 2 ? [b] : [a, b] })
      await cluster.faults.startNode(a)
      await cluster.sleep(2_000)
      expect((await cluster.partition(TALLY)).status).toBe(withFirstBack)
      await cluster.faults.startNode(b)
      expect(await tally(cluster).add('a', 1)).toBe(2)
    }),
  )

  test('replaces a replica that has been down for a minute, and not before', () =>
    simulate({ app: shop() }, async (cluster) => {
      await tally(cluster).add('a', 7)
      const before = await rolesOf(cluster)
      await cluster.faults.crashNode(before[1])
      await cluster.sleep(59_000)
      expect(await nodesOf(cluster)).toEqual(before.toSorted())
      await cluster.sleep(2_000)
      expect(await nodesOf(cluster)).not.toContain(before[1])
      expect((await healthOf(cluster, TALLY)).state).toBe('ok')
      await crashInTurn(cluster, before[0])
      expect(await tally(cluster).add('a', 0)).toBe(7)
    }))
})

describe('quorum loss', () => {
  test('refuses calls, names who must return, and waits for as long as it takes', () =>
    simulate({ app: shop() }, async (cluster) => {
      await tally(cluster).add('a', 1)
      const [, a, b] = await rolesOf(cluster)
      await crashInTurn(cluster, a, b)
      await expect(tally(cluster).add('a', 1)).rejects.toMatchObject({ code: 'unavailable', isTransient: true })
      await cluster.sleep(120_000)
      expect(await cluster.partition(TALLY)).toMatchObject({
        status: 'quorumLoss',
        health: 'error',
        waiting: {
          for: expect.stringContaining(`1 of ${a}, ${b}`),
          wayOut: expect.stringContaining('ripstop recover'),
        },
      })
      await cluster.faults.startNode(b)
      expect(await tally(cluster).add('a', 1)).toBe(2)
    }))

  test('ends when an operator recovers it: onDataLoss may write, and run and calls wait for it', async () => {
    const story = []
    const hooks = {
      run: () => story.push('run'),
      async onDataLoss(ctx) {
        story.push(`found ${await add(ctx, 'a', 0)}`)
        await ctx.sleep(1_000)
        story.push(`repaired ${await add(ctx, 'a', 100)}`)
      },
    }
    await simulate({ app: shop('1', { tally: hooks }) }, async (cluster) => {
      await expect(cluster.api.recoverPartition({ partition: TALLY })).rejects.toThrow('is not in quorum loss')
      await tally(cluster).add('a', 1)
      const [a, b] = await rolesOf(cluster)
      await Promise.all([cluster.faults.crashNode(a), cluster.faults.crashNode(b)])
      await cluster.sleep(1_000)
      story.length = 0
      await cluster.api.recoverPartition({ partition: TALLY })
      expect(await tally(cluster).add('a', 1)).toBe(102)
      expect(story).toEqual(['found 1', 'repaired 101', 'run'])

      await cluster.heal()
      await cluster.wait(cluster.api.movePrimary({ partition: TALLY, to: a }))
      expect(await tally(cluster).add('a', 0)).toBe(102)
      expect(story.filter((line) => line !== 'run')).toHaveLength(2)
    })
  })

  test('of a volatile partition goes straight to data loss, and starts empty', async () => {
    let losses = 0
    await simulate({ app: sized(3, 3, { persisted: false, onDataLoss: () => losses++ }) }, async (cluster) => {
      await tally(cluster).add('a', 1)
      await cluster.sleep(500)
      const [a, b] = await rolesOf(cluster)
      await Promise.all([cluster.faults.crashNode(a), cluster.faults.crashNode(b)])
      expect([await tally(cluster).add('a', 5), losses]).toEqual([5, 1])
      await cluster.faults.restartProcess()
      expect([await tally(cluster).add('a', 0), losses]).toEqual([0, 2])
    })
  })

  test('by lost folders waits for the operator, and never starts empty by itself', () =>
    simulate({ app: shop() }, async (cluster) => {
      await tally(cluster).add('a', 1)
      await cluster.sleep(500)
      const lost = (await rolesOf(cluster)).slice(0, 2)
      await Promise.all(lost.map((node) => cluster.faults.crashNode(node)))
      for (const node of lost) cluster.faults.eraseDisk(node)
      await cluster.faults.heal()
      await cluster.sleep(70_000)
      expect((await cluster.partition(TALLY)).waiting.for).toMatch(/an operator: too many copies/)
      await cluster.wait(cluster.api.recoverPartition({ partition: TALLY }))
      expect(await tally(cluster).add('a', 0)).toBe(1)
    }))
})

test('onDataLoss is called again until it completes, even through a restart of the process', () =>
  withProbe('stateful', async ({ cluster, transcript }) => {
    const calls = []
    const outcomes = [() => Promise.reject(new Error('no backup')), (ctx) => ctx.sleep(1e9), () => {}]
    transcript.steps = {
      onDataLoss: (ctx) => outcomes[calls.push('onDataLoss') - 1](ctx),
      run: once(() => calls.push('run')),
    }
    await cluster.api.injectFault({ fault: { kind: 'data-loss', partition: PARTITION }, isConfirmed: true })
    await cluster.until(() => calls.length === 2)
    await cluster.sleep(1_000)
    expect((await cluster.partition(PARTITION)).waiting.for).toMatch(/onDataLoss to return/)
    await cluster.faults.restartProcess()
    await cluster.settle()
    expect(calls).toEqual(['onDataLoss', 'onDataLoss', 'onDataLoss', 'run'])
  }))

test('a quorum loss that was injected is over once its partition is recovered or removed', () =>
  simulate({ app: shop() }, async (cluster) => {
    for (const end of [
      () => cluster.api.recoverPartition({ partition: TALLY }),
      () => cluster.api.removeApp({ app: 'shop' }),
    ]) {
      await inject(cluster, { kind: 'quorum-loss', partition: TALLY })
      await cluster.sleep(500)
      await cluster.wait(end())
      await cluster.sleep(500)
      expect((await cluster.api.status()).faults).toEqual([])
    }
  }))
