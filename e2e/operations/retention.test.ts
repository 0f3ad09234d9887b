import { join } from 'node:path'
import { defineApp } from 'ripstop'
import { simulate } from 'ripstop/testing'
import { expect, onTestFinished, test } from 'vitest'
import { closeDatabase, openDatabase } from '../../packages/control/src/history/database.js'
import { History } from '../../packages/control/src/history/history.js'
import { makeTempFolder, removeFolder, ROOT } from '../process/harness.js'
import desk from './desk-app.js'

const HOUR_MS = 3_600_000
const DAY_MS = 24 * HOUR_MS

test('only the bundles that a rollback can need stay on disk, and none of a removed app', async () => {
  const version = (number: number) => defineApp({ name: 'desk', version: `${number}`, services: [desk.services[0]] })
  await simulate({ app: version(1), settings: { heartbeatMs: 5_000, leaseMs: 30_000 } }, async (cluster) => {
    const bundles = () =>
      cluster
        .disk('node-0')
        .files()
        .filter(({ path }) => path.startsWith('blobs/'))
    for (const number of [2, 3, 4, 5]) await cluster.deploy(version(number), { policy: { mode: 'auto' } })
    expect(bundles()).toHaveLength(5)
    await cluster.sleep(HOUR_MS)
    expect(bundles()).toHaveLength(2)

    await cluster.wait(await cluster.api.controlUpgrade({ app: 'desk', action: 'rollback' }))
    expect((await cluster.api.status()).apps[0].version).toBe('4')
    await cluster.wait(await cluster.api.removeApp({ app: 'desk' }))
    await cluster.sleep(HOUR_MS)
    expect(bundles()).toEqual([])
  })
})

test('events go after the retention, and the audit log after a year', async () => {
  const folder = makeTempFolder()
  const database = await openDatabase(join(folder, 'history.db'), join(ROOT, 'prisma/migrations'))
  const history = await History.open(database, {
    retentionDays: 7,
    maxBytes: Infinity,
    chaosRuns: async () => [],
    onError: expect.fail,
  })
  onTestFinished(async () => {
    await history.close()
    await closeDatabase(database)
    removeFolder(folder)
  })
  const now = Date.now()
  for (const [sequence, days] of [8, 6, 0].entries()) {
    const at = now - days * DAY_MS
    history.events.add({ type: 'app', message: `${days} days old`, at, source: 'manager', incarnation: 1, sequence })
  }
  await history.events.flush()
  const caller = { token: { id: 'root', label: '', scope: 'admin' }, via: 'token', address: '' } as any
  await history.audit.begin(caller, 'deploy', {})

  await history.prune(now)
  expect((await history.events.query({})).items.map(({ message }) => message)).toEqual(['0 days old', '6 days old'])
  await history.prune(now + 364 * DAY_MS)
  expect((await history.audit.query({})).items).toHaveLength(1)
  await history.prune(now + 366 * DAY_MS)
  expect((await history.audit.query({})).items).toEqual([])
})
