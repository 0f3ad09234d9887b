import { setTimeout as delay } from 'node:timers/promises'
import type { Page } from '@playwright/test'
import type { TestCluster } from '../../process/harness.js'
import { open, PAGES, PARTITION, TIME_UNTIL } from './navigation.js'

function summary(times: number[]): string {
  const sorted = times.map(Math.round).sort((a, b) => a - b)
  return `median ${sorted[sorted.length >> 1]} ms, worst ${sorted.at(-1)} ms`
}

/** A first visit has nothing cached. Later ones may show what they showed last while they load. */
export async function measurePages(page: Page, rounds: number): Promise<void> {
  for (const [address, selector] of Object.entries(PAGES)) {
    const times: number[] = []
    for (let round = 0; round < rounds; round++) {
      await open(page, '/backups', 'input[type=file]')
      times.push(await open(page, address, selector))
    }
    console.log(`${address.padEnd(36)} first ${Math.round(times[0]!)} ms, ${summary(times)}`)
  }
}

/** From the time that the engine gave the promotion, to the frame that shows it. Both read this machine's clock. */
export async function measureRoleChanges(page: Page, cluster: TestCluster, rounds: number): Promise<void> {
  await open(page, `/partition?id=${PARTITION}`, '[aria-label^="Primary on"]')
  const times: number[] = []
  for (let round = 0; round < 4 * rounds; round++) {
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
