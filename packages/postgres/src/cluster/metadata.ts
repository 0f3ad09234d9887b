import { RipstopError } from '@ripstop/core'
import type { MetadataStore } from '@ripstop/engine'
import { deadlineFor, type Session, type Statement } from '../database/session.js'
import type { ManagerLease } from './manager-lease.js'

const READ_DEADLINE_MS = deadlineFor(32 * 2 ** 20)
const ROWS_PER_DELETE = 1_000

/** The lease's row orders this against a takeover, and its count shuts out an earlier try that arrives late. */
const WRITE: Statement = {
  name: 'metadata',
  text: `
    with fence as (update ripstop.manager set writes = $2 where term = $1 and writes < $2 returning term),
    changes as (select key, value from unnest($3::text[], $4::text[]) as c (key, value), fence),
    removed as (delete from ripstop.metadata where key in (select key from changes where value is null)),
    stored as (
      insert into ripstop.metadata select * from changes where value is not null
      on conflict (key) do update set value = excluded.value
    )
    select term from fence`,
}

/** True for as long as no later manager has been elected. `$1` is the term. */
export const IS_MANAGER = 'exists (select from ripstop.manager where term = $1)'

const deleteRowsOf = (table: string): string => `
  delete from ripstop.${table}
  where ctid = any (array (select ctid from ripstop.${table} where partition = $2 limit ${ROWS_PER_DELETE}))
    and ${IS_MANAGER}
  returning partition`

/** The manager's records, which only the holder of the latest term can change. */
export class PostgresMetadata implements MetadataStore {
  /** What the database is known to hold. */
  private readonly entries = new Map<string, string>()
  private attempts = 0
  private isOpen = false

  constructor(
    private readonly session: Session,
    private readonly lease: ManagerLease,
  ) {}

  async open(): Promise<{ term: number; entries: Map<string, string> }> {
    const rows = await this.session.query<{ key: string; value: string }>(
      'select key, value from ripstop.metadata order by key',
      [],
      READ_DEADLINE_MS,
    )
    for (const { key, value } of rows) this.entries.set(key, value)
    this.isOpen = true
    return { term: this.lease.term, entries: new Map(this.entries) }
  }

  async write(changes: Map<string, string | undefined>): Promise<void> {
    const attempt = ++this.attempts
    const values = [...changes.values()]
    const bytes = values.reduce((sum, value) => sum + (value?.length ?? 0), 0)
    const parameters = [this.lease.term, attempt, [...changes.keys()], values]
    const rows = await this.session.query(WRITE, parameters, deadlineFor(bytes))
    if (rows.length === 0) throw new RipstopError('unavailable', 'Another node has become the manager')
    this.lease.writes = attempt
    for (const [key, value] of changes) {
      if (value === undefined) this.entries.delete(key)
      else this.entries.set(key, value)
    }
  }

  /**
   * Deletes the logs of partitions that the records no longer name. A log is created only after its record was stored,
   * so one that is listed first and found unnamed afterwards has been removed for good.
   */
  async sweepLogs(session: Session, partitionsOf: (entries: Map<string, string>) => Set<number>): Promise<void> {
    if (!this.isOpen) return
    const stored = await session.query<{ id: number }>('select id from ripstop.partitions')
    const named = partitionsOf(this.entries)
    for (const { id } of stored.filter((partition) => !named.has(partition.id))) {
      const values = [this.lease.term, id]
      for (const table of ['log', 'checkpoints']) {
        while ((await session.query(deleteRowsOf(table), values, READ_DEADLINE_MS)).length > 0);
      }
      await session.query(`delete from ripstop.partitions where id = $2 and ${IS_MANAGER}`, values)
    }
  }
}
