import type { Locator } from '@playwright/test'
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

test('each dialog injects the fault that its fields describe', async ({ page, cluster }) => {
  async function inject(title: string, fill: (form: Locator) => Promise<unknown>, fault: object): Promise<void> {
    await button(page, `Inject: ${title}`).click()
    await fill(dialog(page))
    await button(dialog(page), title).click()
    await expect(dialog(page)).toBeHidden()
    const [latest] = (await cluster.query('audit', { limit: 1 })).items
    expect([latest.outcome, JSON.parse(latest.detail).fault]).toEqual(['ok', fault])
  }
  const onNode = (node: string) => (form: Locator) => field(form, 'Node').selectOption(node)
  await visit(page, 'Faults')

  for (const [title, kind] of [
    ['Restart replica', 'restart-replica'],
    ['Remove replica', 'remove-replica'],
  ] as const) {
    const { id: partition, replicas } = (await cluster.status()).apps[0]!.services[0]!.partitions[0]!
    const { node } = replicas.find(({ role }) => role !== 'primary')!
    await inject(
      title,
      async (form) => {
        await field(form, 'Partition').selectOption(partition)
        await field(form, 'Replica').selectOption(node)
      },
      { kind, partition, node },
    )
  }
  await inject('Stop node', onNode('node-4'), { kind: 'stop-node', node: 'node-4' })
  await expect(rows(page, 'Faults in force')).toHaveText([/Stop node-4.*When healed/])
  await inject('Start node', onNode('node-4'), { kind: 'start-node', node: 'node-4' })
  await expect(page.getByText('No fault is active.')).toBeVisible()
  await inject('Restart node', onNode('node-3'), { kind: 'restart-node', node: 'node-3' })

  await inject('Drop messages', (form) => field(form, 'Messages lost (%)').fill('0.5'), {
    kind: 'network-loss',
    share: 0.005,
  })
  await inject(
    'Slow a disk',
    async (form) => {
      await onNode('node-1')(form)
      await field(form, 'Duration').fill('1h')
    },
    { kind: 'slow-disk', node: 'node-1', delayMs: 100 },
  )
  await inject(
    'Split the network',
    async (form) => {
      await expect(button(form, 'Split the network')).toBeDisabled()
      await field(form, 'node-2').check()
    },
    { kind: 'network-partition', nodes: ['node-2'] },
  )
  await expect(rows(page, 'Faults in force')).toHaveText([/When healed/, /node-1.*in \d+[mh]/, /node-2.*When healed/])
})

test('a red event leads to its cure, and the names in events and in the audit log are links', async ({
  page,
  cluster,
}) => {
  await cluster.mutate('injectFault', { fault: { kind: 'stop-node', node: 'node-4' } })
  await visit(page, 'Events')
  await rows(page, 'Events', 'Node down').getByRole('button').click()
  await link(dialog(page), 'See the node').click()
  await expect(dialog(page)).toBeHidden()
  await button(page, 'Start node-4').click()
  await expect(stat(page, 'Up for')).toBeVisible()

  await page.goto('/events?partition=lab/Store/0&search=is primary of')
  await link(page.getByTitle(/is primary of/).first(), 'lab/Store/0').click()
  await expect(heading(page)).toHaveText('lab/Store/0')
  await page.goto('/access?tab=audit')
  await link(rows(page, 'Audit log', 'deploy').first(), 'lab').click()
  await expect(heading(page)).toHaveText('lab')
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

test('a hidden tab stops listening, and catches up when it is shown', async ({ page, cluster }) => {
  const sent: string[] = []
  page.on('websocket', (socket) => socket.on('framesent', ({ payload }) => sent.push(String(payload))))
  // A headless browser hides no tab.
  const setHidden = (value: boolean) =>
    page.evaluate((hidden) => {
      Object.defineProperty(document, 'hidden', { value: hidden, configurable: true })
      document.dispatchEvent(new Event('visibilitychange'))
    }, value)
  await page.goto('/nodes')
  await expect(rows(page, 'Events', 'The engine started')).toBeVisible()

  await setHidden(true)
  await expect.poll(() => sent.join()).toMatch(/"unsubscribe","status".*"unsubscribe","events"/)
  await cluster.mustRun('fault', 'stop-node', 'node-4')
  await expect(rows(page, 'Nodes', 'node-4')).toContainText('Up')
  await setHidden(false)
  await expect(rows(page, 'Nodes', 'node-4')).toContainText('Down')
  await expect(rows(page, 'Events', 'node-4 is down')).toBeVisible()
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
