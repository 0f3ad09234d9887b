import { hash } from 'node:crypto'
import { setTimeout as delay } from 'node:timers/promises'
import { RipstopError } from '@ripstop/core'
import type { BlobStore } from '@ripstop/engine'
import { deadlineFor, type Session } from '../database/session.js'
import { IS_MANAGER } from './metadata.js'

const CHUNK_BYTES = 2 ** 20
const DEADLINE_MS = deadlineFor(2 * CHUNK_BYTES)
/** Between chunks, so that an upload leaves the database's disk to the appends. */
const PACE_MS = 10

// It writes even if the chunk is there, since only a write waits for the standby.
const WRITE = `
  insert into ripstop.blobs (name, index, data) values ($1, $2, $3)
  on conflict (name, index) do update set data = excluded.data`

/** Bundles and backup chunks, a row for each mebibyte. A shorter row ends a blob. */
export class PostgresBlobs implements BlobStore {
  /** Names that are being written, once for each writer. */
  private readonly writing: string[] = []

  constructor(
    private readonly session: Session,
    private readonly term: number,
  ) {}

  async put(bytes: Uint8Array): Promise<string> {
    const name = hash('sha256', bytes)
    this.writing.push(name)
    try {
      for (let index = 0; index * CHUNK_BYTES <= bytes.length; index++) {
        if (index > 0) await delay(PACE_MS)
        const chunk = bytes.subarray(index * CHUNK_BYTES, (index + 1) * CHUNK_BYTES)
        await this.session.query(WRITE, [name, index, chunk], DEADLINE_MS)
      }
    } finally {
      this.writing.splice(this.writing.indexOf(name), 1)
    }
    return name
  }

  async get(name: string): Promise<Uint8Array> {
    const chunks: Buffer[] = []
    for (let index = 0; index === 0 || chunks[index - 1]?.length === CHUNK_BYTES; index++) {
      const query = 'select data from ripstop.blobs where name = $1 and index = $2'
      const [row] = await this.session.query<{ data: Buffer }>(query, [name, index], DEADLINE_MS)
      if (row) chunks.push(row.data)
    }
    const bytes = Buffer.concat(chunks)
    if (hash('sha256', bytes) === name) return bytes
    throw new RipstopError('damaged', `The database has no sound copy of the blob ${name.slice(0, 64)}`)
  }

  async collect(isWanted: (name: string) => boolean): Promise<void> {
    for (const { name } of await this.session.query<{ name: string }>('select distinct name from ripstop.blobs')) {
      if (isWanted(name) || this.writing.includes(name)) continue
      await this.session.query(`delete from ripstop.blobs where name = $2 and ${IS_MANAGER}`, [this.term, name])
    }
  }
}
