// Each fixture is a data folder and a backup, as some release wrote them. Every later release must open both.
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, onTestFinished } from 'vitest'
import manifest from '../../package.json' with { type: 'json' }
import { makeTempFolder, mustRun, removeFolder, type TestCluster } from '../process/harness.js'
import { settledVersions, test } from '../process/scenario.js'
import { VALUES } from './archive-app.js'
import { connectTo, KEYS, SECRET } from './contents.js'

const FIXTURES = join(import.meta.dirname, 'fixtures')

async function expectContents(cluster: TestCluster): Promise<void> {
  const archive = connectTo(cluster)
  onTestFinished(() => archive.close())
  // Both are found by a hash, which must not change either.
  const [shelf, box] = [archive.service('Shelf', 'first'), archive.actor('Box', 'a')]
  const { entries, order, pooled } = await shelf.contents()
  expect(new Map(entries as any)).toStrictEqual(new Map(KEYS.map((key) => [key, VALUES])))
  expect([order, pooled]).toEqual([KEYS, KEYS.length])
  expect(await box.add(1)).toBe(101)
  expect(await archive.actor('Box', 5n).add(0)).toBe(55)
  expect(await box.reminders()).toEqual([['far', 'later']])
  expect(await box.settings()).toEqual({ label: 'overridden', secretLength: SECRET.ARCHIVE_KEY.length })

  expect((await cluster.query('deadLetters')).items).toMatchObject([
    { name: 'refuse', attempts: [{ error: { message: 'Not at this address' } }] },
  ])
  const policies = await cluster.query('policies')
  expect(policies.find(({ name }) => name === 'reminders').effective.retry.maxAttempts).toBe(9)
  expect(await settledVersions(cluster)).toEqual(['1.0.0'])
}

test('this release has a fixture', () => {
  expect(readdirSync(FIXTURES)).toContain(`${manifest.version}.tar.gz`)
})

describe.each(readdirSync(FIXTURES))('%s', (name) => {
  const folder = makeTempFolder()
  beforeAll(() => mustRun(['tar', '-xzf', join(FIXTURES, name), '--no-same-owner'], { cwd: folder }))
  afterAll(() => removeFolder(folder))

  test('its data folder opens, with its state, tokens and history', async ({ start }) => {
    expect(readdirSync(join(folder, 'data/nodes/node-0/log')).join()).toMatch(/\.checkpoint.*\.log/)
    const startedAt = Date.now()
    const cluster = await start({ data: join(folder, 'data'), flags: ['--retention-days', '36500'] })
    await expectContents(cluster)
    // Damage would be mended from the other nodes, and so hide a file that this release cannot read.
    expect(cluster.output).not.toMatch(/damaged/i)

    const headers = { authorization: `Bearer ${readFileSync(join(folder, 'read-token'), 'utf8')}` }
    expect((await fetch(`${cluster.url}/api/trpc/status`, { headers })).status).toBe(200)
    expect(await cluster.query('upgrades', { app: 'archive' })).toMatchObject([{ state: 'completed' }])
    expect((await cluster.query('events', { types: ['app'], to: startedAt })).items).toMatchObject([
      { message: 'archive 1.0.0 was deployed' },
    ])
    expect((await cluster.query('audit', { action: 'backup' })).items).toMatchObject([
      { target: 'archive', outcome: 'ok' },
    ])
    const frames = await cluster.query('metrics', { from: 0, to: startedAt })
    expect(frames.flatMap(({ services }) => services).map(({ app }) => app)).toContain('archive')
  })

  test('its backup restores into a new cluster', async ({ start }) => {
    const cluster = await start({ env: SECRET })
    await cluster.mustRun('restore', 'archive', '--from', join(folder, 'backup'), '--secret', 'ARCHIVE_KEY')
    await expectContents(cluster)
  })
})
