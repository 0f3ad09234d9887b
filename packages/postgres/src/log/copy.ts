import type { StateMachine } from '@ripstop/engine'
import { splitRecords } from './records.js'

/** What a record costs in the database besides its bytes, if it has a row to itself. */
const RECORD_OVERHEAD_BYTES = 100

export interface LogRow {
  first: number
  last: number
  epoch: number
  /** Left out of the row that ends with the last record applied. */
  data: Buffer | null
}

/** A state machine, and how much of its partition's log it has applied. */
export class Copy<Machine extends StateMachine = StateMachine> {
  applied = 0
  /** The epoch of the last record applied. With the sequence number, it identifies all the log up to there. */
  appliedEpoch = 0
  checkpointSequence = 0
  /** About how much log has been applied since the latest checkpoint. */
  logBytes = 0

  constructor(
    readonly partition: number,
    readonly machine: Machine,
  ) {}

  advance(epoch: number, record: Uint8Array): void {
    this.applied++
    this.appliedEpoch = epoch
    this.logBytes += record.length + RECORD_OVERHEAD_BYTES
  }

  noteCheckpoint(sequence: number): void {
    if (sequence > this.checkpointSequence) this.logBytes = 0
    this.checkpointSequence = sequence
  }

  /**
   * Applies rows that begin with the one holding the last record applied. False if they do not go on from this copy:
   * the log was cut past it, or it read a commit that had not reached a standby and was lost in a failover.
   */
  follow(rows: LogRow[], head: number): boolean {
    const [start] = rows
    if (!start) return this.applied === 0 && head === 0
    const isJoined =
      this.applied === 0 ? start.first === 1 : start.first <= this.applied && start.epoch === this.appliedEpoch
    if (!isJoined) return false
    for (const { first, epoch, data } of rows) {
      let sequence = first
      for (const record of data ? splitRecords(data) : []) {
        if (sequence++ !== this.applied + 1) continue
        this.advance(epoch, record)
        this.machine.apply(record)
      }
    }
    return true
  }

  replace(machine: Machine, sequence: number, epoch: number): void {
    this.applied = this.checkpointSequence = sequence
    this.appliedEpoch = epoch
    this.logBytes = 0
    this.machine.replaceWith(machine)
  }
}
