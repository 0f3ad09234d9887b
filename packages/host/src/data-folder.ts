import { mkdir } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { messageOf, RipstopError } from '@ripstop/core'
import Database from 'libsql'
import { syncFolders } from './environment/disk.js'

/**
 * Creates the folder if need be, and locks it until the returned function is called or the process ends in any way.
 * Node has no file locks, so this borrows SQLite's, which the operating system holds and releases.
 */
export async function lockDataFolder(folder: string): Promise<() => void> {
  let lock: Database.Database | undefined
  try {
    // It holds the apps' state and secrets.
    const created = await mkdir(folder, { recursive: true, mode: 0o700 })
    if (created) await syncFolders(folder, dirname(created))
    lock = new Database(join(folder, 'lock'))
    lock.exec('PRAGMA busy_timeout = 500; PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE')
    return () => void lock?.close()
  } catch (error) {
    lock?.close()
    const { code } = error as { code?: string }
    if (code === 'SQLITE_BUSY') {
      throw new RipstopError(
        'conflict',
        `Another Ripstop is already running on the data folder ${folder}. Stop it, or choose another with --data.`,
      )
    }
    const reason = code === 'SQLITE_NOTADB' ? 'its file "lock" should be empty. Delete that file' : messageOf(error)
    throw new RipstopError('invalidArgument', `Cannot use ${folder} as the data folder: ${reason}`)
  }
}
