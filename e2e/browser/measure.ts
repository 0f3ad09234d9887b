// Measures the dashboard over 1,000 partitions and a million keys. It is a benchmark, and asserts nothing:
//   npx tsx e2e/browser/measure.ts [--callers 32] [--keys 1000000] [--rounds 5] [--watch-seconds 120]
import { loadavg } from 'node:os'
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { parseArgs } from 'node:util'
import { chromium, type Page } from '@playwright/test'
import config from '../../playwright.config.mjs'
import { ROOT, TestCluster } from '../process/harness.js'

const { values: flags } = parseArgs({
  options: {
    callers: { type: 'string', default: '32' },
    keys: { type: 'string', default: '1000000' },
    rounds: { type: 'string', default: '5' },
    'watch-seconds': { type: 'string', default: '120' },
  },
})
const KEYS_PER_CALL = 10_000
const WATCHED_PAGES = ['/', '/events', '/timeline'] as const
const SAMPLES = 5
const PARTITION = 'wide/Counter/500'

/** Each address, with an element that it has only once its data has come. */
const PAGES = {
  '/': '[aria-label="Replicas by node"] tbody a',
  '/apps': '[aria-label="Apps"] td',
  '/app?name=wide': '[aria-label="Partitions"] td',
  [`/partition?id=${PARTITION}`]: '[aria-label^="Primary on"]',
  '/nodes?node=node-0': '[aria-label="Replicas on this node"] td',
  '/health': '[aria-label="Health tree"] td',
  '/timeline': '[aria-label^="Primary on"]',
  '/events': '[aria-label="Events"] td',
  '/state?partition=lab/Store/0': '[aria-label="Entries"] td',
  '/locks': '[aria-label="Wait-for graph"]',
  '/actors?app=wide&type=Counter': '[aria-label="Spread"] td',
  '/policies': '[aria-label="Policies"] td',
  '/dead-letters': '.lucide-mail-check',
}

/** In the page: does one thing, and times it until the frame after the one that has `selector`. */
const TIME_UNTIL = `async (act, selector) => {
  const startedAt = performance.now()
  await act()
  do await new Promise(requestAnimationFrame)
  while (!document.querySelector('main ' + selector))
  await new Promise((resolve) => setTimeout(resolve))
  return performance.now() - startedAt
}`

function open(page: Page, address: string, selector: string): Promise<number> {
  return page.evaluate(
    `(${TIME_UNTIL})(() => next.router.push(${JSON.stringify(address)}), ${JSON.stringify(selector)})`,
  )
}

function summary(times: number[]): string {
  const sorted = times.map(Math.round).sort((a, b) => a - b)
  return `median ${sorted[sorted.length >> 1]} ms, worst ${sorted.at(-1)} ms`
}

async function measurePages(page: Page): Promise<void> {
  for (const [address, selector] of Object.entries(PAGES)) {
    const times: number[] = []
    for (let round = 0; round < Number(flags.rounds); round++) {
      await open(page, '/backups', 'input[type=file]')
      times.push(await open(page, address, selector))
    }
    console.log(`${address.padEnd(36)} ${summary(times)}, ${await page.locator('*').count()} elements`)
  }
}

/** From the time that the engine gave the promotion, to the frame that shows it. Both read this machine's clock. */
async function measureRoleChanges(page: Page, cluster: TestCluster): Promise<void> {
  await open(page, `/partition?id=${PARTITION}`, '[aria-label^="Primary on"]')
  const times: number[] = []
  for (let round = 0; round < 4 * Number(flags.rounds); round++) {
    const move = page.getByRole('button', { name: /^Make primary/ }).first()
    const to = (await move.getAttribute('aria-label'))!.split(' ').at(-1)!
    const shownAt = page.evaluate<number>(`(${TIME_UNTIL})(() => {}, 'dd a[href$="${to}"]').then(Date.now)`)
    await cluster.mutate('movePrimary', { partition: PARTITION, to })
    await shownAt
    await delay(300)
    const { items } = await cluster.query('events', { partition: PARTITION, node: to, types: ['role'], limit: 1 })
    times.push((await shownAt) - items[0].at)
  }
  console.log(`${'A role change shows after'.padEnd(36)} ${summary(times)}`)
}

/** The tab stays on each of its busiest pages while primaries move, one after another, to keep events flowing. */
async function watchMemory(page: Page, cluster: TestCluster): Promise<void> {
  const session = await page.context().newCDPSession(page)
  const stepMs = (Number(flags['watch-seconds']) * 1_000) / WATCHED_PAGES.length / SAMPLES
  let moves = 0
  for (const address of WATCHED_PAGES) {
    await open(page, address, PAGES[address])
    const samples: string[] = []
    while (samples.length < SAMPLES) {
      for (const end = Date.now() + stepMs; Date.now() < end; await delay(20)) {
        // A move is refused while balancing is moving that partition, which makes events too.
        await cluster.mutate('movePrimary', { partition: `wide/Counter/${moves++ % 1_000}` }).catch(() => {})
      }
      await session.send('HeapProfiler.collectGarbage')
      const { usedSize } = await session.send('Runtime.getHeapUsage')
      const { nodes } = await session.send('Memory.getDOMCounters')
      samples.push(`${(usedSize / 2 ** 20).toFixed(1)} MiB, ${nodes} nodes`)
    }
    console.log(`${address.padEnd(12)} ${samples.join(' | ')} (${moves} moves so far)`)
  }
}

const cluster = await TestCluster.start()
const browser = await chromium.launch(config.use!.launchOptions)
try {
  await cluster.mustRun('deploy', join(ROOT, 'e2e/browser/lab-app.ts'))
  for (let from = 0; from < Number(flags.keys); from += KEYS_PER_CALL) {
    await cluster.post('lab/services/Store/fill', [from, KEYS_PER_CALL])
  }
  await cluster.mustRun('deploy', join(ROOT, 'e2e/browser/wide-app.ts'), '--param', `callers=${flags.callers}`)
  const page = await browser.newPage({ viewport: config.use!.viewport })
  await page.goto(cluster.signInUrl)
  const calls = page.locator('dt:text-is("Calls per second") + dd')
  await calls.waitFor()
  await delay(5_000)
  console.log(`${await calls.innerText()} calls a second; the machine's load average is ${loadavg()[0]}`)
  if (Number(flags.rounds) > 0) {
    await measurePages(page)
    await measureRoleChanges(page, cluster)
  }
  if (Number(flags['watch-seconds']) > 0) await watchMemory(page, cluster)
} finally {
  await browser.close()
  await cluster.dispose()
}
