import type { Amounts, ParameterValue, Placement, ReplicaCounts } from '../manifest.js'
import type { ChaosOptions, ChaosRun, Fault, FaultKind } from './faults.js'
import type {
  ActorAddress,
  ActorListing,
  ActorTypeView,
  ActorView,
  CallResult,
  CollectionInfo,
  EntryView,
  Page,
  PageInput,
  PartitionLocks,
  ReplicaComparison,
  SpreadPage,
} from './inspection.js'
import type { DeadLetter, PolicyOverride, PolicyStatus } from './policies.js'
import type { ClusterStatus, DrainIntent, HealthEntity, Operation, OutsideReport } from './status.js'
import type { TelemetryBatch } from './telemetry.js'
import type { DeployInput, DeployPlan, Upgrade, UpgradeAction, UpgradePolicy } from './upgrades.js'

export type TokenScope = 'admin' | 'read' | `call:${string}`

export interface TokenInfo {
  id: string
  scope: TokenScope
  label: string
  createdAt: number
}

/** All of a backup but its rows. It holds no secret. */
export interface BackupManifest {
  app: string
  version: string
  takenAt: number
  bundle: string
  parameters: Record<string, ParameterValue>
  secretNames: string[]
  policyOverrides: Record<string, PolicyOverride>
  /** Persisted partitions only. `uid`, `epoch` and `sequence` tell whether the live state is newer. */
  partitions: { service: string; index: number; uid: string; epoch: number; sequence: number; rows: number }[]
}

interface InCollection {
  partition: string
  collection: string
  /** The replica to read; the primary by default. */
  node?: string
}

/** Methods that change nothing. A `read` token may call these. */
export interface ClusterQueries {
  status(): Promise<ClusterStatus>
  /** Without `includeHealthy`, partitions and replicas that are ok and have no report are left out. */
  health(input: { includeHealthy?: boolean }): Promise<HealthEntity>
  operation(input: { id: string }): Promise<Operation>
  /** Newest first. */
  upgrades(input: { app: string }): Promise<Upgrade[]>
  faultKinds(): Promise<FaultKind[]>
  /** Newest first. */
  chaosRuns(): Promise<ChaosRun[]>

  collections(input: { partition: string; node?: string }): Promise<CollectionInfo[]>
  /** `prefix` matches string keys, and tuple keys by their first part. */
  entries(input: InCollection & PageInput & { prefix?: string }): Promise<Page<EntryView>>
  entry(input: InCollection & { id: string }): Promise<EntryView | null>
  /** Whole values, one line of JSON for each entry. */
  exportEntries(input: InCollection & PageInput & { prefix?: string }): Promise<Page<string>>
  compareReplicas(input: { partition: string }): Promise<ReplicaComparison>
  /** Only partitions that have something to show. */
  locks(input: { app?: string; partition?: string }): Promise<PartitionLocks[]>

  actorType(input: { app: string; type: string }): Promise<ActorTypeView>
  actors(input: { app: string; type: string; prefix?: string } & PageInput): Promise<SpreadPage<ActorListing>>
  /** Never activates it. */
  actor(input: ActorAddress): Promise<ActorView>

  policies(input: { app?: string }): Promise<PolicyStatus[]>
  deadLetters(input: { app?: string } & PageInput): Promise<SpreadPage<DeadLetter>>
}

/** Methods for `admin` tokens. Those that give an `Operation` return once it has begun. */
export interface ClusterCommands {
  planDeploy(input: DeployInput): Promise<DeployPlan>
  deploy(input: DeployInput): Promise<Operation>
  /** `policy` goes with `update` or `resume`. What it leaves out stays as it is. */
  controlUpgrade(input: { app: string; action: UpgradeAction; policy?: Partial<UpgradePolicy> }): Promise<Operation>
  removeApp(input: { app: string }): Promise<Operation>
  updateService(input: {
    app: string
    service: string
    replicas?: ReplicaCounts
    instances?: number
    placement?: Placement
  }): Promise<Operation>

  /** `args` is a JSON array. `id` is for an actor, `key` for a partitioned service. A `call:APP` token may use it. */
  call(input: {
    app: string
    target: string
    method: string
    args?: string
    id?: string
    idKind?: 'string' | 'int64'
    key?: string
    idempotencyKey?: string
  }): Promise<CallResult>

  /** With `ignoreConstraints`, `to` need not meet the service's placement for as long as the move is left alone. */
  movePrimary(input: { partition: string; to?: string; ignoreConstraints?: boolean }): Promise<Operation>
  moveSecondary(input: {
    partition: string
    from: string
    to?: string
    ignoreConstraints?: boolean
  }): Promise<Operation>
  /** Ends a quorum loss by going on with the best copy left. Acknowledged writes may be lost. */
  recoverPartition(input: { partition: string }): Promise<Operation>
  /** Embedded clusters only; elsewhere a node joins by starting. */
  addNode(input: {
    faultDomain?: string
    upgradeDomain?: string
    properties?: Record<string, ParameterValue>
    capacities?: Amounts
  }): Promise<Operation>
  /** The intent is at least `restart` by default. It can be raised, but only activation lowers it. */
  drainNode(input: { node: string; intent?: DrainIntent }): Promise<Operation>
  activateNode(input: { node: string }): Promise<Operation>
  removeNode(input: { node: string }): Promise<Operation>
  /** A report is not applied if its sequence number is no higher than that of the one it would replace. */
  reportHealth(input: OutsideReport): Promise<{ isApplied: boolean }>

  /**
   * A fault that would destroy data is refused with the code `conflict` and a message that names the data, unless
   * `isConfirmed`.
   */
  injectFault(input: { fault: Fault; durationMs?: number; isConfirmed?: boolean }): Promise<Operation>
  /** Without `id`, heals every fault and stops Chaos. */
  healFaults(input: { id?: string }): Promise<Operation>
  startChaos(input: ChaosOptions): Promise<ChaosRun>
  stopChaos(): Promise<Operation>

  abortTransaction(input: { partition: string; transaction: number }): Promise<void>
  deactivateActor(input: ActorAddress): Promise<void>
  deleteActor(input: ActorAddress): Promise<void>

  /** Replaces the whole override; `{}` removes it. */
  overridePolicy(input: { app: string; policy: string; override: PolicyOverride }): Promise<void>
  resolveDeadLetter(input: { partition: string; id: string; action: 'retry' | 'drop' }): Promise<void>

  /** Takes the cut. Read each partition's chunks in turn, then end it; one left idle for a minute ends itself. */
  beginBackup(input: { app: string }): Promise<{ id: string; manifest: BackupManifest }>
  /** `partition` indexes the manifest's list, and `chunk` counts from 0. Gives null after the last chunk. */
  readBackup(input: { id: string; partition: number; chunk: number }): Promise<Uint8Array | null>
  endBackup(input: { id: string }): Promise<void>
  /** Stores one chunk of a backup, and gives the name by which `restore` refers to it. */
  stageChunk(input: { bytes: Uint8Array }): Promise<string>
  /** `chunks[i]` belongs to `manifest.partitions[i]`. Refused with `conflict` over newer state, unless forced. */
  restore(input: {
    app: string
    manifest: BackupManifest
    chunks: string[][]
    secrets?: Record<string, string>
    isForced?: boolean
  }): Promise<Operation>

  tokens(): Promise<TokenInfo[]>
  createToken(input: { scope: TokenScope; label?: string }): Promise<{ id: string; token: string }>
  revokeToken(input: { id: string }): Promise<void>
}

/**
 * The wire between the control plane and the engine. Inputs and results are plain data. Every failure is a
 * `RipstopError`; while the engine restarts, its code is `unavailable`.
 */
export interface ClusterApi extends ClusterQueries, ClusterCommands {
  authenticate(input: { token: string }): Promise<TokenInfo | null>
}

export interface ClusterConnection {
  api: ClusterApi
  /** A few batches a second at most. The first subscriber also gets what happened before it came. */
  subscribe(listener: (batch: TelemetryBatch) => void): () => void
}
