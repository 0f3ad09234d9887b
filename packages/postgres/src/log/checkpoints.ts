import { setTimeout as delay } from 'node:timers/promises'
import { RipstopError } from '@ripstop/core'
import type { StateMachine } from '@ripstop/engine'
import type { Database } from '../database/database.js'
import { deadlineFor, type Session } from '../database/session.js'
import type { Leader } from './leader.js'

/** Followers get this long to pass a checkpoint before the log behind it goes. */
const CUT_AFTER_MS = 2_000
const RETRY_AFTER_MS = 2_000
const ROWS_PER_DELETE = 2_000
const CHUNKS_PER_READ = 8
const DEADLINE_MS = deadlineFor(16 * 2 ** 20)
/** `checkpointBytes` is for a node, which has many partitions. */
const SHARES = 8

const WRITE_CHUNK = `
  insert into ripstop.checkpoints (partition, sequence, epoch, index, data) values ($1, $2, $3, $4, $5)
  on conflict (partition, sequence, epoch, index) do update set data = excluded.data`

const PUBLISH = `
  update ripstop.partitions set checkpoint_sequence = $2, checkpoint_epoch = $3, checkpoint_chunks = $4
  where id = $1 and epoch = $3 and checkpoint_sequence <= $2 and head >= $2
    and $4::integer = (select count(*) from ripstop.checkpoints where partition = $1 and sequence = $2 and epoch = $3)
  returning id`

// The row that holds the checkpoint's last record stays, since every read of the log starts from a record it knows.
const CUT_LOG = `
  delete from ripstop.log where partition = $1 and last in (
    select last from ripstop.log where partition = $1 and last < $2 order by last limit ${ROWS_PER_DELETE}
  ) returning last`

const DROP_OLDER = 'delete from ripstop.checkpoints where partition = $1 and sequence < $2'

const FIND = `
  select checkpoint_sequence as sequence, checkpoint_epoch as epoch, checkpoint_chunks as chunks
  from ripstop.partitions where id = $1`

const READ_CHUNKS = `
  select data from ripstop.checkpoints where partition = $1 and sequence = $2 and epoch = $3 and index >= $4
  order by index limit ${CHUNKS_PER_READ}`

export interface Checkpoint {
  sequence: number
  epoch: number
  chunks: number
}

/** Writes the snapshots that let a log be cut, and reads them back. It has a connection apart from the appends. */
export class Checkpoints {
  private readonly session: Session
  private readonly writing = new Set<Leader>()

  constructor(
    database: Database,
    private readonly checkpointBytes: number,
  ) {
    this.session = database.session('checkpoints')
  }

  /** Starts one if the log has outgrown the state. */
  consider(leader: Leader): void {
    const { logBytes, machine } = leader.copy
    if (logBytes < this.checkpointBytes / SHARES || this.writing.has(leader) || logBytes < machine.bytes) return
    this.writing.add(leader)
    // The log only grows meanwhile, and a later commit tries again.
    void this.write(leader)
      .catch(() => delay(RETRY_AFTER_MS))
      .finally(() => this.writing.delete(leader))
  }

  /** Fills an empty machine from the latest checkpoint. Fails if that is replaced meanwhile. */
  async load(partition: number, machine: StateMachine): Promise<Checkpoint> {
    const [checkpoint = { sequence: 0, epoch: 0, chunks: 0 }] = await this.session.query<Checkpoint>(FIND, [partition])
    const { sequence, epoch, chunks } = checkpoint
    for (let index = 0; index < chunks;) {
      const values = [partition, sequence, epoch, index]
      const rows = await this.session.query<{ data: Buffer }>(READ_CHUNKS, values, DEADLINE_MS)
      if (rows.length === 0) throw new RipstopError('unavailable', 'The checkpoint was replaced while it was read')
      for (const { data } of rows) machine.apply(data)
      index += rows.length
    }
    return checkpoint
  }

  private async write(leader: Leader): Promise<void> {
    const { copy, epoch } = leader
    const { partition, applied, appliedEpoch, logBytes } = copy
    if (appliedEpoch !== epoch) return
    let chunks = 0
    for (const chunk of copy.machine.snapshot()) {
      if (leader.isStopped) return
      await this.session.query(WRITE_CHUNK, [partition, applied, epoch, chunks++, chunk], deadlineFor(chunk.length))
    }
    const published = await this.session.query(PUBLISH, [partition, applied, epoch, chunks])
    if (published.length === 0) return
    copy.checkpointSequence = applied
    copy.logBytes -= logBytes

    await delay(CUT_AFTER_MS)
    let deleted
    do deleted = await this.session.query(CUT_LOG, [partition, applied], DEADLINE_MS)
    while (deleted.length === ROWS_PER_DELETE)
    await this.session.query(DROP_OLDER, [partition, applied], DEADLINE_MS)
  }
}
