import { mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { build } from 'esbuild'

/** A running server loads chunks lazily, so those of the previous builds stay for a while. */
const KEEP_OLD_CHUNKS_MS = 30 * 60_000

/** Lets bundled CommonJS packages require Node's modules. */
const BANNER = `import { createRequire as __createRequire } from 'node:module'
const require = __createRequire(import.meta.url)`

/** Readers never see half a file, even when two builds run at once. */
export function writeAtomically(path, contents) {
  const temporary = `${path}.${process.pid}.tmp`
  mkdirSync(dirname(path), { recursive: true })
  writeFileSync(temporary, contents)
  renameSync(temporary, path)
}

/** Bundles `entryPoints` (name → source file) and the chunks that they share into one flat folder. */
export async function bundle(entryPoints, outdir) {
  const { outputFiles } = await build({
    entryPoints,
    outdir,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    external: ['next', 'esbuild', 'libsql', 'bufferutil', 'utf-8-validate', 'pg-native'],
    banner: { js: BANNER },
    write: false,
  }).catch(() => process.exit(1)) // esbuild has printed the errors.

  const isEntry = (file) => Number(basename(file.path, '.js') in entryPoints)
  for (const file of outputFiles.toSorted((a, b) => isEntry(a) - isEntry(b))) writeAtomically(file.path, file.contents)

  for (const path of readdirSync(outdir).map((name) => join(outdir, name))) {
    const writtenAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0
    if (Date.now() - writtenAt > KEEP_OLD_CHUNKS_MS) rmSync(path, { force: true })
  }
}
