import type { Page } from '@ripstop/core'
import type { Audit, AuditEnd } from '../api/context.js'
import type { AuditQuery } from '../api/inputs.js'
import type { AuditEntry, Caller } from '../api/records.js'
import type { Prisma } from '../generated/client.js'
import { describeAttempt } from './audit-details.js'
import type { Database } from './database.js'
import { deleteInSteps, mentions, readPage, serially, STEP_ROWS, storable } from './rows.js'

const MAX_ROUTINE_ENTRIES = 100_000
/** What a lesser token can do, and what a watchdog does every few seconds. */
const ROUTINE_ACTIONS = ['callMethod', 'signIn', 'signOut', 'createSignInLink', 'reportHealth']
const MAX_UNWRITTEN = 10_000

/**
 * If the database cannot be written, that is reported and the change goes ahead: it may be what frees the disk. Its
 * entry then waits in memory.
 */
export class AuditLog implements Audit {
  private readonly unwritten: Prisma.AuditEntryCreateManyInput[] = []
  private readonly inTurn = serially()

  constructor(
    private readonly database: Database,
    private readonly onError: (error: unknown) => void,
  ) {}

  async begin({ token, via, address }: Caller, action: string, input: unknown): ReturnType<Audit['begin']> {
    const who = { at: Date.now(), tokenId: token.id, tokenLabel: storable(token.label), via, address, action }
    const table = this.database.auditEntry
    const entry = await table
      .create({ data: { ...who, ...describeAttempt(action, input) }, select: { id: true } })
      .catch(this.onError)
    return async (end: AuditEnd) => {
      const data = describeAttempt(action, input, end)
      if (entry) await table.updateMany({ where: entry, data }).catch(this.onError)
      else if (this.unwritten.length < MAX_UNWRITTEN) this.unwritten.push({ ...who, ...data })
    }
  }

  /** Writes the entries that had to wait. */
  flush(): Promise<void> {
    return this.inTurn(async () => {
      while (this.unwritten.length > 0) {
        const { count } = await this.database.auditEntry.createMany({ data: this.unwritten.slice(0, STEP_ROWS) })
        this.unwritten.splice(0, count)
      }
    })
  }

  async query({ action, tokenId, search, ...page }: AuditQuery): Promise<Page<AuditEntry>> {
    const { items, nextCursor } = await readPage(
      page,
      (pastId, take) =>
        this.database.auditEntry.findMany({
          where: { action, tokenId, id: { lt: pastId } },
          orderBy: { id: 'desc' },
          take,
        }),
      (row) => mentions(search, row.action, row.target, row.detail, row.tokenId, row.tokenLabel, row.error),
    )
    return { items: items.map((row) => ({ ...row, error: row.error ?? undefined }) as AuditEntry), nextCursor }
  }

  /** Only routine entries are also capped in number, so a flood of them cannot push out an admin's changes. */
  async prune(before: number): Promise<void> {
    const table = this.database.auditEntry
    const newest = await table.findFirst({ orderBy: { id: 'desc' }, select: { id: true } })
    await deleteInSteps<Prisma.AuditEntryWhereInput>(table, { at: { lt: before } })
    await deleteInSteps<Prisma.AuditEntryWhereInput>(table, {
      id: { lte: (newest?.id ?? 0) - MAX_ROUTINE_ENTRIES },
      OR: [{ outcome: 'denied' }, { action: { in: ROUTINE_ACTIONS } }],
    })
  }
}
