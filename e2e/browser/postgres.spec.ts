import { PostgresCluster } from '../postgres/cluster.js'
import { canRun, TestPostgres } from '../postgres/server.js'
import { button, expect, heading, LAB, link, rows, stat, test as base, visit } from './fixtures.js'

const test = base.extend<{ postgres: PostgresCluster }>({
  async postgres({ app: _unused }, use) {
    const server = await TestPostgres.start()
    const cluster = new PostgresCluster(server.url(await server.createDatabase()))
    try {
      await use(await cluster.start())
    } finally {
      await cluster.dispose()
      await server.dispose()
    }
  },
  cluster: ({ postgres }, use) => use(postgres.control),
})

test.skip(!canRun('The tests of the dashboard on PostgreSQL'))

test('on PostgreSQL it shows state, moves a primary, and follows the loss of the manager', async ({
  page,
  postgres,
}) => {
  await postgres.control.mustRun('deploy', LAB)
  await postgres.post('lab/services/Store/put', ['kept', 1])
  await expect(page.getByText('Cluster on PostgreSQL with 1 app')).toBeVisible()
  await page.goto('/state?partition=lab/Store/0')
  await expect(rows(page, 'Entries', 'kept')).toBeVisible()

  await page.goto('/partition?id=lab/Store/0')
  const first = await stat(page, 'Primary').innerText()
  await button(page, 'Move primary').click()
  await expect(stat(page, 'Primary')).toHaveText(new RegExp(`^(?!${first})n\\d$`))
  await visit(page, 'Faults')
  await expect(button(page, 'Inject: Slow a disk')).toBeDisabled()

  await visit(page, 'Nodes')
  await expect(button(page, 'Add node')).toBeHidden()
  const manager = await postgres.manager()
  await manager.stop('SIGKILL')
  const lost = rows(page, 'Nodes', manager.name)
  await expect(lost).toContainText('Down')
  await link(lost, 'Error').click()
  await expect(heading(page)).toHaveText('Health')
  await expect(page.getByRole('list', { name: 'Problems' })).toContainText(`again on the machine of ${manager.name}`)
  await manager.start()
  await expect(page.getByText(`Nothing is wrong with ${manager.name} now`)).toBeVisible()
})
