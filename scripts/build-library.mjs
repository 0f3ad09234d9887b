// Builds what users import: the code into dist/library and its declarations into dist/types.
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join, posix } from 'node:path'
import { bundle } from './lib/bundle.mjs'
import { run } from './lib/run.mjs'

const TYPES = 'dist/types'

await bundle(
  {
    index: 'packages/sdk/src/index.ts',
    client: 'packages/client/src/index.ts',
    resilience: 'packages/resilience/src/index.ts',
    testing: 'packages/simulation/src/index.ts',
  },
  'dist/library',
)

rmSync(TYPES, { recursive: true, force: true })
run('node_modules/typescript/bin/tsc', '--project', 'scripts/tsconfig.types.json')

// Workspace packages are not installed for users, so their names become relative paths.
for (const file of readdirSync(TYPES, { recursive: true }).filter((name) => name.endsWith('.d.ts'))) {
  const toRoot = dirname(file).replaceAll(/[^\\/]+[\\/]?/g, '../')
  const path = join(TYPES, file)
  const text = readFileSync(path, 'utf8').replaceAll(/(['"])@ripstop\/(\w+)(\/\w+)?\1/g, (_, quote, name, subpath) => {
    const { exports } = JSON.parse(readFileSync(`packages/${name}/package.json`, 'utf8'))
    return quote + posix.join(toRoot, name, exports[`.${subpath ?? ''}`].replace(/\.ts$/, '.js')) + quote
  })
  writeFileSync(path, text)
}
