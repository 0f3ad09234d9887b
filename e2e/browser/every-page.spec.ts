import { AxeBuilder } from '@axe-core/playwright'
import type { Page } from '@playwright/test'
import { button, card, dialog, expect, heading, rows, stat, test, visit } from './fixtures.js'

test.use({ app: 'shop' })

/** Each address, with something that it shows only once its data has come. */
const PAGES = {
  '/': 'more like it',
  '/apps': 'Job queue',
  '/app?name=shop': 'shop/Cart/3',
  '/app?name=shop&tab=logs': 'The receipt printer is jammed',
  '/upgrade?app=shop': 'has not been upgraded',
  '/partition?id=shop/Bank/0': 'is primary of',
  '/nodes': 'node-4 is down',
  '/nodes?node=node-0': 'node-0 is up',
  '/health': 'more like it',
  '/timeline': 'shop/Bank/0',
  '/events': 'New ones arrive',
  '/state': 'account-00',
  '/locks': 'Victim',
  '/actors': 'Cart',
  '/actors?app=shop&type=Cart': 'customer-',
  '/actors?app=shop&type=Cart&id=ours': 'tent',
  '/policies': 'transact',
  '/policies?app=shop&policy=payments': 'Attempts per second',
  '/policies?app=shop&policy=payments&tab=settings': 'Worst case',
  '/dead-letters': 'The receipt printer is jammed',
  '/faults': 'Slow a disk',
  '/chaos': 'Chaos has not run yet',
  '/backups': 'Choose a backup',
  '/access': 'Create token',
  '/access?tab=audit': 'injectFault',
}

const VIEWS = [
  { name: 'wide and light', colorScheme: 'light', viewport: { width: 1440, height: 900 } },
  { name: 'narrow and dark', colorScheme: 'dark', viewport: { width: 390, height: 844 } },
] as const

async function seriousFindings(page: Page): Promise<string[]> {
  // No page has a frame, so axe can skip the slow way that it looks into them.
  const { violations } = await new AxeBuilder({ page })
    .setLegacyMode()
    .options({ resultTypes: ['violations'] })
    .analyze()
  return violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`))
}

for (const { name, ...view } of VIEWS) {
  test.describe(() => {
    test.use(view)

    test(`every page of a cluster in trouble fits, passes axe and logs no error: ${name}`, async ({
      page,
      cluster,
      consoleErrors,
    }) => {
      await cluster.post('shop/services/Receipts/setPrinterJammed', [true])
      await cluster.mutate('injectFault', { fault: { kind: 'stop-node', node: 'node-4' } })
      await cluster.post('shop/actors/Cart/ours/add', ['tent'])

      for (const [address, text] of Object.entries(PAGES)) {
        await test.step(address, async () => {
          if (address === '/locks') await cluster.post('shop/services/Bank/causeDeadlock')
          await page.goto(address)
          await expect(page.getByRole('main')).toContainText(text)
          await expect(page.getByRole('status', { name: 'Loading' })).toHaveCount(0)
          expect.soft(await seriousFindings(page)).toEqual([])
          expect.soft(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(view.viewport.width)
        })
      }
      expect(consoleErrors).toEqual([])
    })
  })
}

test('the keyboard alone finds a partition, acts on it, and gets its focus back from a dialog', async ({ page }) => {
  await page.keyboard.press('Tab')
  await expect(page.getByRole('link', { name: 'Skip to the page' })).toBeFocused()
  await page.keyboard.press('Control+k')
  await expect(page.getByRole('combobox', { name: /actor id/ })).toBeFocused()
  await page.keyboard.type('cart/')
  await page.keyboard.press('ArrowDown')
  await expect(page.getByRole('option', { selected: true })).toContainText('shop/Cart/1')
  expect(await seriousFindings(page)).toEqual([])
  await page.keyboard.press('Enter')
  await expect(heading(page)).toHaveText('shop/Cart/1')

  const menu = button(page, 'Faults for this partition')
  await menu.press('Enter')
  await expect(page.getByRole('menuitem', { name: 'Cause quorum loss…' })).toBeFocused()
  await page.keyboard.press('Enter')
  await expect(dialog(page).locator(':focus')).toBeVisible()
  expect(await seriousFindings(page)).toEqual([])
  await page.keyboard.press('Escape')
  await expect(menu).toBeFocused()
})

test('each thing to try runs its action and leads to the page that shows it', async ({ page }) => {
  async function tryThis(title: string): Promise<void> {
    await visit(page, 'Overview')
    await button(card(page, 'Try this'), new RegExp(`^${title}`)).click()
  }
  const banner = card(page, 'Active faults')

  await expect(stat(page, 'Partitions ready')).toHaveText('8 of 8')
  await tryThis('Move a primary')
  await expect(heading(page)).toHaveText('shop/Bank/0')
  await expect(rows(page, 'Events', /is primary .* moved by an operator/)).toBeVisible()
  await tryThis('Cause a deadlock')
  await expect(card(page, 'Recent deadlocks')).toContainText('Bank.transfer')
  await tryThis('Throttle payments')
  await expect(heading(page)).toHaveText('payments')
  await expect(banner).toContainText('Throttle')
  await tryThis('Kill a node')
  await expect(rows(page, 'Replicas', 'Down')).toBeVisible()
  await button(banner, 'Heal').click()
  await tryThis('Ship a broken version')
  await expect(rows(page, 'Upgrades')).toContainText('2.1.0-crashes-in-run')
})
