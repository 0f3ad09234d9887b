import type { TestCluster } from '../process/harness.js'
import { button, choose, confirmByTyping, dialog, expect, field, link, rows, stat, test, visit } from './fixtures.js'

/** The app `one`, with one replica of the service `Solo`. */
async function deploySolo(cluster: TestCluster, options: object): Promise<void> {
  const app = cluster.writeApp(`
    import { defineApp, defineStatefulService } from 'ripstop'
    const Solo = defineStatefulService({ name: 'Solo', replicas: { target: 1, min: 1 }, methods: {}, ...${JSON.stringify(options)} })
    export default defineApp({ name: 'one', version: '1.0.0', services: [Solo] })`)
  await cluster.mustRun('deploy', app)
}

test('a node is added with capacities, and shows how much of them is used', async ({ page, cluster }) => {
  await visit(page, 'Nodes')
  await button(page, 'Add node').click()
  await field(page, 'Properties').fill('{ "ssd": true }')
  await field(page, 'Capacities').fill('4096')
  await button(dialog(page), 'Add node').click()
  await expect(dialog(page).getByRole('alert')).toContainText('Capacities')
  await field(page, 'Capacities').fill('{ "memoryMb": 4096 }')
  await button(dialog(page), 'Add node').click()
  const added = rows(page, 'Nodes', 'node-5')
  await expect(added).toContainText(/Up.*0 of 4,096 memoryMb/)

  await deploySolo(cluster, { placement: { ssd: true }, load: { memoryMb: 1_000 } })
  await expect(added).toContainText('1,000 of 4,096 memoryMb')
  await link(added, 'node-5').click()
  await expect(stat(page, 'memoryMb')).toHaveText('1,000')
})

test('a paused node keeps its replica, and is offered no move until it is activated', async ({ page, cluster }) => {
  await deploySolo(cluster, { placement: { name: 'node-0' } })
  await visit(page, 'Nodes')
  for (const node of ['node-0', 'node-1']) {
    await choose(page, `More actions for ${node}`, 'Pause')
    await expect(rows(page, 'Nodes', node)).toContainText('Paused')
  }
  await button(rows(page, 'Nodes', 'node-0'), 'Activate').click()
  await expect(rows(page, 'Nodes', 'node-0')).toContainText('Up')

  await page.goto('/partition?id=one/Solo/0')
  await expect(stat(page, 'Epoch')).toHaveText('1')
  await choose(page, 'More actions for the replica on node-0', 'Move primary to…')
  await expect(field(page, 'To').getByRole('option')).toHaveText([/best/, /node-2/, /node-3/, /node-4/])
})

test('a move against the placement is refused until that is ignored', async ({ page, cluster }) => {
  await deploySolo(cluster, { placement: { name: 'node-0' } })
  await page.goto('/partition?id=one/Solo/0')
  await choose(page, 'More actions for the replica on node-0', 'Move primary to…')
  await field(page, 'To').selectOption('node-2')
  await button(dialog(page), 'Move').click()
  await expect(dialog(page).getByRole('alert')).toContainText('placement')
  await expect(link(dialog(page).getByRole('alert'), 'node-2')).toHaveAttribute('href', '/nodes?node=node-2')
  await field(page, /^Ignore/).check()
  await button(dialog(page), 'Move').click()
  await expect(stat(page, 'Primary')).toHaveText('node-2')
})

test('stopping the only holder of volatile state names that state, and needs the name typed', async ({
  page,
  cluster,
}) => {
  await deploySolo(cluster, { persisted: false, placement: { name: 'node-0' } })
  await visit(page, 'Nodes')
  await choose(page, 'More actions for node-0', 'Stop node…')
  await button(dialog(page), 'Stop node').click()
  await expect(dialog(page).getByRole('alert')).toContainText('one/Solo/0')
  expect((await cluster.status()).faults).toEqual([])
  await confirmByTyping(page, 'node-0', 'Stop node')
  await expect(rows(page, 'Nodes', 'node-0')).toContainText('Down')
})
