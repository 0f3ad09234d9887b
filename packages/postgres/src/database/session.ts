import { messageOf, RipstopError } from '@ripstop/core'
import pg from 'pg'

/** A prepared statement. */
export interface Statement {
  name: string
  text: string
}

/** The wait before a failed statement is tried again. */
export const RETRY_MS = 100

const LOCK_TIMEOUT = '55P03'
const DEFAULT_DEADLINE_MS = 5_000
/** The slowest transfer that a deadline allows for. */
const BYTES_PER_MS = 1_000

/** A client that was cut off between a statement and its commit keeps its row locks for as long as it is connected. */
const END_STALLED_WRITERS = `
  select pg_terminate_backend(pid) from pg_stat_activity
  where datname = current_database() and usename = current_user and application_name like 'ripstop %'
    and backend_xid is not null and wait_event = 'ClientRead' and query_start < now() - interval '1 second'`

export function deadlineFor(bytes: number): number {
  return DEFAULT_DEADLINE_MS + bytes / BYTES_PER_MS
}

/** Drops a connection without a word to the server, which may be frozen. */
export function sever(client: pg.Client): void {
  client.connection.stream.destroy()
}

/**
 * Gives a statement's rows only if its commit is as durable as the server promises. A commit that is cancelled while
 * it waits for a standby reports success with a mere warning, so any warning is a failure.
 */
export async function execute<Row>(client: pg.Client, query: pg.QueryConfig, deadlineMs: number): Promise<Row[]> {
  let doubt: string | undefined
  const onNotice = ({ code, message }: { code?: string; message?: string }): void => {
    if (code?.startsWith('01')) doubt = message
  }
  // The server's own timeouts do not cover the wait for a standby.
  const deadline = setTimeout(() => {
    doubt = `no answer within ${Math.round(deadlineMs)} ms`
    sever(client)
  }, deadlineMs)
  client.on('notice', onNotice)
  try {
    const { rows } = await client.query(query)
    if (doubt === undefined) return rows as Row[]
  } catch (error) {
    if (doubt === undefined) throw error
  } finally {
    clearTimeout(deadline)
    client.off('notice', onNotice)
  }
  throw new Error(doubt)
}

/** One connection that comes back by itself. Statements run in turn, and each commits on its own. */
export class Session {
  private client?: pg.Client
  private last: Promise<unknown> = Promise.resolve()

  constructor(private readonly connect: () => Promise<pg.Client>) {}

  /** After a failure, the statement may have committed, and may yet. */
  query<Row>(statement: Statement | string, values?: unknown[], deadlineMs = DEFAULT_DEADLINE_MS): Promise<Row[]> {
    const query = typeof statement === 'string' ? { text: statement, values } : { ...statement, values }
    const result = this.last.then(() => this.run<Row>(query, deadlineMs))
    this.last = result.catch(() => undefined)
    return result
  }

  /** The next statement connects afresh. */
  disconnect(): void {
    if (this.client) sever(this.client)
    this.client = undefined
  }

  private async run<Row>(query: pg.QueryConfig, deadlineMs: number): Promise<Row[]> {
    const client = this.client ?? (await this.open())
    try {
      return await execute<Row>(client, query, deadlineMs)
    } catch (error) {
      if (error instanceof pg.DatabaseError && error.code === LOCK_TIMEOUT) {
        await execute(client, { text: END_STALLED_WRITERS }, DEFAULT_DEADLINE_MS).catch(() => this.disconnect())
      } else this.disconnect()
      throw new RipstopError('unavailable', `PostgreSQL: ${messageOf(error)}`, { cause: error })
    }
  }

  private async open(): Promise<pg.Client> {
    const client = await this.connect()
    client.on('error', () => {
      if (this.client === client) this.disconnect()
    })
    return (this.client = client)
  }
}
