import { counterApp } from './counter-app.js'
import { until } from './harness.js'
import { settledVersions, test } from './scenario.js'

test("what an app prints or leaves uncaught is logged against it, with the user's line", async ({ start, expect }) => {
  const cluster = await start()
  const onAdd = `console.warn('printed %d', by); setTimeout(() => { throw new Error('late') }); void Promise.reject(new Error('floating'))`
  const source = counterApp('1.0.0', { onAdd })
  const line = source.split('\n').findIndex((text) => text.includes(onAdd)) + 1
  await cluster.mustRun('deploy', cluster.writeApp(source))
  await cluster.post('counts/actors/Counter/a/add', [2])

  const logs = await until(async () => {
    const stored = await cluster.query('logs', { app: 'counts' })
    return stored.length >= 3 && stored
  }, 'three log lines')
  expect(logs).toMatchObject([
    { level: 'warn', message: 'printed 2' },
    { level: 'error', message: expect.stringMatching(RegExp(`^Uncaught Error: floating\n.*/app\\.ts:${line}:`)) },
    { level: 'error', message: expect.stringMatching(RegExp(`^Uncaught Error: late\n.*/app\\.ts:${line}:`)) },
  ])
  const printed = cluster.output.split('\n').find((text) => text.includes('printed 2'))
  expect(JSON.parse(printed)).toMatchObject({ level: 'warn', app: 'counts', msg: 'printed 2' })

  expect((await cluster.post('counts/actors/Counter/a/add', [1])).body).toBe(3)
  expect(cluster.output).not.toContain('engine is restarting')
})

test('a method that keeps throwing is logged with its line, but not every time', async ({ start, expect }) => {
  const cluster = await start()
  await cluster.mustRun('deploy', cluster.writeApp(counterApp('1.0.0', { onAdd: `throw new Error('cannot add')` })))
  const logs = await until(async () => {
    await Promise.all([1, 2, 3].map((by) => cluster.post('counts/services/Tally/add', [by, 'a'])))
    return cluster.output.includes('more since the last such line') && cluster.mustRun('logs')
  }, 'a line that counts the repeats')
  expect(logs).toMatch(/warn .* Tally\.add threw: cannot add\n +at .*app\.ts:\d+:\d+\)\n/)
})

test('a version that takes the engine down twice after its upgrade has completed is rolled back', async ({
  start,
  expect,
}) => {
  const cluster = await start()
  await cluster.mustRun('deploy', cluster.writeApp(counterApp('1.0.0')))
  await cluster.post('counts/actors/Counter/a/add', [5])
  const bomb = counterApp('2.0.0', { onAdd: 'if (by === 13) setTimeout(() => process.exit(1), 300)' })
  await cluster.mustRun('deploy', cluster.writeApp(bomb), '--mode', 'auto')

  for (const crashes of [1, 2]) {
    const [app] = (await until(() => cluster.status().catch(() => false), 'the status')).apps
    expect(app).toMatchObject({ version: '2.0.0', quarantined: [], upgrade: { state: 'completed' } })
    await cluster.post('counts/actors/Counter/b/add', [13]).catch(() => {})
    await until(() => cluster.output.split('The engine is serving again').length > crashes, 'a restart')
  }
  expect(await settledVersions(cluster)).toEqual(['1.0.0'])
  const app = await until(
    async () => (await cluster.status()).apps.find(({ version }) => version === '1.0.0'),
    'the rollback',
  )
  expect(app).toMatchObject({
    quarantined: ['2.0.0'],
    upgrade: { state: 'rolledBack', failure: { reason: 'quarantined' } },
  })
  expect((await cluster.post('counts/actors/Counter/a/add', [13])).body).toBe(18)
})

test('an app that takes the engine down twice is quarantined, and its neighbour goes on', async ({ start, expect }) => {
  const cluster = await start()
  await cluster.mustRun('deploy', cluster.writeApp(counterApp('1.0.0')))
  // It exits from a timer, while the neighbour's calls keep the marker of the last entered code pointing elsewhere.
  const bomb = counterApp('1.0.0', { onAdd: 'setTimeout(() => process.exit(1), 300)' })
  await cluster.mustRun('deploy', cluster.writeApp(bomb), '--name', 'bomb')

  const isAnswered = async (app, by) => (await cluster.post(`${app}/actors/Counter/a/add`, [by])).status === 200
  await isAnswered('counts', 5)
  for (const crashes of [1, 2]) {
    await until(() => isAnswered('bomb', 1), 'the bomb to be set')
    await until(async () => {
      await isAnswered('counts', 0).catch(() => {})
      return cluster.output.split('The engine is serving again').length > crashes
    }, 'a restart')
  }
  const { apps } = await cluster.status()
  expect(Object.fromEntries(apps.map((app) => [app.name, app.quarantined]))).toEqual({ bomb: ['1.0.0'], counts: [] })
  expect((await cluster.post('counts/actors/Counter/a/add', [0])).body).toBe(5)
  await cluster.mustRun('remove', 'bomb', '--yes')
})
