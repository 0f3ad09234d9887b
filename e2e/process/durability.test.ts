import { setTimeout as delay } from 'node:timers/promises'
import { seededRandom } from '@ripstop/core'
import { describe } from 'vitest'
import { counterApp } from './counter-app.js'
import { until } from './harness.js'
import { partitionIds, progress, settledVersions, test } from './scenario.js'

describe.concurrent('with real processes', { timeout: 240_000 }, () => {
  test('no increment is lost or doubled by moves, node stops and ten kill -9s', async ({ startLoaded, expect }) => {
    const { cluster, load } = await startLoaded({ connections: 16, isRetrying: true })
    const partitions = await partitionIds(cluster)
    const random = seededRandom(1)
    for (let round = 0; round < 10; round++) {
      const node = `node-${round % 5}`
      await settledVersions(cluster)
      await cluster.perform('movePrimary', { partition: partitions[round % partitions.length] })
      await cluster.perform('injectFault', { fault: { kind: 'stop-node', node } })
      await progress(load)
      // The kill lands while a node is down, while it catches up, or in the middle of a move.
      if (round % 3 > 0) await cluster.mutate('healFaults', {})
      if (round % 3 > 1) await cluster.mutate('movePrimary', { partition: partitions[0] }).catch(() => {})
      await delay(random() * 60)
      await cluster.restart()
      await cluster.perform('healFaults', {})
      await progress(load)
    }
    expect(await load.finish()).toEqual([])
    expect(load.failures).toEqual([])
  })

  test('an upgrade carries on after kill -9', async ({ startLoaded, expect }) => {
    const { cluster, load } = await startLoaded({ connections: 4, isRetrying: true, pauseMs: 20 })
    const upgrade = async () => (await cluster.status()).apps[0].upgrade
    const deploy = cluster.cli('deploy', cluster.writeApp(counterApp('2.0.0')), '--stable', '1s')
    await until(async () => (await upgrade()).domains.some(({ step }) => step === 'done'), 'the first domain')
    expect((await upgrade()).state).toBe('rollingForward')
    await cluster.restart()

    await until(async () => (await upgrade()).endedAt, 'the upgrade to end', 120_000)
    expect((await upgrade()).state).toBe('completed')
    expect(await settledVersions(cluster)).toEqual(['2.0.0'])
    expect(await load.finish()).toEqual([])
    await deploy
  })

  test('SIGTERM lets a running call finish, runs the closing hooks and exits with 0', async ({ start, expect }) => {
    const cluster = await start()
    const top = `import { setTimeout } from 'node:timers/promises'`
    const hooks = `onClose(ctx) { ctx.log.info('closed in order') },`
    const source = counterApp('1.0.0', { top, hooks }).replace(
      'async add(ctx, by: number, key: string) {',
      `$& if (by) { console.log('call began'); await setTimeout(1500) }`,
    )
    await cluster.mustRun('deploy', cluster.writeApp(source))
    const call = cluster.post('counts/services/Tally/add', [5, 'a'])
    await until(() => cluster.output.includes('call began'), 'the call to begin')

    expect(await cluster.stop('SIGTERM')).toBe(0)
    expect(await call).toEqual({ status: 200, body: 5 })
    await until(() => cluster.output.includes('closed in order'), 'the closing hook in the log', 5_000)
    await cluster.restart()
    expect(await cluster.post('counts/services/Tally/add', [0, 'a'])).toEqual({ status: 200, body: 5 })
  })

  test('SIGTERM gives a call one drain time, not one at the gateway and another at its node', async ({
    start,
    expect,
  }) => {
    const cluster = await start({ flags: ['--set', 'drainTimeoutMs=4000'] })
    const onAdd = `if (by) {
      console.log('call began')
      while ((await fetch('${cluster.gatewayUrl}/healthz')).ok) await ctx.sleep(20)
      console.log('drain began')
      await ctx.sleep(7_000)
    }`
    const source = counterApp('1.0.0').replace('async add(ctx, by: number, key: string) {', `$& ${onAdd}`)
    await cluster.mustRun('deploy', cluster.writeApp(source))
    const call = cluster.post('counts/services/Tally/add', [5, 'a']).catch(() => undefined)
    await until(() => cluster.output.includes('call began'), 'the call to begin')

    expect(await cluster.stop('SIGTERM')).toBe(0)
    expect((await call)?.status).not.toBe(200)
    expect(cluster.output).toContain('drain began')
    await cluster.restart()
    expect(await cluster.post('counts/services/Tally/add', [0, 'a'])).toEqual({ status: 200, body: 0 })
  })

  test('a stall of the whole process is neither a spin nor a node failure', async ({ startLoaded, expect }) => {
    const { cluster, load } = await startLoaded({ connections: 4, isRetrying: true, pauseMs: 20 })
    process.kill(cluster.pid, 'SIGSTOP')
    await delay(12_000)
    process.kill(cluster.pid, 'SIGCONT')
    await progress(load)
    expect(await load.finish()).toEqual([])
    expect(cluster.output).not.toMatch(/engine is restarting|nodeDown/)
  })
})
