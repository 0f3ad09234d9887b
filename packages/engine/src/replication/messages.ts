export interface Entry {
  epoch: number
  sequence: number
  record: Uint8Array
}

interface Addressed {
  /** Replica ids. */
  to: number
  from: number
  epoch: number
}

export interface AppendMessage extends Addressed {
  type: 'log.append'
  /** The entry just before `entries`. */
  previousSequence: number
  previousEpoch: number
  entries: Entry[]
  committed: number
  /** Every copy has this much, so nobody needs to keep it in memory. */
  heldByAll: number
  /** The leader's last entry, and the start of the follower's node that it last heard from. */
  lastSequence: number
  followerIncarnation: number
}

export interface AckMessage extends Addressed {
  type: 'log.ack'
  incarnation: number
  /** Synced, and known to match the leader's log. */
  matched: number
  applied: number
  isLowOnDisk: boolean
  /** Set when the follower needs the leader to go back: the last entry that it has. */
  resumeAfter?: { epoch: number; sequence: number }
}

export interface SnapshotMessage extends Addressed {
  type: 'log.snapshot'
  /** Higher for each transfer within an epoch. */
  transfer: number
  index: number
  chunk?: Uint8Array
  /** Comes in place of a chunk, at the end: the last entry that the snapshot covers. */
  covers?: { epoch: number; sequence: number }
}

export interface SnapshotAckMessage extends Addressed {
  type: 'log.snapshotAck'
  transfer: number
  /** The chunk that it needs next. */
  wanted: number
}

export type LogMessage = AppendMessage | AckMessage | SnapshotMessage | SnapshotAckMessage
