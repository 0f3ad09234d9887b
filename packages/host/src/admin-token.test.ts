import { existsSync, statSync, writeFileSync } from 'node:fs'
import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { makeTempFolder, removeFolder } from '../../../e2e/process/harness.js'
import { adminTokenPath, ensureAdminToken } from './admin-token.js'

let folder: string
beforeEach(() => {
  folder = makeTempFolder()
  vi.stubEnv('RIPSTOP_TOKEN', '')
})
afterEach(() => removeFolder(folder))

test('the first start makes a token that only its owner can read, and later ones keep it', async () => {
  const token = await ensureAdminToken(folder)
  expect(token).toMatch(/^[\w-]{43}$/)
  expect(statSync(adminTokenPath(folder)).mode & 0o777).toBe(0o600)
  expect(await ensureAdminToken(folder)).toBe(token)
})

test('a token that was saved by an editor or pasted is trimmed', async () => {
  writeFileSync(adminTokenPath(folder), '\uFEFFfrom-file\r\n')
  expect(await ensureAdminToken(folder)).toBe('from-file')
  vi.stubEnv('RIPSTOP_TOKEN', ' from-variable\n')
  expect(await ensureAdminToken(folder)).toBe('from-variable')
})

test('RIPSTOP_TOKEN is never stored', async () => {
  vi.stubEnv('RIPSTOP_TOKEN', 'given')
  await ensureAdminToken(folder)
  expect(existsSync(adminTokenPath(folder))).toBe(false)
})

test('a token that cannot travel in a header is refused without being shown', async () => {
  vi.stubEnv('RIPSTOP_TOKEN', 'two words')
  await expect(ensureAdminToken(folder)).rejects.toThrow(
    /^RIPSTOP_TOKEN does not hold a usable token\. (?!.*two words)/,
  )
})
