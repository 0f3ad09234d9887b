import { defineStatefulService, defineStatelessService } from 'ripstop'
import { simulate } from 'ripstop/testing'
import { describe, expect, test } from 'vitest'
import { forever, once } from '../lifecycle/transcript.js'
import { healthOf, Load, shop, TALLY, versionsOf } from './shop.js'

const fail = (message) => () => {
  throw new Error(message)
}
const unwell =
  (property, state = 'error') =>
  (ctx) =>
    ctx.health.report({ property, state, description: `${property} is bad` })
const QUICK = { policy: { stableMs: 1_500, healthTimeoutMs: 3_000, domainTimeoutMs: 10_000 } }
const lasted = ({ startedAt, endedAt }) => endedAt - startedAt

describe('under the default policy, a version that', () => {
  test.each([
    ['throws in create', { tally: { create: fail('cannot create') } }, /create threw: cannot create/],
    ['throws in onOpen', { tally: { onOpen: fail('cannot open') } }, /onOpen threw: cannot open/],
    ['throws in run', { tally: { run: fail('cannot run') } }, /run threw: cannot run/],
    ['throws in a stateless run', { front: { run: fail('cannot run') } }, /Front.*run threw: cannot run/],
    [
      'throws in every call',
      { onAdd: (ctx) => ctx.app.version === '2' && fail('no')() },
      /calls to (Tally|Front) threw/,
    ],
    ['throws as each actor activates', { counter: { onActivate: fail('no') } }, /calls to Counter threw/],
    ['reports a health error', { tally: { run: unwell('cache') } }, /cache is bad/],
    ['never opens', { tally: { onOpen: forever } }, /Tally's onOpen to return/],
    [
      'never finishes becoming primary',
      { tally: { onChangeRole: (_, role) => role === 'primary' && forever() } },
      /onChangeRole to return/,
    ],
    [
      'adds a service that never opens',
      { others: [defineStatefulService({ name: 'New', onOpen: forever })] },
      /New's onOpen/,
    ],
  ])('%s rolls back within 90 s, with the culprit named and nothing lost', (_, broken, culprit) =>
    simulate({ app: shop('1', { front: {}, counter: {} }) }, async (cluster) => {
      // The worst case: the new code is primary only once every other domain has it.
      await cluster.wait(cluster.api.movePrimary({ partition: TALLY, to: 'node-4' }))
      const load = new Load(cluster, ['Tally', 'Front', 'Counter'], 400)
      const { state, upgrade } = await cluster.deploy(shop('2', { front: {}, counter: {}, ...broken }))
      expect([state, upgrade.failure?.reason]).toEqual(['rolledBack', 'healthCheck'])
      expect(upgrade.failure.message).toMatch(culprit)
      expect(lasted(upgrade)).toBeLessThan(90_000)
      await cluster.settle()
      expect([await versionsOf(cluster), (await healthOf(cluster, 'shop')).state]).toEqual([['1'], 'ok'])
      await load.finish()
    }),
  )

  test('ignores its signal can be upgraded away from, with no call failed', () =>
    simulate({ app: shop('1', { tally: { run: forever }, front: { run: forever } }), nodes: 3 }, async (cluster) => {
      const load = new Load(cluster, ['Tally', 'Front'], 500)
      expect((await cluster.deploy(shop('2', { front: {} }))).state).toBe('completed')
      expect(await load.finish()).toEqual([])
    }))
})

describe('the gate', () => {
  test('passes a version that throws no more often than the old one', async () => {
    let calls = 0
    const onAdd = () => ++calls % 2 === 0 && calls < 1e9 && fail('bad input')()
    await simulate({ app: shop('1', { onAdd }), nodes: 3 }, async (cluster) => {
      const load = new Load(cluster, ['Tally'], 50)
      await cluster.sleep(3_000)
      expect((await cluster.deploy(shop('2', { onAdd }), QUICK)).state).toBe('completed')
      calls = 1e9
      expect((await load.finish()).length).toBeGreaterThan(50)
    })
  })

  test('can pause in place of rolling back, and an operator decides', () =>
    simulate({ app: shop(), nodes: 3 }, async (cluster) => {
      const onOpen = (ctx) => ctx.node === 'node-0' && unwell('cache')(ctx)
      const policy = { ...QUICK.policy, failureAction: 'pause' }
      const { state, upgrade } = await cluster.deploy(shop('2', { tally: { onOpen } }), { policy })
      expect([state, upgrade.failure.message]).toEqual(['paused', expect.stringContaining('cache is bad')])
      const resumed = await cluster.wait(cluster.api.controlUpgrade({ app: 'shop', action: 'resume' }))
      expect([resumed.state, await versionsOf(cluster)]).toEqual(['succeeded', ['2']])
    }))

  test("judges by the new version's health policy", () =>
    simulate({ app: shop(), nodes: 3 }, async (cluster) => {
      const tally = { onOpen: unwell('cache', 'warning') }
      const strict = shop('2', { tally, healthPolicy: { considerWarningAsError: true } })
      expect((await cluster.deploy(strict, QUICK)).state).toBe('rolledBack')
      expect((await cluster.deploy(shop('3', { tally }), QUICK)).state).toBe('completed')
    }))

  test.each([
    ['upgradeDomainTimeout', { mode: 'auto', domainTimeoutMs: 3_000 }, /Domain 0 took over 3 s.*onOpen to return/],
    ['overallUpgradeTimeout', { mode: 'auto', domainTimeoutMs: 5_000, upgradeTimeoutMs: 6_000 }, /took over 6 s/],
  ])('ends an upgrade that is too slow with %s', (reason, policy, message) =>
    simulate({ app: shop(), nodes: 3 }, async (cluster) => {
      const { state, upgrade } = await cluster.deploy(shop('2', { tally: { onOpen: (ctx) => ctx.sleep(4_000) } }), {
        policy,
      })
      expect([state, upgrade.failure]).toEqual(['rolledBack', { reason, message: expect.stringMatching(message) }])
    }),
  )
})

describe('over a version that is broken already', () => {
  /** Deploys it without waiting for it to work. */
  const overBroken = (broken, test) =>
    simulate({ nodes: 3 }, async (cluster) => {
      await cluster.api.deploy({ bundle: await cluster.bundle(shop('1', broken)) })
      await cluster.sleep(6_000)
      await test(cluster)
    })
  const sidecar = (hooks) => ({ others: [defineStatelessService({ name: 'Sidecar', stopTimeoutMs: 1_000, ...hooks })] })

  test.each([
    ['mends an onOpen that throws', { tally: { onOpen: fail('no') } }, {}],
    ['mends a run that throws', { tally: { run: fail('no') } }, {}],
    ['mends an onOpen that hangs', { tally: { onOpen: forever, stopTimeoutMs: 1_000 } }, {}],
    ['removes the service that cannot open', sidecar({ onOpen: fail('no') }), {}],
    ['leaves a health error as it was', sidecar({ onOpen: unwell('cache') })],
    ['leaves another service unable to open', sidecar({ onOpen: fail('no database') })],
    ['leaves another service hanging', sidecar({ onOpen: forever })],
  ])('a hotfix that %s goes through', (_, broken, fixed = broken) =>
    overBroken(broken, async (cluster) => {
      expect(await cluster.deploy(shop('2', fixed), QUICK)).toMatchObject({ state: 'completed' })
      expect(await cluster.service('Tally').about()).toMatchObject({ version: '2' })
    }),
  )

  test.each([
    [
      'a new error',
      { onOpen: unwell('cache') },
      { onOpen: (ctx) => ['cache', 'disk'].map((name) => unwell(name)(ctx)) },
    ],
    ['an error in place of a warning', { onOpen: unwell('cache', 'warning') }, { onOpen: unwell('cache') }],
    ['a failure of every run, after one run failed once', { run: once(fail('a hiccup')) }, { run: fail('a bug') }],
  ])('a version that brings %s still rolls back', (_, before, after) =>
    overBroken({ tally: before }, async (cluster) => {
      expect(await cluster.deploy(shop('2', { tally: after }))).toMatchObject({ state: 'rolledBack' })
    }),
  )
})

describe('stuck code', () => {
  const stuck = { run: forever, onClose: forever, stopTimeoutMs: 3_600_000 }

  test('does not hold up a rollback', () =>
    simulate({ app: shop(), nodes: 3 }, async (cluster) => {
      const others = [defineStatelessService({ name: 'New', ...stuck })]
      await cluster.deploy(shop('2', { tally: { ...stuck, run: undefined }, others }), { policy: { mode: 'auto' } })
      const rollback = await cluster.wait(cluster.api.controlUpgrade({ app: 'shop', action: 'rollback' }))
      expect(lasted(rollback)).toBeLessThan(20_000)
      expect(await versionsOf(cluster)).toEqual(['1'])
    }))

  test('does not hold up a removal, and the app can be deployed afresh', async () => {
    let aborts = 0
    const hooks = { ...stuck, onAbort: () => aborts++ }
    await simulate({ app: shop('1', { tally: hooks, front: hooks }), nodes: 3 }, async (cluster) => {
      await cluster.service('Tally').add('a', 1)
      await cluster.wait(cluster.api.removeApp({ app: 'shop' }))
      await cluster.sleep(10)
      await expect(cluster.service('Tally').add('a', 1)).rejects.toMatchObject({ code: 'notFound' })
      await cluster.deploy(shop())
      expect(await cluster.service('Tally').add('a', 0)).toBe(0)
      await cluster.sleep(5_000)
      expect(aborts).toBe(6)
    })
  })
})
