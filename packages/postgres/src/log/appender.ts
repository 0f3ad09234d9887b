import { setImmediate as nextTurn, setTimeout as delay } from 'node:timers/promises'
import type { Database } from '../database/database.js'
import { deadlineFor, RETRY_MS, type Session, type Statement } from '../database/session.js'
import type { Leader } from './leader.js'
import { joinRecords, LENGTH_BYTES } from './records.js'

/** A statement is full once it has passed this. */
const FULL_STATEMENT_BYTES = 4 * 2 ** 20

/**
 * Claims and appends update the same row, so its lock orders them. A claim is a real write even when it changes
 * nothing, so once it is acknowledged, all the log up to the head that it gives is on the standby too.
 */
const CLAIM: Statement = {
  name: 'claim',
  text: `
    insert into ripstop.partitions as p (id, epoch, leader)
    select * from unnest($1::bigint[], $2::bigint[], $3::bigint[])
    on conflict (id) do update set epoch = excluded.epoch, leader = excluded.leader
      where p.epoch < excluded.epoch or (p.epoch = excluded.epoch and p.leader = excluded.leader)
    returning id, head`,
}

const APPEND: Statement = {
  name: 'append',
  text: `
    with moved as (
      update ripstop.partitions p set head = b.last
      from unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[], $5::integer[], $6::integer[])
        as b (id, epoch, first, last, start, length)
      where p.id = b.id and p.epoch = b.epoch and p.head = b.first - 1
      returning b.*
    )
    insert into ripstop.log (partition, last, first, epoch, data)
    select id, last, first, epoch, substring($7::bytea from start for length) from moved
    returning partition as id`,
}

const DISK_FULL = '53100'

export interface WriteFailure {
  message: string
  isFull: boolean
  /** On the monotonic clock. */
  since: number
}

interface Slice {
  leader: Leader
  first: number
  last: number
  start: number
  length: number
}

/** Writes for all of a node's primaries. What they append during one commit shares the next. */
export class Appender {
  /** Why the latest write failed, and since when writes have been failing. */
  failure?: WriteFailure
  private readonly session: Session
  private readonly waiting = new Set<Leader>()
  private isRunning = false

  constructor(
    private readonly database: Database,
    private readonly fail: (error: unknown) => void,
  ) {
    this.session = database.session('log')
  }

  enqueue(leader: Leader): void {
    this.waiting.add(leader)
    if (this.isRunning) return
    this.isRunning = true
    this.run().catch(this.fail)
  }

  private async run(): Promise<void> {
    while (!this.database.isClosed) {
      await nextTurn()
      const leaders = [...this.waiting].filter(hasWork)
      this.waiting.clear()
      if (leaders.length === 0) break
      const claimants = leaders.filter(({ needsClaim }) => needsClaim)
      if (claimants.length > 0) await this.claim(claimants)
      const served = await this.append(leaders.filter((leader) => !leader.needsClaim && hasWork(leader)))
      // Those that a full statement left out go first in the next.
      for (const leader of [...leaders.filter((one) => !served.includes(one)), ...served]) this.waiting.add(leader)
    }
    this.failure = undefined
    this.isRunning = false
  }

  private readonly noteFailure = (error: Error): undefined => {
    const isFull = (error.cause as NodeJS.ErrnoException | undefined)?.code === DISK_FULL
    this.failure = { message: error.message, isFull, since: this.failure?.since ?? performance.now() }
  }

  private async claim(leaders: Leader[]): Promise<void> {
    const values = [
      leaders.map(({ copy }) => copy.partition),
      leaders.map(({ epoch }) => epoch),
      leaders.map(({ replica }) => replica),
    ]
    const rows = await this.session.query<{ id: number; head: number }>(CLAIM, values).catch(this.noteFailure)
    if (!rows) return delay(RETRY_MS)
    const heads = new Map(rows.map(({ id, head }) => [id, head]))
    for (const leader of leaders) leader.settleClaim(heads.get(leader.copy.partition))
  }

  /** Gives the leaders whose records went into the statement. */
  private async append(leaders: Leader[]): Promise<Leader[]> {
    const slices: Slice[] = []
    const records: Uint8Array[] = []
    let bytes = 0
    for (const leader of leaders) {
      if (bytes >= FULL_STATEMENT_BYTES) break
      const start = bytes
      let last = leader.copy.applied
      for (const { record } of leader.pending) {
        records.push(record)
        last++
        bytes += LENGTH_BYTES + record.length
        if (bytes >= FULL_STATEMENT_BYTES) break
      }
      slices.push({ leader, first: leader.copy.applied + 1, last, start: start + 1, length: bytes - start })
    }
    if (slices.length === 0) return []

    const column = (pick: (slice: Slice) => number): string => `{${slices.map(pick).join()}}`
    const values = [
      column(({ leader }) => leader.copy.partition),
      column(({ leader }) => leader.epoch),
      column(({ first }) => first),
      column(({ last }) => last),
      column(({ start }) => start),
      column(({ length }) => length),
      joinRecords(records, bytes),
    ]
    const rows = await this.session.query<{ id: number }>(APPEND, values, deadlineFor(bytes)).catch(this.noteFailure)
    if (rows) this.failure = undefined
    const written = new Set(rows?.map(({ id }) => id))
    for (const { leader, last } of slices) {
      if (written.has(leader.copy.partition)) leader.commitUpTo(last)
      else leader.needsClaim = true
    }
    if (!rows) await delay(RETRY_MS)
    return slices.map(({ leader }) => leader)
  }
}

function hasWork({ isStopped, needsClaim, pending }: Leader): boolean {
  return !isStopped && (needsClaim || pending.length > 0)
}
