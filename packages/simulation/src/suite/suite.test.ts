import { expect, test } from 'vitest'
import { PLANTED_BUGS } from './planted-bugs.js'
import { runSeed } from './run-seed.js'
import { applyPatches, runSeeds } from './runner.js'
import { CI_SEEDS, seedRange } from './seeds.js'

async function reportsOf(seeds, options) {
  const reports = []
  await runSeeds(seeds, { ...options, onReport: (report) => void reports.push(report) })
  return reports.sort((a, b) => a.seed - b.seed)
}

test('the fixed seeds pass, and so does every seed that once failed', { timeout: 600_000 }, async () => {
  const reports = await reportsOf(CI_SEEDS, { jobs: 2 })
  const failures = reports
    .filter(({ failure }) => failure)
    .map(({ seed, failure }) => `npm run simulate -- --seed ${seed}\n${failure.message}`)
  expect(failures).toEqual([])
  expect(reports).toHaveLength(CI_SEEDS.length)
})

test('a seed has one trace hash: bundled or not, with stacks or without, and whatever ran before it', async () => {
  const seeds = seedRange(1, 2)
  const hashes = []
  for (const seed of seeds) hashes.push((await runSeed(seed)).traceHash)
  const bundled = await reportsOf(seeds.toReversed(), {})
  expect(bundled.map(({ traceHash }) => traceHash)).toEqual(hashes)
  expect(new Set(hashes).size).toBe(seeds.length)
})

test.each(PLANTED_BUGS)('the patch still fits the engine: $name', async ({ patches }) => {
  const sources = await applyPatches(patches)
  expect(sources.size).toBeGreaterThan(0)
})
