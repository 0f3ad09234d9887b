import type {
  Amounts,
  AppManifest,
  ChaosRun,
  DrainIntent,
  FaultRule,
  HealthEntity,
  HealthReport,
  ParameterValue,
  PolicyOverride,
  ServiceManifest,
  TokenInfo,
  Upgrade,
} from '@ripstop/core'
import type { Membership, ReplicaRef } from '../backend.js'

// The manager's durable records, which every node and gateway mirrors. A record is replaced, never changed.

export interface NodeRecord {
  name: string
  faultDomain: string
  upgradeDomain: string
  properties: Record<string, ParameterValue>
  capacities?: Amounts
  activation: 'active' | 'draining' | 'removing'
  /** Of a node that is draining; `restart` if absent. */
  intent?: DrainIntent
  /** It drains because its process is stopping, so it is active again when it comes back. */
  isStopping?: boolean
}

/** One version of an app with one set of parameters and secrets. */
export interface ReleaseRecord {
  id: number
  app: string
  manifest: AppManifest
  /** The name of its blob. */
  bundle: string
  codeHash: string
  /** What deploys have set; the manifest has the defaults. */
  parameters: Record<string, ParameterValue>
  secrets: Record<string, string>
  createdAt: number
  /** When it was blamed for an engine restart. */
  crashes: number[]
  /** Why it may not run. */
  quarantine?: string
}

/** During an upgrade, `methods` has those of both versions. */
export interface ServiceRecord extends ServiceManifest {
  isDormant: boolean
}

export interface UpgradeRecord extends Omit<Upgrade, 'waiting'> {
  from: number
  to: number
  /** The domains that run `to`. */
  upgraded: string[]
  /** Problems from before the upgrade, or that an operator accepted. They do not count against it. */
  knownProblems: string[]
  /** The primaries that left the current domain, and the nodes that they return to. */
  displaced: Record<string, string>
}

/** In place of a domain's name, for an upgrade of every node at once. */
export const ALL_DOMAINS = 'all at once'

export interface AppRecord {
  name: string
  /** Random, and new with each creation or restore. It tells this app's state from that of any other cluster. */
  lineage: string
  release: number
  previousRelease?: number
  deployedAt: number
  services: ServiceRecord[]
  policyOverrides: Record<string, PolicyOverride>
  /** Only while one is under way. */
  upgrade?: UpgradeRecord
}

/** For a stateless service, `members` are its instances and `previousMembers` those that are still closing. */
export interface PartitionRecord extends Membership {
  id: string
  /** Tells it from a partition of the same name in an app that was removed or restored. */
  uid: number
  app: string
  service: string
  index: number
  /** Why the roles last changed, for the timeline. */
  cause: string
  /** The start of its node at which the primary was elected. */
  primaryIncarnation?: number
  /** The last primary, which may still be serving reads until it steps down or its lease is over. */
  deposed?: ReplicaRef & { incarnation: number }
  /** The replica that should lead next. While there is a primary, this asks it to hand over. */
  successor?: number
  /** A member to be replaced, and where. */
  eviction?: { replica: number; to?: string }
  /** Balancing leaves the partition alone until then. */
  pinnedUntil?: number
  /** Until then, these nodes count as meeting the service's placement. */
  exemptNodes?: string[]
  /** It restarted from one copy or none. It serves once it has enough again and, if data is lost, `onDataLoss` has run. */
  recovery?: { isDataLost: boolean; isRebuilt: boolean }
  /** Blobs of a backup, which the first primary loads. */
  seed?: string[]
  /** Injected faults, by replica id. */
  erased?: number[]
  stopped?: number[]
  restarts?: Record<number, number>
}

export interface TokenRecord extends TokenInfo {
  hash: string
}

/** What watchdogs and operators have said of one entity. */
export interface WatchRecord extends Pick<HealthEntity, 'kind' | 'id'> {
  /** Tells the entity from a later one of the same name. */
  identity: string | number
  reports: (HealthReport & { removeWhenExpired?: boolean; sequenceNumber?: number })[]
}

export interface Tables {
  nodes: NodeRecord
  apps: AppRecord
  releases: ReleaseRecord
  partitions: PartitionRecord
  tokens: TokenRecord
  rules: FaultRule
  /** Finished upgrades of each app, newest first. */
  history: Upgrade[]
  chaosRuns: ChaosRun
  watches: WatchRecord
  counters: number
}

export type TableName = keyof Tables
export type Change = { [Name in TableName]: [table: Name, key: string, record: Tables[Name] | undefined] }[TableName]

export function partitionId(app: string, service: string, index: number): string {
  return `${app}/${service}/${index}`
}

/** For what is stored or derived from a partition's id, since a backup can be restored under another app's name. */
export function withoutApp(partition: string): string {
  return partition.slice(partition.indexOf('/') + 1)
}

/** Every replica that a record names, once each. */
export function replicasOf({ members, previousMembers = [], learners }: Membership): ReplicaRef[] {
  const leaving = previousMembers.filter(({ id }) => !includes(members, id) && !includes(learners, id))
  return [...members, ...leaving, ...learners]
}

export function hasReplicaOn(record: Membership, node: string): boolean {
  return replicasOf(record).some((replica) => replica.node === node)
}

export function intentOf({ activation, intent = 'restart' }: NodeRecord): DrainIntent | undefined {
  return activation === 'draining' ? intent : undefined
}

export function includes(replicas: readonly ReplicaRef[] | undefined, id: number | undefined): boolean {
  return replicas?.some((replica) => replica.id === id) ?? false
}

export function parametersOf(release: Pick<ReleaseRecord, 'manifest' | 'parameters'>): Record<string, ParameterValue> {
  return { ...release.manifest.parameters, ...release.parameters }
}
