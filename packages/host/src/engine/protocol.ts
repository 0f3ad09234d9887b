import type { ClusterApi, ParameterValue, Settings, TelemetryBatch, WireError } from '@ripstop/core'

// What passes between the supervisor in the main thread and the engine in its worker.

export interface EmbeddedConfig {
  mode: 'embedded'
  dataFolder: string
  nodeCount: number
  adminToken: string
}

/** This process is one node of a cluster on PostgreSQL. */
export interface NodeConfig {
  mode: 'node'
  postgresUrl: string
  name: string
  faultDomain: string
  upgradeDomain: string
  properties: Record<string, ParameterValue>
  capacities?: Record<string, number>
  /** Where it listens for the cluster's other processes, and the host by which they reach it. */
  host: string
  port: number
  advertise: string
  /** The operator vouches that the database is replicated in a way that PostgreSQL cannot see. */
  isStorageReplicated: boolean
}

/** This process is the control plane of a cluster on PostgreSQL. It has a gateway, and runs no app. */
export interface ControlConfig {
  mode: 'control'
  postgresUrl: string
  adminToken: string
}

export type ClusterConfig = EmbeddedConfig | NodeConfig | ControlConfig

export interface EngineConfig {
  cluster: ClusterConfig
  settings: Partial<Settings>
  gateway: { host: string; port: number; allowedHosts: string[] }
}

export interface Crash {
  reason: string
  release?: number
}

export interface EngineData extends EngineConfig {
  vitals: SharedArrayBuffer
  /** Why the last engine died. */
  crash?: Crash
}

export type ToEngine = { type: 'request'; id: number; method: keyof ClusterApi; input: unknown } | { type: 'stop' }

export type FromEngine =
  | { type: 'ready'; gatewayPort: number }
  | { type: 'startFailed'; error: WireError }
  | { type: 'result'; id: number; value: unknown }
  | { type: 'failure'; id: number; error: WireError }
  | { type: 'telemetry'; batch: TelemetryBatch }
  /** An uncaught error with no app's code in its stack. */
  | { type: 'strayError'; message: string }
  | { type: 'exiting'; crash: Crash }
  | { type: 'stopped' }
