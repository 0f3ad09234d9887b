import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { button, card, confirmByTyping, dialog, expect, field, LAB, link, rows, test, visit } from './fixtures.js'

test.describe(() => {
  test.use({ app: 'shop' })

  test('a broken version rolls back, and the page names the culprit', async ({ page, cluster }) => {
    await page.goto('/upgrade?app=shop')
    await field(page, 'Code').selectOption('Sample 2.1.0-crashes-in-run')
    await field(page, 'Stable for').fill('1s')
    await field(page, 'Health timeout').fill('2s')
    await button(page, 'Start upgrade').click()

    await expect(rows(page, 'Upgrades')).toContainText('Rolled back')
    const failure = page.getByRole('alert').filter({ hasText: 'It failed the health check' })
    await expect(failure).toContainText(/shop\/Bank\/0.*The audit cannot find its ledger/)
    await expect(page.getByText('Running 1.0.0')).toBeVisible()
    expect((await cluster.post('shop/services/Bank/total')).body).toBe(20_000)

    await link(page.getByRole('main'), 'Timeline').click()
    await field(page, 'Only failed or stuck').click()
    await button(page, /^Failure in .*run/)
      .first()
      .press('Enter')
    await expect(card(page, 'Details')).toContainText('The audit cannot find its ledger')

    await page.goBack()
    await link(failure, 'See logs').click()
    await expect(rows(page, 'Log lines', 'The audit cannot find its ledger').first()).toBeVisible()
  })

  test('a manual upgrade waits for Resume, and can be rolled back', async ({ page }) => {
    await page.goto('/upgrade?app=shop')
    await field(page, 'Code').selectOption('Sample 2.0.0')
    await field(page, 'Mode').selectOption('Manual')
    await button(page, 'Start upgrade').click()
    const done = page.getByRole('list', { name: 'Upgrade domains' }).getByText('Done')
    await expect(done).toHaveCount(1)
    await button(page, 'Change policy…').click()
    await expect(field(dialog(page), 'Mode')).toHaveValue('manual')
    await dialog(page).locator('[type=submit]').click()
    await expect(card(page, 'Notifications')).toContainText('Policy changed')
    await button(page, 'Resume').click()
    await expect(done).toHaveCount(2)
    await button(page, 'Roll back to 1.0.0').first().click()
    await button(dialog(page), 'Roll back').click()
    await expect(rows(page, 'Upgrades')).toContainText('Rolled back')
    await expect(page.getByText('An operator rolled it back').first()).toBeVisible()
  })
})

test('a hook that is stuck shows on the timeline while it is stuck', async ({ page, cluster }) => {
  const source = `import { defineApp, defineStatefulService } from 'ripstop'
    const Deaf = defineStatefulService({ name: 'Deaf', stopTimeoutMs: 600_000, run: () => new Promise(() => {}) })
    export default defineApp({ name: 'stuck', version: '1.0.0', services: [Deaf] })`
  await cluster.mustRun('deploy', cluster.writeApp(source))
  await page.goto('/partition?id=stuck/Deaf/0')
  await button(page, 'Move primary').click()
  await button(page, /^run is ignoring its cancellation/).press('Enter')
  await expect(rows(page, 'Hooks', 'run')).toContainText(/Stuck.*Cancelled at/)
  await expect(rows(page, 'Replicas', /Waiting .* for .*run/)).toBeVisible()
})

test('a packed bundle is uploaded, and its app removed by typing its name', async ({ page, cluster }) => {
  const { file } = JSON.parse(await cluster.mustRun('pack', LAB, '--json'))
  const notABundle = join(cluster.folder, 'notes.txt')
  writeFileSync(notABundle, 'Buy a tent')

  await visit(page, 'Apps')
  await button(page, 'Upload a bundle').click()
  await field(page, 'Bundle').setInputFiles(notABundle)
  await expect(dialog(page).getByRole('alert')).toContainText(/bundle/i)
  await field(page, 'Bundle').setInputFiles(file)
  await expect(card(page, 'What will change')).toContainText('Creates lab 1.0.0')
  await button(dialog(page), 'Deploy').click()
  await expect(rows(page, 'Apps', 'lab')).toContainText('Healthy')

  await link(rows(page, 'Apps'), 'lab').click()
  await button(page, 'Remove…').click()
  await expect(dialog(page)).toContainText('All the state of Store, Counter, Mirror is deleted for good')
  await confirmByTyping(page, 'lab', 'Remove app')
  await expect(page.getByText('No apps yet')).toBeVisible()
})
