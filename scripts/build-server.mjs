// Builds the `ripstop` command and its worker threads into dist/server, and the sample apps into dist/samples.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { bundleApp, describeBundle } from '@ripstop/host/bundler'
import { bundle, writeAtomically } from './lib/bundle.mjs'

await bundle(
  {
    cli: 'apps/cli/src/main.ts',
    'engine-worker': 'packages/host/src/engine/engine-worker.ts',
    'inspect-worker': 'packages/host/src/bundler/inspect-worker.ts',
  },
  'dist/server',
)

const catalog = JSON.parse(readFileSync('apps/samples/catalog.json', 'utf8'))
const samples = await Promise.all(
  catalog.map(async ({ path, ...sample }) => {
    const code = await bundleApp(join('apps/samples', path))
    writeAtomically(`dist/samples/${sample.id}.ripstop`, code)
    const { name, version } = describeBundle(code).manifest
    return { ...sample, app: name, version }
  }),
)
writeAtomically('dist/samples/catalog.json', JSON.stringify(samples))
