import { readFileSync } from 'node:fs'
import {
  button,
  callMethod,
  card,
  dialog,
  expect,
  field,
  heading,
  link,
  MARKUP,
  rows,
  stat,
  test,
  visit,
} from './fixtures.js'

test.use({ app: 'lab' })

test('state can be paged, searched, watched, compared and exported', async ({ page, cluster }) => {
  await cluster.post('lab/services/Store/fill', [0, 120])
  await cluster.post('lab/services/Store/put', ['watched', 'before'])
  await visit(page, 'State')
  await button(page, /^rows.*120 entries/).click()
  await button(page, 'Next').click()
  await expect(rows(page, 'Entries').first()).toContainText('row-0000050')
  await field(page, 'Key prefix').fill('row-000011')
  await expect(rows(page, 'Entries')).toHaveCount(10)

  const download = page.waitForEvent('download')
  await button(page, 'Export').click()
  const lines = readFileSync(await (await download).path(), 'utf8')
    .trimEnd()
    .split('\n')
  expect(lines).toHaveLength(10)
  expect(JSON.parse(lines[0]!)).toMatchObject({ key: 'row-0000110', value: 110 })

  await button(page, /^items/).click()
  await button(page, '"watched"').click()
  await expect(card(page, 'Value')).toContainText('"before"')
  await cluster.post('lab/services/Store/put', ['watched', 'after'])
  await expect(card(page, 'Values seen')).toContainText(/"after".*"before"/)

  await page.getByRole('tab', { name: 'Compare replicas' }).click()
  await expect(page.getByText('All 3 replicas hold the same state')).toBeVisible()
})

test('the lock view names waiter and holder, aborts the holder, and draws a deadlock', async ({ page, cluster }) => {
  await visit(page, 'Locks')
  const holding = cluster.post('lab/services/Store/hold', ['door'])
  await page.getByRole('tab', { name: 'Open transactions (1)' }).waitFor()
  const waiting = cluster.post('lab/services/Store/waitFor', ['door'])
  await expect(rows(page, 'Lock waits')).toContainText(/Store\.waitFor.*exclusive.*items\["door"\].*Store\.hold/)
  await expect(page.getByRole('group', { name: 'Wait-for graph' }).getByRole('listitem')).toHaveCount(2)

  await button(page, /^Abort holder/).click()
  await button(dialog(page), 'Abort').click()
  expect((await waiting).status).toBe(200)
  expect((await holding).status).not.toBe(200)
  await expect(rows(page, 'Hottest keys')).toContainText('items["door"]')

  await cluster.post('lab/services/Store/cross')
  const cycle = page.getByRole('list', { name: 'Transactions in the cycle' })
  for (const text of ['Store.cross', 'items["left"]', 'items["right"]', 'Victim'])
    await expect(cycle).toContainText(text)
})

test('a deadlock stays listed, once, after its primary has moved', async ({ page, cluster }) => {
  await cluster.post('lab/services/Store/cross')
  await visit(page, 'Locks')
  const deadlocks = card(page, 'Recent deadlocks')
  await expect(deadlocks).toContainText('Victim')
  await expect(rows(page, 'Recent deadlocks')).toHaveCount(1)

  await link(deadlocks, 'lab/Store/0').click()
  await expect(stat(page, 'Primary')).toHaveText(/^node-/)
  const before = await stat(page, 'Primary').innerText()
  await button(page, 'Move primary').click()
  await expect(stat(page, 'Primary')).toHaveText(new RegExp(`^(?!${before})node-`))
  await visit(page, 'Locks')
  await expect(deadlocks).toContainText(/Store\.cross.*waits for.*From its event/)
  await expect(rows(page, 'Recent deadlocks')).toHaveCount(1)
})

test('a deadlock between actors is shown with the locks, with its cycle and the way out', async ({ page, cluster }) => {
  await visit(page, 'Locks')
  const deadlocks = card(page, 'Recent deadlocks')
  await expect(deadlocks).toContainText('No recent deadlocks')
  await Promise.all([
    cluster.post('lab/actors/Mirror/left/face', ['right']),
    cluster.post('lab/actors/Mirror/right/face', ['left']),
  ])
  await expect(rows(page, 'Recent deadlocks')).toContainText('lab/Mirror/0')
  await expect(deadlocks).toContainText(/Mirror "(left|right)"\.face → Mirror "(left|right)"\.face.*ctx\.send/)
  await link(deadlocks, 'See events').click()
  await expect(rows(page, 'Events')).toContainText('These wait for each other')
})

test('errors in a plot lead to their cause when the call was refused', async ({ page, cluster }) => {
  const fault = { kind: 'rule', app: 'lab', target: { service: 'Store' }, effect: 'fail', share: 1 }
  await cluster.mutate('injectFault', { fault })
  await expect.poll(async () => (await cluster.post('lab/services/Store/get', ['key'])).status).toBe(503)
  await link(page.getByRole('list', { name: 'Errors by service' }), 'What it threw').click()
  await expect(rows(page, 'Log lines').first()).toContainText(/unavailable for Store\.get.*An injected fault failed/)
})

test('errors in a plot lead to the method that threw, and names in its error are links', async ({ page, cluster }) => {
  const message = `node-1 lost \`lab/Counter/1\` and lab/Mirror/0 of lab ${MARKUP}`
  const sources = page.getByRole('list', { name: 'Errors by service' })
  await expect(page.getByRole('figure', { name: 'Calls per second' })).toBeVisible()
  await expect(sources).toBeHidden()
  await cluster.post('lab/actors/Counter/alice/refuse')
  await cluster.post('lab/services/Store/fail', [message])
  await expect(sources).toContainText('1 error in lab/Counter')
  await link(sources.getByRole('listitem').filter({ hasText: '1 error in lab/Store' }), 'What it threw').click()

  const line = rows(page, 'Log lines')
  await expect(line).toContainText(`Store.fail threw: ${message}`)
  await expect(line).toHaveCount(1)
  await expect(link(line, 'lab/Mirror/0').first()).toHaveAttribute('href', '/partition?id=lab/Mirror/0')
  await button(line, /:/).click()
  await expect(dialog(page)).toContainText(message)
  await page.keyboard.press('Escape')

  await page.getByRole('tab', { name: 'Call' }).click()
  const result = await callMethod(page, 'fail', [message])
  await expect(result).toContainText(message)
  await expect(result.getByRole('link')).toHaveText(['node-1', 'lab/Counter/1', 'lab/Mirror/0', 'lab'])
  await expect(page.locator('img[src="x"]')).toHaveCount(0)
  await link(result, 'node-1').click()
  await expect(heading(page)).toHaveText('node-1')
})

test('an actor is found by id, called, watched, deactivated and deleted', async ({ page, cluster }) => {
  await cluster.post('lab/actors/Counter/alice/add', [2])
  await visit(page, 'Actors')
  await link(page, 'Counter').click()
  await expect(stat(page, 'Active actors')).toHaveText('1')
  await link(rows(page, 'Actors'), 'alice').click()
  await expect(card(page, 'State')).toContainText('count: 2')

  await callMethod(page, 'add', [3])
  await expect(card(page, 'State')).toContainText('count: 5')
  await callMethod(page, 'schedule')
  await expect(card(page, 'Reminders and timers')).toContainText('water the plants')
  await callMethod(page, 'bounce')
  for (const turn of [/Call\s*add/, /Timer\s*tick/, /Reminder\s*soon/, /Re-entrant\s*nap/]) {
    await expect(rows(page, 'Turns', turn)).toContainText('Done')
  }

  await button(page, 'Deactivate').click()
  await expect(page.getByText('Inactive', { exact: true })).toBeVisible()
  await expect(card(page, 'State')).toContainText('count: 5')
  await button(page, 'Delete').click()
  await button(dialog(page), 'Delete').click()
  await expect(page.getByText('Nothing stored')).toBeVisible()
})

test('the lists of actors and dead letters name a partition that they leave out', async ({ page, cluster }) => {
  for (const id of 'abcdefgh') await cluster.post(`lab/actors/Counter/${id}/add`, [1])
  await cluster.mutate('injectFault', { fault: { kind: 'quorum-loss', partition: 'lab/Counter/0' } })
  await page.goto('/actors?app=lab&type=Counter')
  await expect(card(page, 'All actors')).toContainText('This list leaves out lab/Counter/0')
  await expect(rows(page, 'Actors').first()).toBeVisible()
  await visit(page, 'Dead letters')
  await expect(page.getByRole('main')).toContainText('This list leaves out lab/Counter/0')
  expect((await cluster.cli('actors', 'list', 'lab', 'Counter')).stderr).toContain('lack of a quorum: lab/Counter/0')
})

test('a service with many partitions is summed up on the map, paged on the timeline, and sorted', async ({
  page,
  cluster,
}) => {
  const source = `import { defineActor, defineApp } from 'ripstop'
    export default defineApp({ name: 'many', version: '1.0.0', actors: [defineActor({ name: 'A', partitions: 120, methods: {} })] })`
  await cluster.mustRun('deploy', cluster.writeApp(source))
  await expect(page.getByRole('row', { name: /120 partitions/ })).toContainText(/\d+ primaries/)

  await link(card(page, 'Cluster map'), 'many').click()
  await button(card(page, 'Partitions'), 'Partition').dblclick()
  await expect(rows(page, 'Partitions').first()).toContainText('many/A/119')
  expect(await rows(page, 'Partitions').count()).toBeLessThan(60)

  await link(page.getByRole('main'), 'Timeline').click()
  await expect(link(page, 'many/A/0')).toBeVisible()
  await button(page, 'Next').click()
  await expect(link(page, 'many/A/50')).toBeVisible()
  await expect(link(page, 'many/A/0')).toBeHidden()
  await field(page, 'Partition').focus()
  await field(page, 'Partition').selectOption('many/A/119')
  await expect(page.getByRole('group', { name: /^many\/A\/119 on/ }).first()).toBeVisible()
})

test('odd keys, values, ids and errors are shown as the text that they are', async ({ page, cluster }) => {
  const injected = page.locator('img[src="x"]')
  await cluster.post('lab/services/Store/fillOdd')
  await visit(page, 'State')
  await button(page, /^odd <b>&\?/).click()
  for (const key of [
    '5',
    '5n',
    '"5"',
    '""',
    '"__proto__"',
    '"safe\\u202egpj.exe"',
    '["tuple", 1]',
    JSON.stringify(MARKUP),
  ]) {
    await expect(button(page, key)).toBeVisible()
  }
  await button(page, '"types"').click()
  for (const text of ['1180591620717411303424n', '1970-01-01', 'Map(1)', 'Uint8Array', 'NaN', JSON.stringify(MARKUP)]) {
    await expect(card(page, 'Value')).toContainText(text)
  }
  await button(page, '["very large", 1]').click()
  await expect(card(page, 'Value')).toContainText('more characters not shown')
  await expect(injected).toHaveCount(0)

  const id = `${MARKUP} a/b?c=%2F#`
  await cluster.post(`lab/actors/Counter/${encodeURIComponent(id)}/add`, [41])
  await page.keyboard.press('Control+k')
  await page.getByRole('combobox', { name: /actor id/ }).fill('<img')
  await page.getByRole('option', { name: id }).click()
  await expect(heading(page)).toHaveText(`Counter ${JSON.stringify(id)}`)
  await page.reload()
  await expect(card(page, 'State')).toContainText('count: 41')
  await expect(await callMethod(page, 'refuse')).toContainText(`refused ${MARKUP}`)
  await expect(rows(page, 'Turns', 'refuse')).toContainText(MARKUP)
  await expect(injected).toHaveCount(0)
})
