// Writes the fixture of the current release: `npx tsx e2e/formats/write-fixture.ts`, after a build.
// Run it once for each release. The fixtures of earlier releases stay as they are.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import manifest from '../../package.json' with { type: 'json' }
import { makeTempFolder, mustRun, removeFolder, TestCluster, until } from '../process/harness.js'
import { VALUES } from './archive-app.js'
import { connectTo, KEYS, SECRET } from './contents.js'

const CENTURY_MS = 100 * 365 * 86_400_000
const HERE = import.meta.dirname

const folder = makeTempFolder()

async function withCluster(flags: string[], work: (cluster: TestCluster) => Promise<void>): Promise<void> {
  const cluster = await TestCluster.start({ cwd: folder, data: join(folder, 'data'), env: SECRET, flags })
  try {
    await work(cluster)
    await cluster.stop()
  } finally {
    await cluster.dispose()
  }
}

// The first part of the state ends up in a checkpoint, and the second in the log after it.
await withCluster(['--nodes', '3', '--set', 'checkpointBytes=4096'], async (cluster) => {
  await cluster.mustRun('deploy', join(HERE, 'archive-app.ts'), '--secret', 'ARCHIVE_KEY')
  await cluster.mustRun('deploy', '--name', 'archive', '--param', 'label=overridden', '--mode', 'auto')
  await cluster.mustRun('policy', 'set', 'archive', 'reminders', '--max-attempts', '9')
  const { token } = await cluster.mutate('createToken', { scope: 'read', label: 'fixture' })
  writeFileSync(join(folder, 'read-token'), token)

  const archive = connectTo(cluster)
  for (const key of KEYS) await archive.service('Shelf', 'first').put(key, VALUES)
  await archive.actor('Box', 'a').remind(CENTURY_MS)
  await archive.actor('Box', 'a').post()
  await until(async () => (await cluster.query('deadLetters')).items.length === 1, 'the dead letter')
  for (let turn = 0; turn < 99; turn++) await archive.actor('Box', 'a').add(1)
  await until(async () => (await cluster.query('metrics', { from: 0 })).some(({ services }) => services[0]), 'metrics')
})

await withCluster([], async (cluster) => {
  const archive = connectTo(cluster)
  await archive.actor('Box', 'a').add(1)
  await archive.actor('Box', 5n).add(55)
  await until(() => cluster.mustRun('move-primary', 'archive/Box/0'), 'a secondary that can take over')
  await cluster.mustRun('backup', 'archive', '--to', 'backup')
})

const file = join(HERE, 'fixtures', `${manifest.version}.tar.gz`)
await mustRun(['tar', '-czf', file, 'data', 'backup', 'read-token'], { cwd: folder })
removeFolder(folder)
console.log(`Wrote ${file}`)
