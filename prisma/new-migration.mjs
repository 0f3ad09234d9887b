// `node prisma/new-migration.mjs NAME` writes the SQL that takes the existing migrations to schema.prisma.
// With `--check` it only prints that SQL, and fails if there is any.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { PrismaLibSql } from '@prisma/adapter-libsql'
import { bindMigrationAwareSqlAdapterFactory } from '@prisma/driver-adapter-utils'
import * as bindings from '@prisma/schema-engine-wasm/schema_engine_bg'

const name = process.argv[2] ?? ''
if (name !== '--check' && !/^\w+$/.test(name)) {
  console.error('Usage: node prisma/new-migration.mjs NAME | --check')
  process.exit(2)
}

const here = (path) => new URL(path, import.meta.url)
const schema = readFileSync(here('schema.prisma'), 'utf8')
const existing = readdirSync(here('migrations'))
  .filter((entry) => /^\d+_/.test(entry))
  .sort()

// The engine's libsql adapter runs only the first statement of a script, so each is given as a migration of its own.
const statements = existing
  .flatMap((folder) => readFileSync(here(`migrations/${folder}/migration.sql`), 'utf8').split(/;\s*$/m))
  .filter((statement) => statement.trim() !== '')

// The WebAssembly build of the schema engine needs no download.
const wasm = readFileSync(new URL('schema_engine_bg.wasm', import.meta.resolve('@prisma/schema-engine-wasm')))
const { instance } = await WebAssembly.instantiate(wasm, { './schema_engine_bg.js': bindings })
bindings.__wbg_set_wasm(instance.exports)
instance.exports.__wbindgen_start?.()
const engine = await bindings.SchemaEngine.new(
  { datamodels: [['schema.prisma', schema]] },
  () => {},
  bindMigrationAwareSqlAdapterFactory(new PrismaLibSql({ url: ':memory:' })),
)

const { exitCode, stdout: sql } = await engine.diff({
  from: {
    tag: 'migrations',
    baseDir: 'migrations',
    shadowDbInitScript: '',
    lockfile: { path: 'migration_lock.toml', content: readFileSync(here('migrations/migration_lock.toml'), 'utf8') },
    migrationDirectories: statements.map((value, index) => ({
      path: String(index).padStart(6, '0'),
      migrationFile: { path: 'migration.sql', content: { tag: 'ok', value } },
    })),
  },
  to: { tag: 'schemaDatamodel', files: [{ path: 'schema.prisma', content: schema }] },
  script: true,
  exitCode: true,
  filters: { externalTables: [], externalEnums: [] },
})

if (exitCode === 0) console.log('The migrations match the schema.')
else if (name === '--check') {
  console.error(`The migrations lack:\n${sql}`)
  process.exitCode = 1
} else {
  const folder = `migrations/${String(existing.length + 1).padStart(4, '0')}_${name}`
  mkdirSync(here(folder))
  writeFileSync(here(`${folder}/migration.sql`), sql)
  console.log(`Wrote prisma/${folder}/migration.sql`)
}
