// Brings a checkout up to date: installs if the lockfile changed, then builds whatever turbo finds stale.
// It runs before anything is installed, so it uses Node's built-in modules only.
import { createHash } from 'node:crypto'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { run } from './lib/run.mjs'

// npm also runs `prepare` in an installed copy that a project links to. That copy is built, and has no sources.
if (!existsSync('turbo.json')) process.exit(0)

const STAMP = 'node_modules/.ripstop-lockfile-hash'
const lockfileHash = createHash('sha256').update(readFileSync('package-lock.json')).digest('hex')
const isInstalled = existsSync('node_modules/turbo')
const isStampCurrent = existsSync(STAMP) && readFileSync(STAMP, 'utf8') === lockfileHash
const isInstalling = ['install', 'ci'].includes(process.env.npm_command)

if (!isInstalled || !(isStampCurrent || isInstalling)) {
  console.error('Installing dependencies...')
  // Without --ignore-scripts, npm would run `prepare`, which is this script.
  const flags = ['--ignore-scripts', '--include=dev', '--no-audit', '--no-fund', '--loglevel=error', '--dry-run=false']
  run(process.env.npm_execpath, ...(isInstalled ? ['install', '--no-save'] : ['ci']), ...flags)
}
if (!isStampCurrent) writeFileSync(STAMP, lockfileHash)

if (!existsSync('dist')) console.error('Building. The first time takes a minute or two...')
run('node_modules/turbo/bin/turbo', 'run', 'build', 'build:server', 'build:library', '--output-logs=errors-only')

if (existsSync('apps/dashboard/.next/node_modules')) {
  console.error('The dashboard imports server code. Next links it in a way that `npm pack` drops; import types only.')
  process.exit(1)
}
