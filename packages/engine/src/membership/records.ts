import type {
  AppManifest,
  ChaosRun,
  FaultRule,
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
  activation: 'active' | 'draining' | 'removing'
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
  /** Problems from before the upgrade, as `Service` and `Service:property`. They do not count against it. */
  knownProblems: string[]
  /** The primaries that left the current domain, and the nodes that they return to. */
  displaced: Record<string, string>
  /** When the current domain began its current step. */
  stepStartedAt: number
  /** An operator let it go on without its health checks passing, or to the next domain of a manual upgrade. */
  resumedAt?: number
}

export interface AppRecord {
  name: string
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
  /** Acknowledged writes may be gone. It serves again once it has this many members and `onDataLoss` has run. */
  dataLoss?: { members: number }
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
  counters: number
}

export type TableName = keyof Tables
export type Change = { [Name in TableName]: [table: Name, key: string, record: Tables[Name] | undefined] }[TableName]

export function partitionId(app: string, service: string, index: number): string {
  return `${app}/${service}/${index}`
}

/** Every replica that a record names, once each. */
export function replicasOf({ members, previousMembers = [], learners }: Membership): ReplicaRef[] {
  return [...members, ...previousMembers.filter((old) => !includes(members, old.id)), ...learners]
}

export function includes(replicas: readonly ReplicaRef[] | undefined, id: number | undefined): boolean {
  return replicas?.some((replica) => replica.id === id) ?? false
}

export function parametersOf(release: ReleaseRecord): Record<string, ParameterValue> {
  return { ...release.manifest.parameters, ...release.parameters }
}
