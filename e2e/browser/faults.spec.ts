import {
  button,
  card,
  choose,
  confirmByTyping,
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

test.use({ app: 'lab' })

test('a fault shows in a banner on every page, and two clicks lead from a red mark to its cure', async ({ page }) => {
  await visit(page, 'Faults')
  await button(page, 'Inject: Delay messages').click()
  await field(page, 'Delay').fill('5ms')
  await button(dialog(page), 'Delay messages').click()
  await button(page, 'Inject: Isolate node').click()
  await field(dialog(page), 'Node').selectOption('node-1')
  await button(dialog(page), 'Isolate node').click()
  await expect(rows(page, 'Faults in force')).toHaveCount(2)

  const banner = card(page, 'Active faults')
  await visit(page, 'Overview')
  await expect(banner).toContainText('2 active faults')
  await link(page, 'Error in node-1. See why').click()
  await expect(heading(page)).toHaveText('Health')
  await expect(page.getByRole('list', { name: 'Problems' })).toContainText('node-1 is down')
  await button(page, 'Reconnect node-1').click()
  await expect(page.getByText('Nothing is wrong with node-1 now')).toBeVisible()

  await expect(banner).toContainText('1 active fault')
  await button(banner, 'Heal').click()
  await expect(banner).toBeHidden()
})

test('an operator reports a problem with a node, empties the node, and clears the report', async ({ page }) => {
  await visit(page, 'Health')
  await button(page, 'Report on node-3').click()
  await field(page, 'Property').fill('Fan')
  await field(page, 'Description').fill('The fan `rattles`')
  await button(dialog(page), 'Report').click()
  await link(page.getByRole('list', { name: 'Problems' }), 'node-3').click()

  await choose(page, 'More actions for node-3', 'Empty')
  await expect(page.getByText('This node holds no replica')).toBeVisible()
  const problems = page.getByRole('list', { name: 'Problems' })
  await expect(problems).toContainText('The fan `rattles`')
  await button(problems, 'Mark as ok').click()
  await expect(problems).toBeHidden()
})

test('quorum loss says who must return, and data loss needs the name typed', async ({ page, cluster }) => {
  await cluster.post('lab/services/Store/put', ['kept', 1])
  await page.goto('/partition?id=lab/Store/0')
  await choose(page, 'Faults for this partition', 'Cause quorum loss…')
  await button(dialog(page), 'Cause quorum loss').click()
  const notice = page.getByRole('alert').filter({ hasText: 'Quorum is lost' })
  await expect(notice).toContainText(/1 of these replicas must return: node-\d, node-\d/)

  await link(page.getByRole('main'), 'State').click()
  await link(page, /^Read node-/).click()
  await expect(button(page, /^items/)).toBeVisible()
  await link(page, 'lab/Store/0').first().click()
  await button(notice, 'Heal the fault').click()
  await expect(stat(page, 'Replicas ready')).toHaveText('3 of 3')

  await choose(page, 'Faults for this partition', 'Cause data loss…')
  await button(dialog(page), 'Cause data loss').click()
  await expect(dialog(page).getByRole('alert')).toContainText('lab/Store/0')
  expect((await cluster.post('lab/services/Store/get', ['kept'])).body).toBe(1)
  await confirmByTyping(page, 'lab/Store/0', 'Cause data loss')
  await expect.poll(() => cluster.post('lab/services/Store/get', ['kept'])).toEqual({ status: 200, body: null })
})

test('Chaos shows each fault with its time to recover, and a run can be repeated', async ({ page }) => {
  await visit(page, 'Chaos')
  await button(page, 'Start Chaos…').click()
  await field(page, 'Duration').fill('10m')
  await field(page, 'Seed').fill('7')
  await field(page, 'Pause between rounds').fill('200ms')
  await button(dialog(page), 'Start').click()
  await expect(card(page, 'Active faults')).toContainText('Chaos is running')
  await expect(rows(page, 'Faults of this run').nth(1)).toContainText(/\d m?s$/)
  await expect(card(page, 'Throughput per second').locator('.recharts-reference-line').first()).toBeAttached()
  await button(page, 'Stop Chaos').click()
  await expect(rows(page, 'Runs')).toHaveText([/Stopped/])

  await button(page, 'Repeat').click()
  await expect(rows(page, 'Runs')).toHaveText([/Running\s*7/, /Stopped\s*7/])
  await button(card(page, 'Active faults'), 'Heal').click()
  await expect(card(page, 'Active faults')).toBeHidden()
})

test('after the server is killed and started again, the page catches up without a reload', async ({
  page,
  cluster,
}) => {
  await visit(page, 'Nodes')
  await page.evaluate(() => Object.assign(window, { isSameDocument: true }))
  const starts = rows(page, 'Events', 'The engine started')
  await expect(starts).toHaveCount(1)

  await cluster.kill()
  const warning = page.getByRole('alert').filter({ hasText: 'Disconnected from the server' })
  await expect(warning).toBeVisible()
  await cluster.restart()
  await expect(warning).toBeHidden()
  await expect(starts).toHaveCount(2)

  await button(rows(page, 'Nodes', 'node-2'), 'Drain').click()
  await expect(rows(page, 'Nodes', 'node-2')).toContainText('Drained')
  await expect(heading(page)).toHaveText('Nodes')
  expect(await page.evaluate(() => 'isSameDocument' in window)).toBe(true)
})
