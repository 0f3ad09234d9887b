import type { Leadership } from '@ripstop/engine'
import { lostWrites } from '../database/durability.js'
import type { Copy } from './copy.js'

export interface LeaderListener {
  /** It has something for the database. */
  onWork(leader: Leader): void
  /** The log is its own, and ends at `head`. */
  onClaimed(): void
  onCommitted(leader: Leader): void
  onDeposed(): void
  fail(error: unknown): void
}

export interface Progress {
  applied: number
  isBuilt: boolean
}

/** One epoch of one partition's primary. It keeps each record until the database is known to hold it. */
export class Leader implements Leadership {
  /** The records after the last one applied. A record never changes its place, so a late write of it is harmless. */
  readonly pending: { record: Uint8Array; commit: () => void }[] = []
  /** What the other copies last said. */
  readonly followers = new Map<number, Progress>()
  /** Set at first, and after any write of unknown outcome: only a new claim tells where the log ends. */
  needsClaim = true
  /** Where the log ended when it was first claimed. */
  inherited?: number
  isEstablished = false
  isStopped = false

  constructor(
    readonly copy: Copy,
    readonly replica: number,
    readonly epoch: number,
    private readonly listener: LeaderListener,
  ) {}

  append(record: Uint8Array, commit: () => void): void {
    if (!this.isStopped && this.pending.push({ record, commit }) === 1) this.listener.onWork(this)
  }

  lagOf(replica: number): number {
    if (replica === this.replica) return 0
    return Math.max(0, this.copy.applied - (this.followers.get(replica)?.applied ?? 0))
  }

  /** `head` is undefined if a later epoch has the log. */
  settleClaim(head: number | undefined): void {
    if (this.isStopped) return
    if (head === undefined) return this.listener.onDeposed()
    this.needsClaim = false
    if (!this.isEstablished) {
      this.inherited = head
      this.listener.onClaimed()
    } else if (head < this.copy.applied) {
      this.stop()
      this.listener.fail(lostWrites("a partition's log"))
    } else this.commitUpTo(head)
  }

  commitUpTo(sequence: number): void {
    for (const { record, commit } of this.pending.splice(0, sequence - this.copy.applied)) {
      if (this.isStopped) return
      this.copy.advance(this.epoch, record)
      commit()
    }
    this.listener.onCommitted(this)
  }

  stop(): void {
    this.isStopped = true
    this.pending.length = 0
  }
}
