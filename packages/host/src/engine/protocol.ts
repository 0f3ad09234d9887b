import type { ClusterApi, Settings, TelemetryBatch, WireError } from '@ripstop/core'

// What passes between the supervisor in the main thread and the engine in its worker.

export interface EmbeddedConfig {
  mode: 'embedded'
  dataFolder: string
  nodeCount: number
}

export type ClusterConfig = EmbeddedConfig

export interface EngineConfig {
  cluster: ClusterConfig
  adminToken: string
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
