import { setTimeout as delay } from 'node:timers/promises'
import type { Page } from '@playwright/test'
import type { TestCluster } from '../../process/harness.js'
import { open, PAGES } from './navigation.js'

const WATCHED_PAGES = ['/', '/events', '/timeline']
const SAMPLES = 5

/** The tab stays on each of its busiest pages while primaries move, one after another, to keep events flowing. */
export async function watchMemory(
  page: Page,
  cluster: TestCluster,
  seconds: number,
  addresses = WATCHED_PAGES,
): Promise<void> {
  const session = await page.context().newCDPSession(page)
  const stepMs = (seconds * 1_000) / addresses.length / SAMPLES
  let moves = 0
  for (const address of addresses) {
    await open(page, address, PAGES[address] ?? 'h1')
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
