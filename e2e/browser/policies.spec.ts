import { button, card, dialog, expect, field, heading, link, rows, stat, test, visit } from './fixtures.js'

test.use({ app: 'shop' })

test('throttle a dependency, see retries and the open breaker, change the policy, and replay a dead letter', async ({
  page,
  cluster,
}) => {
  const breaker = card(page, /^Breaker/)

  await test.step('inject throttling', async () => {
    await visit(page, 'Policies')
    await link(page, 'payments').click()
    await expect(heading(page)).toHaveText('payments')
    await button(page, 'Add a fault rule').click()
    await field(page, 'Effect').selectOption('Throttle')
    await field(page, 'Share of calls (%)').fill('100')
    await field(page, 'Retry-After').fill('20ms')
    await field(page, 'Lasts for').fill('10m')
    await button(dialog(page), 'Inject').click()
    await expect(card(page, 'Active faults')).toContainText('Throttle 100%')
  })

  await test.step('see the retries, and the breaker open', async () => {
    await button(rows(page, 'Operations', /Failed\s*[2-4]/).last(), /:/).click()
    await expect(page.getByRole('list', { name: 'Attempts' })).toContainText(/Attempt 1 .*Attempt 2 Throttled/)
    await expect(stat(page, 'Retries per call')).toHaveText(/[1-9]/)
    await expect(breaker.getByRole('heading')).toHaveText('Breaker Open')
  })

  await test.step('change the policy live', async () => {
    await page.getByRole('tab', { name: 'Settings' }).click()
    await field(page, 'Attempts in all').fill('0')
    await expect(card(page, 'If every attempt fails').getByRole('alert')).toContainText('maxAttempts')
    await field(page, 'Attempts in all').fill('2')
    await field(page, 'Probe after').fill('200ms')
    await expect(stat(page, 'Waits, at most')).toHaveText('100 ms')
    await button(page, 'Apply').click()
    await expect(page.getByText('Exponential, 2 attempts.')).toBeVisible()
    const policies = await cluster.query<any[]>('policies', { app: 'shop' })
    expect(policies.find(({ name }) => name === 'payments').effective.retry.maxAttempts).toBe(2)

    await button(page, 'Remove rule').click()
    await page.getByRole('tab', { name: 'Activity' }).click()
    await button(breaker, 'Force close').click()
    await expect(breaker.getByRole('heading')).toHaveText('Breaker Forced closed')
  })

  await test.step('replay a dead letter', async () => {
    await cluster.post('shop/services/Receipts/setPrinterJammed', [true])
    await cluster.post('shop/actors/Cart/unlucky/add', ['stove'])
    await expect.poll(async () => (await cluster.post('shop/actors/Cart/unlucky/checkout')).body.status).toBe('paid')
    const isOurs = (item: unknown) => JSON.stringify(item).includes('unlucky')
    const ourLetter = async () => (await cluster.query('deadLetters', { limit: 1_000 })).items.find(isOurs)
    const ourReceipts = async () =>
      (
        await cluster.query('entries', { partition: 'shop/Receipts/0', collection: 'receipts', limit: 1_000 })
      ).items.filter(isOurs)
    await expect.poll(ourLetter).toBeDefined()
    await cluster.post('shop/services/Receipts/setPrinterJammed', [false])
    expect(await ourReceipts()).toHaveLength(0)

    await visit(page, 'Health')
    await link(page, 'See dead letters').click()
    await expect(rows(page, 'Dead letters').first()).toContainText('The receipt printer is jammed')
    const { partition, id } = await ourLetter()
    await page.goto(`/dead-letters?letter=${partition}/${id}`)
    await expect(card(page, 'Arguments')).toContainText('"unlucky"')
    await expect(card(page, 'Attempts')).toContainText('Attempt 4')
    await button(card(page, 'Dead letter'), 'Retry').click()
    await expect(card(page, 'Dead letter')).toBeHidden()
    await expect.poll(ourReceipts).toHaveLength(1)
  })
})
