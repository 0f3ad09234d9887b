import { setTimeout as delay } from 'node:timers/promises'
import type { HealthEntity } from '@ripstop/core'
import { describe, expect, onTestFinished } from 'vitest'
import { counterApp } from '../process/counter-app.js'
import { until } from '../process/harness.js'
import { settledVersions } from '../process/scenario.js'
import { partitionsOf } from './cluster.js'
import { PATIENT, test } from './scenario.js'
import { canRun } from './server.js'

/** Past the deadline of a statement, so that its outcome is unknown. */
const FREEZE_MS = 8_000

describe.skipIf(!canRun('The tests of mishaps on PostgreSQL'))('on PostgreSQL', () => {
  test('a frozen standby, and then a frozen database, lose nothing and move no primary', async ({
    server,
    start,
    startTraffic,
  }) => {
    const standby = await server.addStandby()
    onTestFinished(() => standby.dispose())
    const cluster = await start({ flags: [...PATIENT, '--set', 'balanceIntervalMs=600000'] })
    const traffic = await startTraffic(cluster, { isRetrying: false })
    const epochs = async () => partitionsOf(await cluster.whole()).map(({ epoch }) => epoch)
    const before = await epochs()
    for (const frozen of [standby, server]) {
      frozen.signal('SIGSTOP')
      await delay(FREEZE_MS)
      frozen.signal('SIGCONT')
      await traffic.flows()
    }
    await traffic.verify('lockTimeout')
    expect(await epochs()).toEqual(before)
  })

  test('a node whose writes the database refuses says why', async ({ server, start, startTraffic }) => {
    const cluster = await start()
    const traffic = await startTraffic(cluster, { isRetrying: true })
    await server.query('revoke insert on ripstop.log from ripstop', 'test1')
    await until(async () => {
      const { reasons } = await cluster.control.query<HealthEntity>('health', {})
      return reasons.at(-1)?.includes('permission denied for table log')
    }, 'the reason to show')
    await server.query('grant insert on ripstop.log to ripstop', 'test1')
    await traffic.verify('lockTimeout')
  })

  test('a version that spins stops one node only, and is rolled back', async ({ start, startTraffic }) => {
    const cluster = await start({ flags: PATIENT })
    const { control } = cluster
    const traffic = await startTraffic(cluster, { isRetrying: true })
    const broken = control.writeApp(counterApp('2.0.0', { hooks: 'onOpen() { for (;;); },' }))
    const { code, stdout, stderr } = await control.cli('deploy', broken, '--stable', '100ms')
    expect({ code, output: stdout + stderr }).toEqual({ code: 1, output: expect.stringContaining('spun') })
    expect(await settledVersions(control)).toEqual(['1.0.0'])
    await traffic.verify()
    expect(cluster.nodes.filter(({ output }) => output.includes('The engine is restarting'))).toHaveLength(1)
  })

  test('a new manager finishes the upgrade that its predecessor began', async ({ start, startTraffic }) => {
    const cluster = await start()
    const { control } = cluster
    const traffic = await startTraffic(cluster, { isRetrying: true })
    const deploy = control.cli('deploy', control.writeApp(counterApp('2.0.0')), '--stable', '1s')
    await until(async () => (await control.status()).apps[0]!.upgrade?.state === 'rollingForward', 'the upgrade')
    const manager = await cluster.manager()
    cluster.inService.delete(manager)
    await manager.stop('SIGKILL')
    expect(await deploy).toMatchObject({ code: 0 })
    cluster.inService.add(await manager.start())
    expect(await settledVersions(control)).toEqual(['2.0.0'])
    await traffic.verify()
  })
})
