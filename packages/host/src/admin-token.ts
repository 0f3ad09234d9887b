import { randomBytes } from 'node:crypto'
import { readFile, rename, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { RipstopError } from '@ripstop/core'
import { unlessMissing } from './files.js'

export const DEFAULT_DATA_FOLDER = '.ripstop'

export function adminTokenPath(dataFolder: string): string {
  return join(dataFolder, 'admin-token')
}

/** RIPSTOP_TOKEN, else the token in the data folder. */
export async function readAdminToken(dataFolder: string): Promise<string | undefined> {
  const fromVariable = clean(process.env.RIPSTOP_TOKEN, 'RIPSTOP_TOKEN')
  const path = adminTokenPath(dataFolder)
  return fromVariable ?? clean(await unlessMissing(readFile(path, 'utf8')), path)
}

/** Makes and stores a token if there is none. Call it only while holding the folder's lock. */
export async function ensureAdminToken(dataFolder: string): Promise<string> {
  const existing = await readAdminToken(dataFolder)
  if (existing) return existing
  const token = randomBytes(32).toString('base64url')
  const path = adminTokenPath(dataFolder)
  await writeFile(`${path}.new`, `${token}\n`, { mode: 0o600, flush: true })
  await rename(`${path}.new`, path)
  return token
}

function clean(text: string | undefined, source: string): string | undefined {
  const token = text?.trim()
  if (token && !/^[!-~]+$/.test(token)) {
    const rule = 'It travels in an HTTP header, so it must be ASCII with no spaces or line breaks inside.'
    throw new RipstopError('invalidArgument', `${source} does not hold a usable token. ${rule}`)
  }
  return token || undefined
}
