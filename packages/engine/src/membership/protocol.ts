import type {
  ClusterEvent,
  HealthReport,
  LogLine,
  PolicySample,
  ReplicaState,
  Role,
  ServiceSample,
  Span,
  Wait,
} from '@ripstop/core'
import type { LogStatus } from '../backend.js'
import type { Change } from './records.js'

export const MANAGER = 'manager'

export interface StoredHealthReport extends HealthReport {
  removeWhenExpired?: boolean
  sequenceNumber?: number
  /** For a node's report about an app as a whole. */
  app?: string
}

export interface ReplicaReport {
  id: number
  partition: string
  /** `missing`: the node has lost its files. `gone`: it was dropped, and this is its last report. */
  presence: 'present' | 'missing' | 'gone'
  log?: LogStatus
  /** As primary it has stopped for good in this epoch, and why. */
  resigned?: { epoch: number; cause: string }
  /** The epoch in which it last finished recovering from data loss, or loading a backup. */
  preparedEpoch?: number
  role: Role
  state: ReplicaState
  /** The release of its service object, or of the one that it is trying to open. */
  release?: number
  /** How many injected restarts it has carried out. */
  restarts: number
  listeners: Record<string, string>
  waiting?: Wait
  health: StoredHealthReport[]
}

/** How often the calls to one release of one service threw. */
export interface OutcomeCount {
  release: number
  service: string
  calls: number
  throws: number
}

/** One second of one node. */
export interface Samples {
  /** The wall time of its end. */
  at: number
  services: ServiceSample[]
  policies: PolicySample[]
  outcomes: OutcomeCount[]
  /** Of the replicas that moved on, as their primaries see them. */
  progress: [replica: number, sequence: number, lag: number][]
  diskBytes: number
}

export interface Heartbeat {
  type: 'heartbeat'
  incarnation: number
  /** Counts this incarnation's heartbeats. */
  number: number
  /** On the sender's monotonic clock; a lease is timed from here. */
  sentAt: number
  /** Its heartbeats since the last answer. A node that cannot hear is of no more use than a silent one. */
  unanswered: number
  /** The sender's map. */
  term: number
  revision: number
  /** These are sent again until they are acknowledged. */
  replicas: ReplicaReport[]
  events: ClusterEvent[]
  health: StoredHealthReport[]
  /** These are sent once. */
  logs: LogLine[]
  droppedLogs: number
  spans: Span[]
  samples?: Samples
}

export interface Plan {
  type: 'plan'
  incarnation: number
  term: number
  /** The changes lead from `base`, or from an empty map if it is unset, to `revision`. */
  base?: number
  revision: number
  changes: Change[]
  /** In answer to a heartbeat: it renews the lease. */
  echo?: Pick<Heartbeat, 'number' | 'sentAt' | 'term'> & { lastEvent: number }
}
