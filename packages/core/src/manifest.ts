export type Role = 'primary' | 'activeSecondary' | 'idleSecondary' | 'none'
export type HealthState = 'ok' | 'warning' | 'error'
export type ParameterValue = string | number | boolean

export type PartitionScheme =
  | { scheme: 'singleton' }
  | { scheme: 'hash'; count: number }
  | { scheme: 'named'; names: readonly string[] }
  /** Bounds are inclusive decimal strings. */
  | { scheme: 'uniformInt64'; count: number; low: string; high: string }

export interface ReplicaCounts {
  target: number
  min: number
}

export type PropertyConstraint =
  | ParameterValue
  | readonly ParameterValue[]
  | { not?: ParameterValue | readonly ParameterValue[]; min?: number; max?: number }

/**
 * Node properties that must all match. Every node has `name`, `faultDomain` and `upgradeDomain`. A node that lacks
 * a named property never matches.
 */
export type Placement = Record<string, PropertyConstraint>

/** Whole numbers by the name of a resource, such as `{ memoryMb: 512 }`: a node's capacities, or a replica's load. */
export type Amounts = Record<string, number>

export interface RetryOptions {
  strategy: 'exponential' | 'incremental' | 'regular' | 'immediate'
  /** Counts the first attempt. */
  maxAttempts: number
  baseMs?: number
  maxMs?: number
  /** What `incremental` adds each time. */
  incrementMs?: number
  jitter?: boolean
}

/** The part of a policy that is plain data, which operators can override. */
export interface PolicySettings {
  retry?: RetryOptions
  attemptTimeoutMs?: number
  deadlineMs?: number
  budget?: { retriesPerMinute: number }
  breaker?: { failures: number; windowMs: number; probeAfterMs: number; successesToClose?: number }
}

export type ServiceKind = 'stateless' | 'stateful' | 'actor'

export interface ServiceManifest {
  name: string
  kind: ServiceKind
  methods: string[]
  partitions: PartitionScheme
  replicas: ReplicaCounts
  /** Stateless only; -1 is one on each node. */
  instances: number
  persisted: boolean
  placement: Placement
  /** Of each replica or instance. */
  load?: Amounts
  /** An actor type whose persistence is `none`. */
  keepsNoState?: boolean
}

export interface ServiceHealthPolicy {
  maxUnhealthyPartitionsPercent?: number
  maxUnhealthyReplicasPercent?: number
}

/** Percentages of children that may be in error before their parent is. All default to 0. */
export interface HealthPolicy extends ServiceHealthPolicy {
  considerWarningAsError?: boolean
  maxUnhealthyServicesPercent?: number
  /** By the name of a service or actor type. What one leaves out is as for the whole app. */
  services?: Record<string, ServiceHealthPolicy>
}

/** An app without its code. */
export interface AppManifest {
  name: string
  version: string
  parameters: Record<string, ParameterValue>
  policies: Record<string, PolicySettings>
  healthPolicy: HealthPolicy
  services: ServiceManifest[]
}

export function partitionCount(partitions: PartitionScheme): number {
  if (partitions.scheme === 'singleton') return 1
  return partitions.scheme === 'named' ? partitions.names.length : partitions.count
}

export const MAX_REPLICAS = 9
