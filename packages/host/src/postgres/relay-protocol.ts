import type { ClusterApi, ClusterQueries, TelemetryBatch, WireError } from '@ripstop/core'

// What passes between the control plane and whichever node is the manager.

export const RELAY = 'relay@manager'

export interface ApiRequest {
  /** The same when the request is resent. */
  id: string
  /** Only this manager may carry it out. */
  term: number
  method: keyof ClusterApi
  input: unknown
}

/** A failure travels inside the answer, so that it differs from having had no answer. */
export type ApiAnswer = { value: unknown } | { error: WireError }

/** A place in one manager's telemetry. A control plane that has just started has none. */
export interface Cursor {
  term: number
  next: number
}

export interface TelemetryAnswer extends Cursor {
  batches: TelemetryBatch[]
}

/** Whether each query is answered from the manager's memory alone, and so even while the database is away. */
const QUERIES: Record<keyof ClusterQueries | 'authenticate' | 'tokens', boolean> = {
  authenticate: true,
  status: true,
  health: true,
  operation: true,
  upgrades: true,
  faultKinds: true,
  chaosRuns: true,
  tokens: true,
  collections: false,
  entries: false,
  entry: false,
  exportEntries: false,
  compareReplicas: false,
  locks: false,
  actorType: false,
  actors: false,
  actor: false,
  policies: false,
  deadLetters: false,
}
const REPEATABLE_COMMANDS = new Set<keyof ClusterApi>(['planDeploy', 'readBackup', 'stageChunk'])

export function isSafeToRepeat(method: keyof ClusterApi): boolean {
  return method in QUERIES || REPEATABLE_COMMANDS.has(method)
}

export function isAnsweredFromMemory(method: keyof ClusterApi): boolean {
  return QUERIES[method as keyof typeof QUERIES] === true
}
