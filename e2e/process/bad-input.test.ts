import { once } from 'node:events'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { counterApp } from './counter-app.js'
import { RIPSTOP, run, TestCluster, writeFiles } from './harness.js'

let cluster: TestCluster
beforeAll(async () => {
  cluster = await TestCluster.start()
  await cluster.mustRun('deploy', cluster.writeApp(counterApp('1.0.0')))
  await cluster.post('counts/actors/Counter/a/add', [7])
})
afterAll(() => cluster.dispose())

async function expectRefusal(outcome, code: number, message: RegExp) {
  expect(outcome).toMatchObject({ code, stderr: expect.stringMatching(message) })
  expect(outcome.stderr).not.toMatch(/dist.server|node:internal/)
  const { apps } = await cluster.status()
  expect(apps.map(({ name, version, upgrade }) => [name, version, upgrade])).toEqual([['counts', '1.0.0', undefined]])
  expect((await cluster.post('counts/actors/Counter/a/add', [0])).body).toBe(7)
}

describe.concurrent('deploy changes nothing, and says why, for', () => {
  const next = counterApp('2.0.0')
  test.each([
    ['a syntax error', counterApp('2.0.0', { top: 'const x = ;' }), /app\.ts:2:11: Unexpected ";"/],
    ['a missing default export', next.replace('export default', 'export const app ='), /no default export/],
    ['a duplicate name', next.replace(`name: 'Tally'`, `name: 'Counter'`), /app\.ts:\d+:\d+: .*Counter/],
    ['a misspelt option', next.replace('partitions:', 'partitons:'), /app\.ts:3:\d+: .*partitons.*partitions/],
    ['the same version with other code', counterApp('1.0.0', { onAdd: 'by++' }), /1\.0\.0.*code/],
    ['a top level that throws', counterApp('2.0.0', { top: 'JSON.parse("{")' }), /app\.ts:2:6: .*SyntaxError/],
    ['a top level that exits', counterApp('2.0.0', { top: 'process.exit(4)' }), /process\.exit\(4\) as it loaded/],
    ['a top level that spins', counterApp('2.0.0', { top: 'for (;;);' }), /did not load within 10 s/],
  ])('%s', async (_, source, message) => {
    await expectRefusal(await cluster.cli('deploy', cluster.writeApp(source)), 1, message)
  })
})

test('the same code, saved by a Windows editor in a folder with spaces and accents, is the same version', async () => {
  const source = `\uFEFF${counterApp('1.0.0').replaceAll('\n', '\r\n')}`
  const folder = writeFiles(join(cluster.folder, 'mon café'), { 'app.ts': source })
  await expectRefusal(await cluster.cli('deploy', folder), 0, /(?:)/)
})

describe('up refuses', () => {
  const up = (...flags: string[]) =>
    run([...RIPSTOP, 'up', '--no-open', '--no-demo', '--data', join(cluster.folder, 'other'), ...flags])

  test('a data folder that is in use', async () => {
    await expectRefusal(await up('--port', '0', '--data', cluster.data), 1, /already running on the data folder/)
  })

  test('a port that is in use', async () => {
    const squatter = createServer().listen(0, '127.0.0.1')
    await once(squatter, 'listening')
    const { port } = squatter.address() as any
    await expectRefusal(await up('--port', `${port}`, '--gateway-port', '0'), 1, RegExp(`${port}.* in use.*--port`))
    await expectRefusal(await up('--port', '0', '--gateway-port', `${port}`), 1, RegExp(`${port} is in use.*--gateway`))
    squatter.close()
  })

  test('a data folder that is a file', async () => {
    const file = join(cluster.writeApp(''), 'app.ts')
    await expectRefusal(await up('--port', '0', '--data', file), 1, /Cannot use .*app\.ts as the data folder/)
  })

  test('a lock file that holds something', async () => {
    const folder = writeFiles(join(cluster.folder, 'locked'), { lock: 'not a lock at all' })
    await expectRefusal(await up('--port', '0', '--data', folder), 1, /"lock" should be empty/)
  })

  test('a lease that is too short for the heartbeat', async () => {
    await expectRefusal(await up('--set', 'leaseMs=300'), 2, /leaseMs \(300\) must be at least 3 times heartbeatMs/)
  })

  test.each([
    [['--port', '80x'], /whole number from 0 to 65535/],
    [['--nodes', '0'], /whole number from 1 to 100/],
    [['--host', ''], /IP address or a host name/],
    [['--public-url', 'example.com'], /starts with http/],
    [['--set', 'leasems=5'], /Did you mean leaseMs\?/],
    [['--set', 'leaseMs=soon'], /whole number/],
    [['--no-dmeo'], /Did you mean --no-demo\?/],
  ])('%j', async (flags, message) => {
    await expectRefusal(await up(...flags), 2, message)
  })
})

test('a mistyped command gets a suggestion', async () => {
  await expectRefusal(await cluster.cli('depoly'), 2, /Did you mean deploy\?/)
})
