import { existsSync } from 'node:fs'
import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { createClient, type Client, type Config } from '@libsql/client'
import { PrismaLibSql } from '@prisma/adapter-libsql'
import { messageOf, RipstopError } from '@ripstop/core'
import { type Prisma, PrismaClient } from '../generated/client.js'

export type Database = PrismaClient

/** About where SQLite starts its write-ahead log over. One that a big write has stretched is cut back to this. */
const WAL_BYTES = 4 * 2 ** 20

/**
 * libSQL gives each transaction a connection of its own, and leaves the closing of it to the garbage collector, so open
 * files pile up. The adapter lets nothing else run during a transaction, so the one connection can serve.
 */
class SingleConnection extends PrismaLibSql {
  override createClient(config: Config): Client {
    const client = createClient(config)
    const transaction = async (): Promise<Pick<Client, 'execute'> & Record<'commit' | 'rollback', () => unknown>> => {
      await client.execute('BEGIN')
      // `executeMultiple` rolls back whatever it leaves open: after a failed commit, or if SQLite has not already.
      return {
        execute: client.execute.bind(client),
        commit: () => client.executeMultiple('COMMIT'),
        rollback: () => client.executeMultiple(''),
      }
    }
    return Object.assign(client, { transaction })
  }
}

export async function openDatabase(file: string, migrationsFolder: string): Promise<Database> {
  await mkdir(dirname(file), { recursive: true, mode: 0o700 })
  // SQLite would let everyone read it. Its other files take their mode from this one.
  if (!existsSync(file)) await writeFile(file, '', { mode: 0o600 })
  const url = pathToFileURL(file).href
  const names = (await readdir(migrationsFolder)).filter((name) => /^\d+_/.test(name)).sort()
  const migrations = await Promise.all(
    names.map((name) => readFile(join(migrationsFolder, name, 'migration.sql'), 'utf8')),
  )
  try {
    await migrate(url, file, migrations)
  } catch (error) {
    if (error instanceof RipstopError) throw error
    const wayOut = 'It holds history, the audit log and sign-ins, but no app state; if it is damaged, move it away'
    throw new RipstopError('damaged', `Cannot open ${file}: ${messageOf(error)}. ${wayOut}`, { cause: error })
  }
  const database = new PrismaClient({ adapter: new SingleConnection({ url }) })
  await database.$queryRawUnsafe(`PRAGMA journal_size_limit=${WAL_BYTES}`)
  return database
}

/** The room that a table takes in the file, with its indexes. */
export async function bytesOf(database: Database, table: Prisma.ModelName): Promise<number> {
  const [total] = await database.$queryRaw<{ bytes: number }[]>`
    SELECT total(pages.pgsize) AS bytes
    FROM sqlite_schema AS part CROSS JOIN dbstat('main', 1) AS pages ON pages.name = part.name
    WHERE part.tbl_name = ${table}`
  return Number(total?.bytes)
}

/** Empties the write-ahead log first, so that the database of a stopped cluster is one whole file. */
export async function closeDatabase(database: Database): Promise<void> {
  await database.$queryRaw`PRAGMA wal_checkpoint(TRUNCATE)`.finally(() => database.$disconnect())
}

async function migrate(url: string, file: string, migrations: string[]): Promise<void> {
  const client = createClient({ url })
  try {
    const version = Number((await client.execute('PRAGMA user_version')).rows[0]?.[0])
    if (version > migrations.length) {
      const formats = `format ${version}, and this release reads up to ${migrations.length}`
      throw new RipstopError('unsupportedFormat', `${file} was written by a newer Ripstop: it has ${formats}`)
    }
    // So that the file shrinks again after a burst. It has to be chosen before the first page is written.
    if (version === 0) await client.execute('PRAGMA auto_vacuum=FULL')
    await client.execute('PRAGMA journal_mode=WAL')
    for (let next = version; next < migrations.length; next++) {
      // Prisma rebuilds a table by dropping it, and foreign keys cannot be turned off inside a transaction.
      await client.executeMultiple(
        `PRAGMA foreign_keys=OFF; BEGIN IMMEDIATE; ${migrations[next]}; PRAGMA user_version=${next + 1}; COMMIT;`,
      )
    }
  } finally {
    client.close()
  }
}
