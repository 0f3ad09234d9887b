import { defineStatefulService, defineStatelessService } from 'ripstop'
import { simulate } from 'ripstop/testing'
import { describe, expect, test } from 'vitest'
import { add, inject, Load, partitionsOf, shop, TALLY, versionsOf } from './shop.js'

const FULL = { front: {}, counter: {} }
const EVERYTHING = ['Tally', 'Front', 'Counter']
const AUTO = { policy: { mode: 'auto' } }

const latest = async (cluster) => (await cluster.api.upgrades({ app: 'shop' }))[0]
const steps = async (cluster) => (await latest(cluster)).domains.map(({ step }) => step)
const control = (cluster, action) => cluster.wait(cluster.api.controlUpgrade({ app: 'shop', action }))
const begin = async (cluster, app, policy) => cluster.api.deploy({ bundle: await cluster.bundle(app), policy })
const reach = (cluster, domain, step) => cluster.until(async () => (await steps(cluster))[domain] === step)

describe('a good upgrade', () => {
  test('goes a domain at a time, tries the new code as primary in each, and fails no call', async () => {
    const primaries = []
    const run = (ctx) => primaries.push(ctx.node)
    await simulate({ app: shop('1', FULL) }, async (cluster) => {
      const home = await cluster.primaryOf(TALLY)
      const load = new Load(cluster, EVERYTHING)
      const started = await begin(cluster, shop('2', { ...FULL, tally: { run } }))
      for (const [domain] of cluster.nodes.entries()) {
        await reach(cluster, domain, 'checkingHealth')
        expect((await latest(cluster)).waiting.for).toBe(`domain ${domain} to stay healthy for 5 s`)
        const replicas = (await partitionsOf(cluster)).flatMap((partition) => partition.replicas)
        for (const { node, version } of replicas)
          expect(version).toBe(cluster.nodes.indexOf(node) <= domain ? '2' : '1')
        expect(await cluster.primaryOf(TALLY)).toBe(home)
      }
      await cluster.wait(started)
      expect(primaries).toContain(home)
      expect((await cluster.api.status()).apps[0]).toMatchObject({ version: '2', previousVersion: '1', health: 'ok' })
      expect(await load.finish()).toEqual([])
    })
  })

  test('of a single replica and a single instance holds calls, and fails none', async () => {
    const lonely = {
      tally: { replicas: { target: 1, min: 1 } },
      front: { instances: 1, onOpen: (ctx) => ctx.sleep(500) },
    }
    await simulate({ app: shop('1', lonely) }, async (cluster) => {
      const load = new Load(cluster, ['Tally', 'Front'], 10)
      expect((await cluster.deploy(shop('2', lonely), AUTO)).state).toBe('completed')
      expect(await load.finish()).toEqual([])
    })
  })

  test('in auto mode looks at no health', () =>
    simulate({ app: shop() }, async (cluster) => {
      const onOpen = (ctx) => ctx.health.report({ property: 'cache', state: 'error' })
      expect((await cluster.deploy(shop('2', { tally: { onOpen } }), AUTO)).state).toBe('completed')
      expect(await versionsOf(cluster)).toEqual(['2'])
    }))

  test('in manual mode waits for the operator after each domain, however long', () =>
    simulate({ app: shop(), nodes: 3 }, async (cluster) => {
      const { operation } = await cluster.deploy(shop('2'), { policy: { mode: 'manual', domainTimeoutMs: 5_000 } })
      expect(operation.needsOperator).toBe(true)
      await cluster.sleep(10_000)
      expect(await steps(cluster)).toEqual(['done', 'pending', 'pending'])
      expect((await latest(cluster)).waiting).toMatchObject({ for: 'an operator' })
      await control(cluster, 'resume')
      expect(await steps(cluster)).toEqual(['done', 'done', 'pending'])
      expect((await control(cluster, 'resume')).state).toBe('succeeded')
    }))

  test('of parameters alone needs no bundle, keeps the other values, and can be rolled back', () =>
    simulate({ app: shop(), nodes: 3, parameters: { greeting: 'hi' } }, async (cluster) => {
      const parameters = async () => (await cluster.service('Tally').about()).parameters
      const set = (values) => cluster.wait(cluster.api.deploy({ name: 'shop', parameters: values, ...AUTO }))
      await set({ limit: '20' })
      expect(await parameters()).toEqual({ greeting: 'hi', limit: 20 })
      await cluster.deploy(shop('2'), AUTO)
      await set({ limit: 30 })
      await control(cluster, 'rollback')
      expect(await cluster.service('Tally').about()).toMatchObject({
        version: '2',
        parameters: { greeting: 'hi', limit: 20 },
      })
      expect((await set({ limit: 20 })).description).toBe('shop 2 is deployed already')
      await expect(set({ limit: 'many' })).rejects.toThrow('limit is a number, not "many"')
      await expect(set({ limt: 1 })).rejects.toThrow('Did you mean "limit"?')
    }))

  test('makes a method that the old version lacks a transient error until the new code serves', () =>
    simulate({ app: shop(), nodes: 3 }, async (cluster) => {
      await cluster.wait(cluster.api.movePrimary({ partition: TALLY, to: 'node-2' }))
      await cluster.deploy(shop('2', { tally: { methods: { fresh: () => 'yes' } } }), { policy: { mode: 'manual' } })
      await expect(cluster.service('Tally').fresh()).rejects.toMatchObject({ code: 'unavailable', isTransient: true })
      await control(cluster, 'resume')
      await control(cluster, 'resume')
      expect(await cluster.service('Tally').fresh()).toBe('yes')
      await expect(cluster.service('Tally').about()).rejects.toMatchObject({ code: 'notFound' })
    }))

  test('passes a node that is down, which gets the new code when it returns', () =>
    simulate({ app: shop('1', FULL) }, async (cluster) => {
      await cluster.faults.crashNode('node-1')
      expect((await cluster.deploy(shop('2', FULL), { policy: { stableMs: 500 } })).state).toBe('completed')
      await cluster.heal()
      expect(await versionsOf(cluster)).toEqual(['2'])
    }))

  test('waits out a quorum loss that begins meanwhile, but not one from before', () =>
    simulate({ app: shop(), nodes: 3 }, async (cluster) => {
      const policy = { stableMs: 500 }
      await inject(cluster, { kind: 'quorum-loss', partition: TALLY })
      expect((await cluster.deploy(shop('2'), { policy })).state).toBe('completed')
      await cluster.heal()

      const started = await begin(cluster, shop('3'), policy)
      await inject(cluster, { kind: 'quorum-loss', partition: TALLY })
      await cluster.sleep(10_000)
      expect((await latest(cluster)).waiting.for).toContain(`for a quorum of ${TALLY}`)
      await cluster.heal()
      expect((await cluster.wait(started)).state).toBe('succeeded')
    }))

  test('is not failed by two short troubles far apart', () =>
    simulate({ app: shop(), nodes: 3 }, async (cluster) => {
      const next = shop('2', { tally: { onOpen: (ctx) => ctx.sleep(500) } })
      await begin(cluster, next, { stableMs: 20_000, healthTimeoutMs: 10_000 })
      await cluster.sleep(15_000)
      await cluster.faults.restartNode('node-0')
      await reach(cluster, 1, 'checkingHealth')
    }))
})

describe('an operator', () => {
  test('pauses and resumes an upgrade', () =>
    simulate({ app: shop(), nodes: 3 }, async (cluster) => {
      await begin(cluster, shop('2'), { stableMs: 1_000, domainTimeoutMs: 5_000 })
      await reach(cluster, 1, 'checkingHealth')
      await control(cluster, 'pause')
      await cluster.sleep(10_000)
      expect(await steps(cluster)).toEqual(['done', 'checkingHealth', 'pending'])
      expect(await versionsOf(cluster)).toEqual(['1', '2'])
      await expect(begin(cluster, shop('3'))).rejects.toThrow('is still under way')
      await control(cluster, 'resume')
      expect(await versionsOf(cluster)).toEqual(['2'])
      await expect(control(cluster, 'pause')).rejects.toThrow('has no upgrade under way')
    }))

  test('rolls back in the middle and after the end, with no call failed', () =>
    simulate({ app: shop('1', FULL) }, async (cluster) => {
      await expect(control(cluster, 'rollback')).rejects.toThrow('has no earlier version')
      const load = new Load(cluster, EVERYTHING, 20)
      await begin(cluster, shop('2', FULL), { stableMs: 500 })
      await reach(cluster, 2, 'checkingHealth')
      await control(cluster, 'rollback')
      expect(await steps(cluster)).toEqual(['rolledBack', 'rolledBack', 'rolledBack', 'pending', 'pending'])
      expect(await versionsOf(cluster)).toEqual(['1'])

      await cluster.deploy(shop('3', FULL), AUTO)
      await control(cluster, 'rollback')
      expect(await versionsOf(cluster)).toEqual(['1'])
      expect(await load.finish()).toEqual([])
      const history = await cluster.api.upgrades({ app: 'shop' })
      expect(history.map(({ toVersion, state }) => `${toVersion} ${state}`)).toEqual([
        '3 rolledBack',
        '3 completed',
        '2 rolledBack',
      ])
    }))

  test('rolls back while an instance is still draining, and the instance comes back', () => {
    const front = { methods: { wait: (ctx) => ctx.sleep(3_000) } }
    return simulate({ app: shop('1', { front }), nodes: 1 }, async (cluster) => {
      const call = cluster.service('Front').wait()
      await begin(cluster, shop('2', { front }))
      await cluster.sleep(1_000)
      await control(cluster, 'rollback')
      await Promise.all([call, cluster.service('Front').wait()])
      expect((await cluster.partition('shop/Front/0')).replicas).toMatchObject([{ state: 'ready', version: '1' }])
    })
  })

  test('loses no state of a service that a rollback takes away', async () => {
    const others = [defineStatefulService({ name: 'Extra', methods: { add } })]
    await simulate({ app: shop() }, async (cluster) => {
      await cluster.deploy(shop('2', { others }), AUTO)
      await cluster.service('Extra').add('a', 5)
      await control(cluster, 'rollback')
      await cluster.settle()
      await expect(cluster.service('Extra').add('a', 1)).rejects.toMatchObject({ code: 'notFound' })
      await cluster.faults.restartProcess()
      await cluster.settle()
      await cluster.deploy(shop('3', { others }), AUTO)
      expect(await cluster.service('Extra').add('a', 1)).toBe(6)
    })
  })
})

test('an upgrade that would lose state, or makes no sense, is refused with the reason and changes nothing', () =>
  simulate({ app: shop('1', { counter: {} }), nodes: 3 }, async (cluster) => {
    const asStateless = [defineStatelessService({ name: 'Counter' })]
    for (const [app, reason, policy] of [
      [shop('2'), 'drops Counter, whose state would be lost'],
      [shop('2', { others: asStateless }), 'turns Counter from an actor type into a stateless service'],
      [shop('2', { counter: { partitions: 3 } }), 'changes the partitions of Counter'],
      [shop('2', { counter: {}, tally: { persisted: false } }), 'changes whether Tally is persisted'],
      [shop('1', { counter: {} }), 'is deployed already, with different code'],
      [shop('2', { counter: {} }), 'must cover the stable time', { stableMs: 9_000, domainTimeoutMs: 8_000 }],
      [
        shop('2', { counter: {} }),
        'must cover the domain timeout',
        { domainTimeoutMs: 60_000, upgradeTimeoutMs: 50_000 },
      ],
    ])
      await expect(begin(cluster, app, policy)).rejects.toThrow(reason)
    expect(await cluster.api.upgrades({ app: 'shop' })).toEqual([])
  }))

test('a plan says what will change, and changes nothing', () =>
  simulate({ app: shop('1', { front: {} }), nodes: 3 }, async (cluster) => {
    const bundle = await cluster.bundle(shop('2', { counter: {} }))
    expect((await cluster.api.planDeploy({ bundle, parameters: { limit: 5 } })).changes).toEqual([
      'Replaces the code of version 1 with that of 2.',
      'Adds Counter, an actor type with 2 partitions.',
      'Removes Front.',
      'Sets the parameter limit to 5.',
    ])
    expect(await cluster.api.upgrades({ app: 'shop' })).toEqual([])
  }))

test.each([
  ['forward', {}, 'completed', '2'],
  ['back', { onOpen: (ctx) => ctx.node === 'node-2' && Promise.reject(new Error('no')) }, 'rolledBack', '1'],
])('an upgrade carries on %s though the process is killed at every step', (_, hooks, state, version) =>
  simulate({ app: shop('1', FULL), nodes: 3 }, async (cluster) => {
    const load = new Load(cluster, EVERYTHING)
    const slow = { onClose: (ctx) => ctx.sleep(300), onChangeRole: (ctx) => ctx.sleep(100) }
    await begin(cluster, shop('2', { ...FULL, tally: { ...slow, ...hooks } }), {
      stableMs: 500,
      healthTimeoutMs: 2_000,
    })
    const seen = new Set()
    await cluster.until(async () => {
      const { endedAt, state: now } = await latest(cluster)
      const place = `${now} ${await steps(cluster)}`
      if (!seen.has(place)) await cluster.faults.restartProcess(seen.add(place).size % 2 ? 'kill' : 'powerLoss')
      return endedAt !== undefined && (await latest(cluster)).endedAt
    })
    expect(seen.size).toBeGreaterThan(5)
    await cluster.settle()
    expect([(await latest(cluster)).state, await versionsOf(cluster)]).toEqual([state, [version]])
    await load.finish()
  }),
)
