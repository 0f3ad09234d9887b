import type { Page } from '@playwright/test'

export const PARTITION = 'wide/Counter/500'

/** Each address, with an element that it has only once its data has come. */
export const PAGES: Record<string, string> = {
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
export const TIME_UNTIL = `async (act, selector) => {
  const startedAt = performance.now()
  await act()
  do await new Promise(requestAnimationFrame)
  while (!document.querySelector('main ' + selector))
  await new Promise((resolve) => setTimeout(resolve))
  return performance.now() - startedAt
}`

export function open(page: Page, address: string, selector: string): Promise<number> {
  return page.evaluate(
    `(${TIME_UNTIL})(() => next.router.push(${JSON.stringify(address)}), ${JSON.stringify(selector)})`,
  )
}
