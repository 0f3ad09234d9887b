import type { Database } from '../database/database.js'
import { deadlineFor, type Session, type Statement } from '../database/session.js'
import type { Copy, LogRow } from './copy.js'

const POLL_MS = 100
const MAX_ROWS = 2_000
/** Shared by the partitions of one poll. Each still gets one new row, however large. */
const POLL_BYTES = 8 * 2 ** 20
const LEAST_SHARE_BYTES = 64 * 2 ** 10
const POLL_DEADLINE_MS = deadlineFor(POLL_BYTES)

/** The head and the rows come from one snapshot. */
const TAIL: Statement = {
  name: 'tail',
  text: `
    select f.position, p.head, p.checkpoint_sequence as checkpoint, l.first, l.last, l.epoch,
      case when l.last > f.applied then l.data end as data
    from unnest($1::bigint[], $2::bigint[]) with ordinality as f (id, applied, position)
    join ripstop.partitions p using (id)
    left join lateral (
      select *, sum(bytes) over (order by last) - bytes as bytes_before
      from (
        select first, last, epoch, data, case when last > f.applied then octet_length(data) else 0 end as bytes
        from ripstop.log where partition = f.id and last >= f.applied order by last limit ${MAX_ROWS}
      ) as next
    ) as l on l.bytes_before < $3`,
}

interface TailRow extends Omit<LogRow, 'last'> {
  position: number
  head: number
  checkpoint: number
  last: number | null
}

/** What the database holds of one partition, from a copy's last record on. */
export interface Tail {
  head: number
  checkpoint: number
  rows: LogRow[]
}

export interface Reader {
  readonly copy: Copy
  /** Called as a poll is sent. Gives what takes its answer, or undefined to sit this one out. */
  beginRead(): ((tail: Tail) => void) | undefined
}

/** Keeps all of a node's secondaries warm, with one query. */
export class Tailer {
  private readonly session: Session
  private timer?: NodeJS.Timeout
  private isPolling = false
  private isWanted = false

  constructor(
    private readonly database: Database,
    private readonly readers: () => Iterable<Reader>,
    private readonly fail: (error: unknown) => void,
  ) {
    this.session = database.session('tail')
  }

  /** Polls now, or as soon as the poll under way has ended. */
  hurry(): void {
    this.isWanted = true
    if (!this.isPolling) this.schedule(0)
  }

  private schedule(delayMs: number): void {
    clearTimeout(this.timer)
    if (!this.database.isClosed) this.timer = setTimeout(() => void this.poll().catch(this.fail), delayMs)
  }

  private async poll(): Promise<void> {
    this.isPolling = true
    this.isWanted = false
    const reads = [...this.readers()].flatMap((reader) => {
      const take = reader.beginRead()
      return take ? [{ copy: reader.copy, take }] : []
    })
    const tails = reads.length > 0 ? await this.read(reads.map(({ copy }) => copy)) : undefined
    if (tails) for (const { copy, take } of reads) take(tails.get(copy) as Tail)
    this.isPolling = false
    this.schedule(this.isWanted ? 0 : POLL_MS)
  }

  private async read(copies: Copy[]): Promise<Map<Copy, Tail> | undefined> {
    // A node that is replacing a copy has two of one partition for a moment, so rows go by position.
    const values = [
      copies.map(({ partition }) => partition),
      copies.map(({ applied }) => applied),
      Math.max(LEAST_SHARE_BYTES, Math.floor(POLL_BYTES / copies.length)),
    ]
    const rows = await this.session.query<TailRow>(TAIL, values, POLL_DEADLINE_MS).catch(() => undefined)
    if (!rows) return undefined
    const tails = copies.map((): Tail => ({ head: 0, checkpoint: 0, rows: [] }))
    for (const row of rows) {
      const tail = tails[row.position - 1] as Tail
      tail.head = row.head
      tail.checkpoint = row.checkpoint
      if (row.last !== null) tail.rows.push(row as LogRow)
    }
    for (const tail of tails) tail.rows.sort((a, b) => a.first - b.first)
    return new Map(copies.map((copy, index) => [copy, tails[index] as Tail]))
  }
}
