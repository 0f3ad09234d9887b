import type { WireError } from '../errors.js'
import type { Role } from '../manifest.js'

/** A stored value for display, with its real types. Big values are shortened. */
export type ValueView =
  | {
      type: 'string' | 'number' | 'boolean' | 'null' | 'undefined' | 'bigint' | 'date' | 'bytes'
      text: string
      /** Characters or bytes left out. */
      omitted?: number
    }
  | { type: 'array' | 'object' | 'map' | 'set'; entries: { key: string; value: ValueView }[]; omitted?: number }

export interface Page<Item> {
  items: Item[]
  /** Pass it back as `cursor` for the next page. */
  nextCursor?: string
}

/** A page from many partitions. */
export interface SpreadPage<Item> extends Page<Item> {
  /** The partitions that it passed over, because they have no quorum. */
  leftOut?: string[]
}

export interface PageInput {
  cursor?: string
  /** 100 by default, 10,000 at most. */
  limit?: number
}

export interface CollectionInfo {
  name: string
  kind: 'dictionary' | 'queue' | 'concurrentQueue' | 'actors'
  count: number
  bytes: number
}

export interface EntryView {
  /** Opaque; names this entry to `entry`. */
  id: string
  /** As written in code: `"a"`, `5`, `5n`, `["a", 1]`. For a queue, the item's number. */
  key: string
  value: ValueView
  bytes: number
}

export interface ReplicaComparison {
  /** False only if replicas at the same sequence number differ. */
  isConsistent: boolean
  replicas: { node: string; role: Role; sequence?: number; rows?: number; digest?: string; error?: string }[]
}

export type LockMode = 'shared' | 'update' | 'exclusive'

export interface TransactionView {
  id: number
  /** The method or hook that opened it. */
  origin: string
  startedAt: number
  locksHeld: number
}

export interface LockWait {
  waiter: number
  collection: string
  key: string
  mode: LockMode
  since: number
  /** `isQueued` marks an earlier waiter, which is served first. */
  blockers: { transaction: number; mode: LockMode; isQueued: boolean }[]
}

export interface DeadlockView {
  at: number
  victim: number
  /** Each waits for the next, and the last for the first. */
  cycle: { transaction: number; origin: string; collection: string; key: string; mode: LockMode }[]
}

export interface PartitionLocks {
  partition: string
  transactions: TransactionView[]
  waits: LockWait[]
  hotKeys: { collection: string; key: string; waits: number }[]
  deadlocks: DeadlockView[]
}

export interface ActorAddress {
  app: string
  type: string
  id: string
  idKind?: 'string' | 'int64'
}

export interface ActorListing {
  id: string
  idKind: 'string' | 'int64'
  isActive: boolean
}

export interface ActorTypeView {
  /** In order. One that is failing over is left out. */
  partitions: { partition: string; node: string; active: number; queued: number }[]
  /** By turns in the last few seconds. */
  busiest: (ActorListing & { turns: number; queued: number })[]
  /** Newest first, and sampled: the metrics have the full counts. */
  feed: (ActorListing & { at: number; node: string; change: 'activated' | 'deactivated' })[]
}

export interface TurnView {
  kind: 'call' | 'send' | 'timer' | 'reminder' | 'activate' | 'deactivate' | 'delete'
  name: string
  /** Turns of one call chain share it. */
  chain: string
  isReentrant: boolean
  queuedAt: number
  startedAt?: number
  endedAt?: number
  error?: string
}

export interface ActorView {
  partition: string
  node: string
  exists: boolean
  isActive: boolean
  state: { key: string; value: ValueView }[]
  reminders: { name: string; dueAt: number; periodMs?: number; payload: ValueView }[]
  timers: string[]
  /** Recorded from the first time that this view is asked for, until a minute after the last. */
  turns: TurnView[]
}

/** `isThrown` tells an error of the method from one of the platform. */
export type CallResult =
  | { isOk: true; json: string; value: ValueView; durationMs: number }
  | { isOk: false; error: WireError; isThrown: boolean; durationMs: number }
