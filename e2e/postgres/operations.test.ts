import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished } from 'vitest'
import { counterApp } from '../process/counter-app.js'
import { RIPSTOP, run, TestCluster, until } from '../process/harness.js'
import { settledVersions } from '../process/scenario.js'
import { TestNode } from './cluster.js'
import { test } from './scenario.js'
import { canRun, PASSWORD } from './server.js'

const ADD = 'counts/actors/Counter/a/add'

describe.skipIf(!canRun('The tests of operating on PostgreSQL'))('on PostgreSQL', () => {
  test('a backup of an embedded cluster restores here, and back', async ({ server, start }) => {
    const embedded = await TestCluster.start()
    onTestFinished(() => embedded.dispose())
    const cluster = await start({ nodeCount: 2 })
    const { control } = cluster
    const [up, down] = [join(embedded.folder, 'up'), join(embedded.folder, 'down')]
    await embedded.mustRun('deploy', embedded.writeApp(counterApp('1.0.0')))
    await embedded.post(ADD, [40])
    await embedded.mustRun('backup', 'counts', '--to', up)
    await control.mustRun('restore', 'counts', '--from', up)
    expect((await cluster.post(ADD, [1])).body).toBe(41)
    expect((await control.post(ADD, [1])).body).toBe(42)
    await control.mustRun('backup', 'counts', '--to', down)
    await embedded.mustRun('restore', 'counts', '--from', down, '--force')
    expect((await embedded.post(ADD, [0])).body).toBe(42)

    await Promise.all(cluster.nodes.map((node) => node.stop()))
    await Promise.all(cluster.nodes.map((node) => node.start()))
    expect((await cluster.post(ADD, [0])).body).toBe(42)
    await control.mustRun('remove', 'counts', '--yes')
    const rows = () => server.query('select from ripstop.log union all select from ripstop.partitions', 'test1')
    await until(async () => (await rows()).length === 0, 'the removed app’s logs to be deleted')
  })

  test('the control plane gathers every node’s logs, and its tokens work at every gateway', async ({ start }) => {
    const cluster = await start()
    const { control } = cluster
    const hooks = `onOpen(ctx) { ctx.log.info('opened on ' + ctx.node) },`
    await control.mustRun('deploy', control.writeApp(counterApp('1.0.0', { hooks })))
    await until(async () => {
      const logs = await control.mustRun('logs')
      return cluster.nodes.every(({ name }) => logs.includes(`opened on ${name}`))
    }, 'the logs of all three')
    expect(cluster.node('n1').output.match(/opened on \w+/g)).toEqual(['opened on n1'])

    const { id, token } = await control.mutate('createToken', { scope: 'call:counts' })
    const statuses = () =>
      Promise.all(
        cluster.nodes.map(async () => (await cluster.post(ADD, [1], { authorization: `Bearer ${token}` })).status),
      )
    await until(async () => (await statuses()).every((status) => status === 200), 'the token to work')
    await control.mutate('revokeToken', { id })
    await until(async () => (await statuses()).every((status) => status === 401), 'the token to be refused')

    expect(await control.query('faultKinds')).toEqual(['restart-replica', 'remove-replica', 'rule'])
    expect((await control.cli('fault', 'quorum-loss', 'counts/Tally/0')).stderr).toContain(
      'only to an embedded cluster',
    )
  })

  test('a version that ends the engine is rolled back, and each node restarts its own engine', async ({
    start,
    startTraffic,
  }) => {
    const cluster = await start()
    const { control } = cluster
    const traffic = await startTraffic(cluster, { isRetrying: true })
    const broken = control.writeApp(counterApp('2.0.0', { hooks: 'onOpen() { process.exit(3) },' }))
    const { code, stdout, stderr } = await control.cli('deploy', broken)
    expect({ code, output: stdout + stderr }).toEqual({ code: 1, output: expect.stringContaining('process.exit(3)') })
    expect(await settledVersions(control)).toEqual(['1.0.0'])
    await traffic.verify()
  })

  test('a mistake at the start gets a clear error that never shows the password', async ({ server, start }) => {
    const cluster = await start({ nodeCount: 0 })
    const url = cluster.postgresUrl
    await expect(cluster.control.status()).rejects.toThrow('No node is the manager')
    const refusal = async (...flags: string[]): Promise<string> => {
      const { code, stdout, stderr } = await run([...RIPSTOP, 'node', '--port', '0', '--name', 'other', ...flags])
      expect(code).not.toBe(0)
      expect(stdout + stderr).not.toContain(PASSWORD)
      return stderr
    }
    const node = await new TestNode('n0', url, { flags: ['--postgres', url] }).start()
    onTestFinished(async () => void (await node.stop('SIGKILL')))
    if (process.platform === 'linux') expect(readFileSync(`/proc/${node.pid}/cmdline`, 'utf8')).not.toContain(PASSWORD)

    expect(await refusal()).toContain('--postgres')
    expect(await refusal('--postgres', url.replace('postgres:', 'mysql:'))).toContain('must look like')
    expect(await refusal('--postgres', url.replace(PASSWORD, `${PASSWORD}x`))).toContain('password authentication')
    expect(await refusal('--postgres', url, '--name', 'n0')).toContain('A node called n0 is running')
    expect(await refusal('--postgres', url, '--name', 'a b')).toContain('letters, digits')
    expect(await refusal('--postgres', url, '--host', '0.0.0.0')).toContain('--advertise')
    expect(await refusal('--postgres', url, '--set', 'leaseMs=2000')).toContain('the same --set leaseMs')
    await server.set('fsync', 'off')
    expect(await refusal('--postgres', url)).toContain('fsync = off')
  })
})
