import { hasCode, messageOf, RipstopError } from '@ripstop/core'
import pg from 'pg'
import { parseServers, type Server } from './address.js'
import { type Durability, READ_DURABILITY, requireDurable } from './durability.js'
import { execute, Session, sever } from './session.js'

const CONNECT_TIMEOUT_MS = 3_000
/** SQLSTATE classes that waiting does not mend: a wrong password or role, and no such database. */
const MISTAKE = /^(28|3D)/

// Pinned, so that neither a role's defaults nor a reload changes what a commit means. Every statement has one
// good plan, by its key, which the planner would give up on a table that was small when it last looked.
const SESSION_SETTINGS = `
  set client_min_messages = warning;
  set default_transaction_isolation = 'read committed';
  set lock_timeout = '1s';
  set statement_timeout = 0;
  set jit = off;
  set plan_cache_mode = force_generic_plan;
  set enable_seqscan = off;
  select set_config('synchronous_commit',
    case current_setting('synchronous_commit') when 'remote_apply' then 'remote_apply' else 'on' end, false)`

const types = new pg.TypeOverrides()
types.setTypeParser(pg.types.builtins.INT8, Number)

/** One process's way to the database: it finds the primary, and connects only to one that keeps its commits. */
export class Database {
  /** As of the latest connection or check. */
  durability?: Durability
  isClosed = false
  private readonly servers: Server[]
  private primary: Server
  private readonly sessions: Session[] = []

  constructor(
    url: string,
    private readonly processName: string,
  ) {
    this.servers = parseServers(url)
    this.primary = this.servers[0] as Server
  }

  /** A connection of its own, opened at its first statement. `purpose` shows in `pg_stat_activity`. */
  session(purpose: string): Session {
    const session = new Session(() => this.connect(purpose))
    this.sessions.push(session)
    return session
  }

  /** Settings can change under an open connection. If they are no longer safe, every connection is dropped. */
  async recheck(session: Session): Promise<void> {
    const [durability] = await session.query<Durability>(READ_DURABILITY)
    try {
      this.accept(durability as Durability, this.primary)
    } catch (error) {
      for (const open of this.sessions) open.disconnect()
      throw error
    }
  }

  close(): void {
    this.isClosed = true
    for (const session of this.sessions) session.disconnect()
  }

  private async connect(purpose: string): Promise<pg.Client> {
    const errors: unknown[] = []
    for (const server of new Set([this.primary, ...this.servers])) {
      try {
        const client = await this.connectTo(server, purpose)
        this.primary = server
        return client
      } catch (error) {
        errors.push(error)
      }
    }
    throw (
      errors.find((error) => !hasCode(error, 'unavailable')) ??
      new RipstopError('unavailable', errors.map(messageOf).join('; '))
    )
  }

  private async connectTo(server: Server, purpose: string): Promise<pg.Client> {
    this.refuseIfClosed()
    const client = new pg.Client({
      connectionString: server.connectionString,
      application_name: `ripstop ${this.processName} ${purpose}`,
      connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
      keepAlive: true,
      types,
    })
    // Whoever has a statement under way hears of the error too.
    client.on('error', () => {})
    try {
      await client.connect()
      const [durability] = await execute<Durability>(client, { text: READ_DURABILITY }, CONNECT_TIMEOUT_MS)
      this.accept(durability as Durability, server)
      await execute(client, { text: SESSION_SETTINGS }, CONNECT_TIMEOUT_MS)
      this.refuseIfClosed()
      return client
    } catch (error) {
      sever(client)
      if (error instanceof RipstopError) throw error
      const { code = '', message } = error as NodeJS.ErrnoException
      const isMistake = MISTAKE.test(code) || /SASL|SSL|certificate/.test(message)
      const text = `Cannot connect to PostgreSQL at ${server.label}: ${message || code}`
      throw new RipstopError(isMistake ? 'invalidArgument' : 'unavailable', text)
    }
  }

  private accept(durability: Durability, { label }: Server): void {
    if (durability.isStandby) throw new RipstopError('unavailable', `PostgreSQL at ${label} is a standby`)
    requireDurable(durability, label)
    this.durability = durability
  }

  private refuseIfClosed(): void {
    if (this.isClosed) throw new RipstopError('unavailable', 'The connections to PostgreSQL are closed')
  }
}
