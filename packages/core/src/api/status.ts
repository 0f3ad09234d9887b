import type {
  Amounts,
  HealthState,
  ParameterValue,
  PartitionScheme,
  Placement,
  ReplicaCounts,
  Role,
  ServiceKind,
} from '../manifest.js'
import type { ActiveFault, ChaosRun } from './faults.js'
import type { Upgrade } from './upgrades.js'

// Throughout the API, `at`, `since` and names that end in `At` are wall times in milliseconds.

/** Something that is stuck or slow: what it waits for, since when, and the way out. */
export interface Wait {
  for: string
  since: number
  wayOut?: string
}

export interface ClusterStatus {
  mode: 'embedded' | 'postgres'
  /** On PostgreSQL, the node that is the manager. */
  manager?: string
  at: number
  health: HealthState
  nodes: NodeStatus[]
  apps: AppStatus[]
  faults: ActiveFault[]
  /** The run in progress. */
  chaos?: ChaosRun
}

/** From the mildest to the strongest. */
export const DRAIN_INTENTS = ['pause', 'restart', 'remove-data'] as const
export type DrainIntent = (typeof DRAIN_INTENTS)[number]

export interface NodeStatus {
  name: string
  status: 'up' | 'down'
  since: number
  /** `draining` until what its intent moves has left, then `drained`. */
  activation: 'active' | 'paused' | 'draining' | 'drained' | 'removing'
  intent?: DrainIntent
  /** Set if it declares any. */
  capacities?: { name: string; capacity: number; used: number }[]
  faultDomain: string
  upgradeDomain: string
  properties: Record<string, ParameterValue>
  health: HealthState
  replicas: number
  primaries: number
  diskBytes: number
}

export interface AppStatus {
  name: string
  /** The version that last finished rolling out. */
  version: string
  /** What `rollback` would return to when no upgrade is running. */
  previousVersion?: string
  health: HealthState
  deployedAt: number
  parameters: Record<string, ParameterValue>
  secretNames: string[]
  /** Versions that took the engine down, and run no more. */
  quarantined: string[]
  /** The running upgrade, else the latest. */
  upgrade?: Upgrade
  services: ServiceStatus[]
}

export interface ServiceStatus {
  name: string
  kind: ServiceKind
  health: HealthState
  methods: string[]
  persisted: boolean
  scheme: PartitionScheme
  replicas: ReplicaCounts
  instances: number
  placement: Placement
  load?: Amounts
  /** A rollback removed its code; its state is kept for a later version. */
  isDormant: boolean
  /** A stateless service has one partition, whose replicas are its instances, with the role `none`. */
  partitions: PartitionStatus[]
}

export interface PartitionStatus {
  /** `app/Service/index` */
  id: string
  status: 'ready' | 'reconfiguring' | 'quorumLoss'
  health: HealthState
  epoch: number
  /** The keys that it owns, such as `0..24` or a name. */
  keys?: string
  waiting?: Wait
  /** In quorum loss: `count` of these nodes must come back. */
  mustReturn?: { count: number; nodes: string[] }
  replicas: ReplicaStatus[]
}

export type ReplicaState = 'inBuild' | 'opening' | 'ready' | 'closing' | 'down'

export interface ReplicaStatus {
  node: string
  role: Role
  state: ReplicaState
  version: string
  health: HealthState
  /** The last log record that it holds, and how many it is behind the primary. */
  sequence: number
  lag: number
  /** Listener name → address. */
  listeners: Record<string, string>
  /** A hook that is running now. */
  waiting?: Wait
}

export interface HealthReport {
  /** `System.…` for the platform's own reports, `app` for an app's, else what an outside reporter calls itself. */
  source: string
  property: string
  state: HealthState
  description: string
  since: number
  expiresAt?: number
}

export interface HealthEntity {
  kind: 'cluster' | 'node' | 'app' | 'service' | 'partition' | 'replica'
  /** `cluster`, `node-0`, `shop`, `shop/Bank`, `shop/Bank/0` or `shop/Bank/0@node-0`. */
  id: string
  state: HealthState
  reports: HealthReport[]
  /** For an entity that is not ok: the chain from it down to the worst report, which comes last. */
  reasons: string[]
  children: HealthEntity[]
}

/** From a watchdog or an operator. It replaces the report with the same entity, source and property. */
export interface OutsideReport extends Pick<HealthEntity, 'kind' | 'id'> {
  source: string
  property: string
  state: HealthState
  description?: string
  /** Unless it is renewed within this time, it counts as an error or, with `removeWhenExpired`, goes. */
  ttlMs?: number
  removeWhenExpired?: boolean
  sequenceNumber?: number
}

/** Long work that the CLI and the dashboard both follow. */
export interface Operation {
  id: string
  description: string
  state: 'running' | 'succeeded' | 'failed'
  startedAt: number
  endedAt?: number
  waiting?: Wait
  /** A manual or paused upgrade that goes on only when an operator resumes it. */
  needsOperator?: boolean
  /** Why it failed. */
  error?: string
}
