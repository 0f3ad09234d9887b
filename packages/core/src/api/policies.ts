import type { WireError } from '../errors.js'
import type { PolicySettings } from '../manifest.js'
import type { ValueView } from './inspection.js'

export type FailureCause = 'throttled' | 'timeout' | 'connection' | 'unavailable' | 'other'
export type BreakerState = 'closed' | 'open' | 'halfOpen'

/** Every app has these; it may define its own under the same names. */
export const BUILT_IN_POLICIES = {
  reminders: { retry: { strategy: 'exponential', maxAttempts: 6, baseMs: 500, maxMs: 30_000 } },
  sends: { retry: { strategy: 'exponential', maxAttempts: 6, baseMs: 200, maxMs: 30_000 } },
  transact: { retry: { strategy: 'exponential', maxAttempts: 8, baseMs: 2, maxMs: 500 } },
} as const satisfies Record<string, PolicySettings>

export interface PolicyOverride {
  /** Each field given replaces the app's field of that name. */
  settings?: PolicySettings
  forcedBreaker?: 'open' | 'closed'
}

export interface AttemptTrace {
  startedAt: number
  durationMs: number
  cause?: FailureCause
  error?: string
  /** The backoff that followed. */
  waitMs?: number
}

export interface OperationTrace {
  id: string
  node: string
  startedAt: number
  durationMs: number
  outcome: 'succeeded' | 'failed' | 'rejected'
  attempts: AttemptTrace[]
}

/** One policy as one node runs it. */
export interface NodePolicyState {
  policy: string
  node: string
  breaker?: BreakerState
  budgetLeft?: number
  /** Recent operations that needed a retry or failed, newest first. */
  traces: OperationTrace[]
}

export interface PolicyStatus {
  app: string
  name: string
  isBuiltIn: boolean
  defined: PolicySettings
  override: PolicyOverride
  effective: PolicySettings
  nodes: NodePolicyState[]
}

export interface DeadLetter {
  id: string
  partition: string
  kind: 'send' | 'reminder'
  /** Such as `Cart "a"` or `Bank`. */
  target: string
  /** The method, or the reminder's name. */
  name: string
  data: ValueView
  at: number
  attempts: { at: number; error: WireError }[]
}
