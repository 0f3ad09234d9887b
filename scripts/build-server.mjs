// Builds the `ripstop` command and its worker threads into dist/server, and the sample apps into dist/samples.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { bundleApp } from '../packages/host/src/bundler/bundle-app.js'
import { bundle, writeAtomically } from './lib/bundle.mjs'

await bundle(
  {
    cli: 'apps/cli/src/main.ts',
    'engine-worker': 'packages/host/src/engine/engine-worker.ts',
    'inspect-worker': 'packages/host/src/environment/inspect-worker.ts',
  },
  'dist/server',
)

const catalog = JSON.parse(readFileSync('apps/samples/catalog.json', 'utf8'))
const samples = await Promise.all(
  catalog.map(async ({ path, ...sample }) => ({ ...sample, bundle: await bundleApp(join('apps/samples', path)) })),
)
writeAtomically('dist/samples/samples.json', JSON.stringify(samples))
