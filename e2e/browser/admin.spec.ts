import { readFileSync } from 'node:fs'
import { button, confirmByTyping, dialog, expect, field, heading, MARKUP, rows, test, visit } from './fixtures.js'

test.use({ app: 'lab' })

test('a backup is downloaded, refused if damaged, and restored over newer state only once confirmed', async ({
  page,
  cluster,
}) => {
  const stored = async () => (await cluster.post('lab/services/Store/get', ['key'])).body
  await cluster.post('lab/services/Store/put', ['key', 'backed up'])
  await visit(page, 'Backups')
  const download = page.waitForEvent('download')
  await button(page, 'Download a backup of lab').click()
  const backup = readFileSync(await (await download).path())
  await cluster.post('lab/services/Store/put', ['key', 'newer'])

  const upload = (name: string, buffer: Buffer) =>
    field(page, 'Backup file').setInputFiles({ name, buffer, mimeType: 'application/x-tar' })
  await upload('half.tar', backup.subarray(0, backup.length / 2))
  await expect(page.getByText('half.tar cannot be restored')).toBeVisible()
  await upload('lab.tar', backup)
  await expect(page.getByText('lab.tar is whole')).toBeVisible()
  await button(page, 'Restore').click()
  await expect(dialog(page)).toContainText('Overwrite lab?')
  expect(await stored()).toBe('newer')
  await confirmByTyping(page, 'lab', 'Overwrite and restore')
  await expect.poll(stored).toBe('backed up')
})

test('a read token can look but not act, and revoking it signs its tab out', async ({ page, cluster, browser }) => {
  await visit(page, 'Access')
  await button(page, 'Create token').click()
  await field(page, 'Label').fill(MARKUP)
  await button(dialog(page), 'Create').click()
  const token = await page.getByRole('textbox', { name: 'Token' }).inputValue()
  await button(page, 'Done').click()

  await using context = await browser.newContext({ baseURL: cluster.url })
  const reader = await context.newPage()
  await reader.goto('/partition?id=lab/Store/0')
  await field(reader, 'Token').fill(token)
  await button(reader, 'Sign in').click()
  await expect(heading(reader)).toHaveText('lab/Store/0')
  await expect(button(reader, 'Move primary')).toBeDisabled()

  await button(rows(page, 'Tokens', MARKUP), 'Revoke').click()
  await button(dialog(page), 'Revoke').click()
  await expect(field(reader, 'Token')).toBeVisible()

  await page.getByRole('tab', { name: 'Audit log' }).click()
  await expect(rows(page, 'Audit log', 'revokeToken')).toContainText('Accepted')
  await expect(rows(page, 'Audit log', 'signIn').first()).toContainText(MARKUP)
  await expect(page.getByRole('main')).not.toContainText(token)
})
