import type { Message } from './environment.js'

// The seam between the engine and what makes it durable: partition logs, metadata and blobs.
// The manager decides who leads and when; a backend orders, fences and replicates.

/** What a log feeds. A snapshot is a list of records that rebuild it from empty. */
export interface StateMachine {
  /** Roughly the size of a snapshot. */
  readonly bytes: number
  apply(record: Uint8Array): void
  /** Costs next to nothing to take, and stays as it is while it is read. */
  snapshot(): Iterable<Uint8Array>
  /** Takes over the contents of another machine from the same factory. */
  replaceWith(other: this): void
}

export interface ReplicaRef {
  /** Never used twice in a cluster. A copy that has lost its files gets a new one. */
  id: number
  node: string
}

/** The manager's durable word on who holds a partition. */
export interface Membership {
  epoch: number
  /** Unset during an election. */
  primary?: ReplicaRef
  members: ReplicaRef[]
  /** Set while the set changes: commits and elections then need a majority of both. */
  previousMembers?: ReplicaRef[]
  /** Counts the changes of `members`. */
  setVersion: number
  /** Copies being built, whose acknowledgements do not count. */
  learners: ReplicaRef[]
}

export interface LogStatus {
  /** This copy takes no record from an earlier epoch. */
  epoch: number
  /** The epoch and number of its last record. The highest pair wins an election. */
  lastEpoch: number
  lastSequence: number
  /** It may have lost its last acknowledged records, and has not caught up since. */
  isSuspect: boolean
  /** It has, since it was opened, applied all that some primary had committed. */
  isBuilt: boolean
  /** Only from an established leader. */
  leader?: {
    /** Learners that may join the set. */
    caughtUp: number[]
    /** The latest `setVersion` for which the old set is no longer needed. */
    settledSetVersion: number
  }
}

/** The right to append in one epoch. When it ends, the outcome of every append not yet committed is unknown. */
export interface Leadership {
  readonly epoch: number
  /** `commit` is called in log order, never inside `append`, and takes the place of `StateMachine.apply`. */
  append(record: Uint8Array, commit: () => void): void
  /** How many records another copy lacks. */
  lagOf(replica: number): number
  /** Another node whose disk is nearly full, if too few others have room to make a majority. */
  fullNode?(): string | undefined
}

/** One node's copy of one partition's log. */
export interface ReplicaLog<Machine extends StateMachine = StateMachine> {
  readonly machine: Machine
  readonly appliedSequence: number
  /** Set once everything before this epoch is committed and applied; unset when deposed. */
  readonly leadership: Leadership | undefined
  /** Undefined until the copy would survive a restart. */
  status(): LogStatus | undefined
  /**
   * The copy does nothing until it is first configured, and its epoch never goes back. `shouldLead` is false for a
   * primary that has restarted: nobody leads twice in one epoch.
   */
  configure(membership: Membership, shouldLead: boolean): void
  /** Ignores its peers until it is configured again. */
  suspend(): void
  /** Erases this copy. */
  drop(): void
}

export interface OpenLogOptions {
  replica: number
  /** The same for all copies of a partition, and never used for another. */
  partition: number
  /** Only a learner may start from nothing. */
  canCreate: boolean
  /** Called when `leadership` or an election-related part of `status()` changes. */
  onChange(): void
}

/** All the logs of one node. */
export interface LogBackend<Machine extends StateMachine = StateMachine> {
  readonly diskBytes: number
  /** Writes that grow state should be refused. */
  readonly isFull: boolean
  /** Reads what the node had. Gives a description of any damage that it found and set aside. */
  recover(): Promise<string | undefined>
  /** Undefined if the copy is lost and may not be created. */
  open(options: OpenLogOptions): ReplicaLog<Machine> | undefined
  /** Erases recovered copies that have not been opened. */
  dropUnopened(): void
  /** Messages whose type starts with `log.`. */
  receive(from: string, message: Message): void
}

export interface LogBackendOptions<Machine extends StateMachine> {
  node: string
  /** Higher at each start of the node. */
  incarnation: number
  send(to: string, message: Message): void
  createMachine(): Machine
  /** The node cannot go on, as after a failed sync. */
  fail(error: unknown): void
}

/** The manager's records. Only one manager at a time may write. */
export interface MetadataStore {
  /** Takes over from earlier managers. `term` is higher each time. */
  open(): Promise<{ term: number; entries: Map<string, string> }>
  /** Atomic and durable; undefined deletes. One write at a time. After a failure, the same changes come again. */
  write(changes: Map<string, string | undefined>): Promise<void>
}

/** Bundles and backup chunks, named by their SHA-256 in hex. */
export interface BlobStore {
  /** Durable when it resolves. */
  put(bytes: Uint8Array): Promise<string>
  get(name: string): Promise<Uint8Array>
  /** Deletes the blobs that are not wanted, asking just before each. */
  collect(isWanted: (name: string) => boolean): Promise<void>
  /** Only where nodes hold the blobs. Makes the needed ones, and any wanted ones that it finds, durable without `node`. */
  vacate?(node: string, needed: Iterable<string>, isWanted: (name: string) => boolean): Promise<void>
}
