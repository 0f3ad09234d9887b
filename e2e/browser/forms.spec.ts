import type { Locator, Page } from '@playwright/test'
import type { Upgrade } from '@ripstop/core'
import { button, card, dialog, expect, field, link, test } from './fixtures.js'

test.use({ app: 'shop' })

/** What the browser says in place of submitting the form. It is empty for a field that passes. */
function complaintOf(input: Locator): Promise<string> {
  return input.evaluate((element: HTMLInputElement) => element.validationMessage)
}

async function cutOffOnce(page: Page, procedure: string): Promise<void> {
  await page.route(`**/api/trpc/${procedure}`, (route) => route.abort(), { times: 1 })
}

test('the upgrade form shows each setting that its mode obeys, and sends it', async ({ page, cluster }) => {
  await page.goto('/upgrade?app=shop')
  await field(page, 'Code').selectOption('Sample 2.0.0')
  await field(page, 'Mode').selectOption('Manual')
  await field(page, 'Upgrade timeout').fill('1h')
  await expect(field(page, 'If a domain fails')).toBeHidden()
  await field(page, 'Mode').selectOption('Automatic')
  await field(page, 'If a domain fails').selectOption('Pause')
  await field(page, 'Domain timeout').fill('3m')
  await expect(field(page, 'Stable for')).toBeHidden()
  await button(page, 'Start upgrade').click()
  await expect
    .poll(async () => (await cluster.query<Upgrade[]>('upgrades', { app: 'shop' }))[0]?.policy)
    .toMatchObject({ mode: 'auto', failureAction: 'pause', domainTimeoutMs: 180_000, upgradeTimeoutMs: 3_600_000 })
})

test('a failed plan can be tried again, and other code starts with no old error or parameter', async ({ page }) => {
  const plan = card(page, 'What will change')
  await page.goto('/upgrade?app=shop')
  await cutOffOnce(page, 'planSample')
  await field(page, 'Code').selectOption('Sample 2.0.0')
  await button(plan, 'Try again').click()
  await field(page, 'Parameter callsPerSecond').fill('77')
  await expect(plan).toContainText('77')

  const failure = page.getByRole('alert').filter({ hasText: 'It did not start' })
  await cutOffOnce(page, 'deploySample')
  await button(page, 'Start upgrade').click()
  await expect(failure).toBeVisible()

  const planned = page.waitForRequest('**/api/trpc/planSample')
  await field(page, 'Code').selectOption('Sample 2.1.0-crashes-in-run')
  expect((await planned).postDataJSON().parameters).toEqual({})
  await expect(field(page, 'Parameter callsPerSecond')).toHaveValue('14')
  await expect(failure).toBeHidden()
})

test('a secret with a blank name is refused, not dropped', async ({ page, cluster }) => {
  const name = field(page, 'Name of secret 1')
  await page.goto('/upgrade?app=shop')
  await field(page, 'Code').selectOption('Sample 2.0.0')
  await button(page, 'Set a secret').click()
  await name.fill(' ')
  await field(page, 'Value of secret 1').fill('made-up')
  await button(page, 'Start upgrade').click()
  await expect(name).toBeFocused()
  expect(await complaintOf(name)).not.toBe('')
  expect(await cluster.query('upgrades', { app: 'shop' })).toEqual([])
})

test('a fault rule with a blank or unreadable duration is refused', async ({ page, cluster }) => {
  const duration = field(page, 'Lasts for')
  await page.goto('/policies?app=shop&policy=payments')
  await button(page, 'Add a fault rule').click()
  for (const text of [' ', 'soon']) {
    await duration.fill(text)
    await button(dialog(page), 'Inject').click()
    await expect(duration).toBeFocused()
    expect(await complaintOf(duration)).toContain('Give a number and a unit')
  }
  await duration.fill('10m')
  await button(dialog(page), 'Inject').click()
  await expect(dialog(page)).toBeHidden()
  expect((await cluster.status()).faults).toMatchObject([{ endsAt: expect.any(Number) }])
})

test('discarding the changes to a policy discards their error', async ({ page }) => {
  const settings = card(page, 'Settings')
  await page.goto('/policies?app=shop&policy=payments&tab=settings')
  await field(page, 'Attempts in all').fill('0')
  await button(page, 'Apply').click()
  await expect(settings.getByRole('alert')).toContainText('maxAttempts')
  await button(page, 'Discard changes').click()
  await expect(field(page, 'Attempts in all')).toHaveValue('4')
  await expect(settings.getByRole('alert')).toBeHidden()
})

test("an app's name is a link in a dialog and in a toast", async ({ page }) => {
  await page.goto('/policies?app=shop&policy=payments')
  await button(page, /^Force open/).click()
  await link(dialog(page), 'shop').click()
  await expect(dialog(page)).toBeHidden()

  await button(page, 'Remove…').click()
  await expect(link(dialog(page).getByRole('heading'), 'shop')).toHaveAttribute('href', '/app?name=shop')
  await page.goto('/apps')
  await button(page, 'Deploy jobs 1.0.0').click()
  await expect(link(card(page, 'Notifications'), 'jobs')).toHaveAttribute('href', '/app?name=jobs')
})
