import { simulate } from 'ripstop/testing'
import { expect, test } from 'vitest'
import { shop } from './shop.js'

const latest = async (cluster) => (await cluster.api.upgrades({ app: 'shop' }))[0]
const control = (cluster, action, policy) => cluster.api.controlUpgrade({ app: 'shop', action, policy })
const begin = async (cluster, app, policy) => cluster.api.deploy({ bundle: await cluster.bundle(app), policy })
const sick = shop('2', { tally: { onOpen: (ctx) => ctx.health.report({ property: 'cache', state: 'error' }) } })

test('a manual upgrade that is resumed as monitored goes on alone, and rolls itself back', () =>
  simulate({ app: shop(), nodes: 3 }, async (cluster) => {
    await cluster.deploy(sick, { policy: { mode: 'manual', stableMs: 1_000 } })
    const resumed = control(cluster, 'resume', { mode: 'monitored', healthTimeoutMs: 3_000 })
    await expect(cluster.wait(resumed)).rejects.toThrow('unhealthy for 3 s')
    expect((await latest(cluster)).policy).toMatchObject({ mode: 'monitored', stableMs: 1_000 })
  }))

test('a longer timeout holds under a new manager, and auto mode ends the check that is running', () =>
  simulate({ app: shop(), nodes: 3 }, async (cluster) => {
    const started = await begin(cluster, sick)
    await control(cluster, 'update', { healthTimeoutMs: 100_000 })
    await cluster.faults.restartManager()
    await cluster.sleep(60_000)
    expect(await latest(cluster)).toMatchObject({
      state: 'rollingForward',
      domains: [{ step: 'checkingHealth' }, {}, {}],
    })
    await control(cluster, 'update', { mode: 'auto' })
    await cluster.sleep(2_000)
    expect((await cluster.api.operation(started)).state).toBe('succeeded')
  }))

test('an update leaves a paused upgrade paused, and one that makes no sense changes nothing', () =>
  simulate({ app: shop(), nodes: 3 }, async (cluster) => {
    await expect(control(cluster, 'update', { mode: 'auto' })).rejects.toThrow('no upgrade under way')
    await cluster.deploy(shop('2'), { policy: { mode: 'manual' } })
    await expect(control(cluster, 'update', { mode: undefined })).rejects.toThrow('Give a mode')
    await expect(control(cluster, 'rollback', { mode: 'auto' })).rejects.toThrow('not with rollback')
    await expect(control(cluster, 'resume', { mode: 'monitored', domainTimeoutMs: 1 })).rejects.toThrow('must cover')
    await control(cluster, 'update', { stableMs: 7 })
    expect(await latest(cluster)).toMatchObject({ state: 'paused', policy: { mode: 'manual', stableMs: 7 } })
  }))
