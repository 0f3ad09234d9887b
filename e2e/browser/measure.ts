// Measures the dashboard under full load. It is a benchmark, and asserts nothing:
//   npx tsx e2e/browser/measure.ts speed [--rounds 5]
//   npx tsx e2e/browser/measure.ts memory [--seconds 450] [--page ADDRESS]...
//   npx tsx e2e/browser/measure.ts cost [--rounds 5] [--small] [--page ADDRESS]...
// The cluster has 1,000 busy partitions and a million keys (--keys), or with --small four partitions called over HTTP.
import { loadavg } from 'node:os'
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { parseArgs } from 'node:util'
import { chromium } from '@playwright/test'
import { HttpCaller } from '../../packages/bench/src/tools/http-caller.js'
import config from '../../playwright.config.mjs'
import { ROOT, TestCluster } from '../process/harness.js'
import { measureCost } from './measures/cost.js'
import { watchMemory } from './measures/memory.js'
import { measurePages, measureRoleChanges } from './measures/speed.js'

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    keys: { type: 'string', default: '1000000' },
    rounds: { type: 'string', default: '5' },
    seconds: { type: 'string', default: '450' },
    small: { type: 'boolean' },
    page: { type: 'string', multiple: true },
  },
})
const [measure = 'speed'] = positionals
if (!['speed', 'memory', 'cost'].includes(measure) || (flags.small && measure !== 'cost')) {
  throw new Error('Choose speed, memory, cost, or cost --small')
}

const KEYS_PER_CALL = 10_000
const CALLERS_INSIDE = 32
const HTTP_CALLERS = 64
const ACTORS = 1_000

async function loadWidely(cluster: TestCluster): Promise<void> {
  for (let from = 0; from < Number(flags.keys); from += KEYS_PER_CALL) {
    await cluster.post('lab/services/Store/fill', [from, KEYS_PER_CALL])
  }
  await cluster.mustRun('deploy', join(ROOT, 'e2e/browser/wide-app.ts'), '--param', `callers=${CALLERS_INSIDE}`)
}

/** Ends only by failing, as it does when the cluster stops. */
async function keepCalling({ gatewayUrl, token }: TestCluster): Promise<never> {
  const caller = await HttpCaller.open(gatewayUrl, token)
  for (;;) {
    const status = await caller.post(`/apps/lab/actors/Counter/${Math.floor(Math.random() * ACTORS)}/add`, '[1]')
    if (status !== 200) throw new Error(`A call was answered with ${status}`)
  }
}

const cluster = await TestCluster.start()
const browser = await chromium.launch(config.use!.launchOptions)

async function run(): Promise<void> {
  const page = await browser.newPage({ viewport: config.use!.viewport })
  await page.goto(cluster.signInUrl)
  const calls = page.locator('dt:text-is("Calls per second") + dd')
  await calls.waitFor()
  await delay(5_000)
  console.log(`${await calls.innerText()} calls a second; the machine's load average is ${loadavg()[0]}`)
  const rounds = Number(flags.rounds)
  if (measure === 'memory') return watchMemory(page, cluster, Number(flags.seconds), flags.page)
  if (measure === 'cost') {
    const busiest = ['/', `/actors?app=${flags.small ? 'lab' : 'wide'}&type=Counter`]
    return measureCost(page, cluster, flags.page ?? busiest, rounds)
  }
  await measurePages(page, rounds)
  await measureRoleChanges(page, cluster, rounds)
}

try {
  await cluster.mustRun('deploy', join(ROOT, 'e2e/browser/lab-app.ts'))
  if (!flags.small) await loadWidely(cluster)
  await Promise.race([run(), ...Array.from({ length: flags.small ? HTTP_CALLERS : 0 }, () => keepCalling(cluster))])
} finally {
  await browser.close()
  await cluster.dispose()
}
