import {
  button,
  callMethod,
  card,
  choose,
  dialog,
  expect,
  field,
  heading,
  link,
  rows,
  stat,
  test,
  visit,
} from './fixtures.js'

test('sign in, deploy, see traffic, move a primary, stop a node, upgrade, and find the data', async ({
  page,
  cluster,
}) => {
  await test.step('sign in with the token', async () => {
    await button(page, 'Sign out').click()
    await expect(field(page, 'Token')).toBeVisible()
    await page.goto('/apps')
    await field(page, 'Token').fill('not the token')
    await button(page, 'Sign in').click()
    await expect(field(page, 'Token')).toHaveAttribute('aria-invalid', 'true')
    await field(page, 'Token').fill(` ${cluster.token} `)
    await button(page, 'Sign in').click()
    await expect(heading(page)).toHaveText('Apps')
  })

  await test.step('deploy the shop, and see its traffic', async () => {
    await button(page, 'Deploy shop 1.0.0').click()
    await expect(rows(page, 'Apps', 'shop')).toContainText('Healthy')
    await visit(page, 'Overview')
    await expect(stat(page, 'Partitions ready')).toHaveText('8 of 8')
    await expect(stat(page, 'Calls per second')).toHaveText(/^[1-9]/)
    await expect(card(page, 'Latency').locator('.recharts-area-curve').first()).toBeAttached()
  })

  await test.step('write something of our own', async () => {
    await link(card(page, 'Cluster map'), 'shop').click()
    await page.getByRole('tab', { name: 'Call' }).click()

    await field(page, 'Service').selectOption('Cart')
    await field(page, 'Actor id').fill('our-cart')
    await expect(await callMethod(page, 'add', ['kite', 7])).toContainText('kite: 7')
  })

  const primary = await test.step('move a primary, and see both role changes on the timeline', async () => {
    await visit(page, 'Overview')
    await link(page, /^shop\/Bank\/0 on .*: Primary/).click()
    await expect(stat(page, 'Primary')).toHaveText(/^node-/)
    const before = await stat(page, 'Primary').innerText()
    await button(page, 'Move primary').click()
    await expect(stat(page, 'Primary')).toHaveText(new RegExp(`^(?!${before})node-`))
    const after = await stat(page, 'Primary').innerText()

    await button(page, new RegExp(`^Active secondary on ${before}`))
      .last()
      .press('Enter')
    await expect(card(page, 'Details')).toContainText(/Demoted.*moved by an operator/)
    await button(page, new RegExp(`^Primary on ${after}`))
      .last()
      .press('Enter')
    await expect(card(page, 'Details')).toContainText(/Promoted.*moved by an operator/)
    await button(page, new RegExp(`onChangeRole.* on ${after}`))
      .last()
      .press('Enter')
    await expect(rows(page, 'Hooks', 'onChangeRole').last()).toContainText('Returned')
    return after
  })

  await test.step('stop the primary’s node, and start it again', async () => {
    await choose(page, `More actions for the replica on ${primary}`, 'Stop node…')
    await button(dialog(page), 'Stop node').click()
    await expect(rows(page, 'Replicas', primary)).toContainText('Down')
    await expect(stat(page, 'Primary')).toHaveText(new RegExp(`^(?!${primary})node-`))
    await button(page, `Start ${primary}`).click()
    await expect(stat(page, 'Replicas ready')).toHaveText('3 of 3')
  })

  await test.step('upgrade', async () => {
    await visit(page, 'Apps')
    await link(page, 'Upgrade…').click()
    await field(page, 'Code').selectOption('Sample 2.0.0')
    await field(page, 'Stable for').fill('200ms')
    await expect(card(page, 'What will change')).toContainText('2.0.0')
    await button(page, 'Start upgrade').click()
    await expect(rows(page, 'Upgrades')).toContainText('Completed')
    await expect(page.getByText('Running 2.0.0')).toBeVisible()
  })

  await test.step('find the data', async () => {
    await visit(page, 'State')
    await expect(rows(page, 'Entries', 'account-')).toHaveCount(20)

    const { partition } = await cluster.query('actor', { app: 'shop', type: 'Cart', id: 'our-cart' })
    await page.goto(`/state?partition=${partition}`)
    await field(page, 'Key prefix').fill('our-cart')
    await expect(rows(page, 'Entries', '["our-cart", "items"]')).toContainText('kite: 7')
  })
})
