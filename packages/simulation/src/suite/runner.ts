import { once } from 'node:events'
import { mkdir, mkdtemp, readFile, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { Worker } from 'node:worker_threads'
import { build, type Plugin } from 'esbuild'
import type { SeedOptions, SeedReport } from './run-seed.js'
import type { SeedRequest } from './worker.js'

/** An edit of the engine's source that exists only in a runner's bundle. */
export interface Patch {
  /** From packages/engine/src. */
  file: string
  /** Must occur exactly once. Any run of white space matches any other. */
  find: string
  replace: string
}

export interface RunOptions extends SeedOptions {
  jobs?: number
  /** Returns true to start no more seeds. */
  onReport(report: SeedReport): boolean | void
}

const ROOT = join(import.meta.dirname, '../../../..')
const CACHE = join(ROOT, 'node_modules/.cache')
/** In real time. Only code that spins takes this long. */
const SEED_TIMEOUT_MS = 600_000
/** Room for most of a seed's garbage to die young. */
const YOUNG_HEAP_MB = 192

/** Runs seeds in worker threads, on one bundle of the simulator and the engine. */
export async function runSeeds(seeds: Iterable<number>, options: RunOptions, patches: Patch[] = []): Promise<void> {
  const { jobs = 1, isTraced, messages } = options
  await mkdir(CACHE, { recursive: true })
  const folder = await mkdtemp(join(CACHE, 'simulation-'))
  const pending = [...seeds].reverse()
  const bundle = join(folder, 'worker.mjs')

  async function work(): Promise<void> {
    const worker = new Worker(bundle, {
      execArgv: isTraced ? ['--enable-source-maps'] : [],
      resourceLimits: { maxYoungGenerationSizeMb: YOUNG_HEAP_MB },
    })
    try {
      for (let seed = pending.pop(); seed !== undefined; seed = pending.pop()) {
        worker.postMessage({ seed, isTraced, messages } satisfies SeedRequest)
        const [report] = (await once(worker, 'message', { signal: AbortSignal.timeout(SEED_TIMEOUT_MS) }).catch(
          (cause: unknown) => {
            pending.length = 0
            throw new Error(`Seed ${seed} spun, or took its thread down`, { cause })
          },
        )) as [SeedReport]
        if (options.onReport(report)) pending.length = 0
      }
    } finally {
      await worker.terminate()
    }
  }

  try {
    await build({
      entryPoints: [join(import.meta.dirname, 'worker.ts')],
      outfile: bundle,
      bundle: true,
      platform: 'node',
      format: 'esm',
      target: 'node20',
      sourcemap: true,
      external: ['esbuild'],
      banner: {
        js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url)",
      },
      plugins: [await patching(patches)],
      logLevel: 'silent',
    })
    await Promise.all(Array.from({ length: jobs }, work))
  } finally {
    await rm(folder, { recursive: true, force: true })
  }
}

/** The patched text of each file, by its path. */
export async function applyPatches(patches: Patch[]): Promise<Map<string, string>> {
  const sources = new Map<string, string>()
  for (const { file, find, replace } of patches) {
    const path = join(ROOT, 'packages/engine/src', file)
    const pattern = new RegExp(find.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&').replace(/\s+/g, '\\s+'))
    const pieces = (sources.get(path) ?? (await readFile(path, 'utf8'))).split(pattern)
    if (pieces.length !== 2) throw new Error(`${file} has this ${pieces.length - 1} times instead of once: ${find}`)
    sources.set(path, pieces.join(replace))
  }
  return sources
}

async function patching(patches: Patch[]): Promise<Plugin> {
  const sources = await applyPatches(patches)
  return {
    name: 'patches',
    setup(bundler) {
      bundler.onLoad({ filter: /\.ts$/ }, ({ path }) =>
        sources.has(path) ? { contents: sources.get(path), loader: 'ts' } : undefined,
      )
    },
  }
}
