import type { WireError } from '../errors.js'
import type { HealthState, Role } from '../manifest.js'
import type { BreakerState, FailureCause } from './policies.js'

export type EventDetail =
  /** A hook, or `listener NAME open` and `listener NAME close`. `span` pairs the start with its end. */
  | { type: 'hookStarted'; span: string; hook: string; version: string; cause: string }
  | {
      type: 'hookEnded'
      span: string
      hook: string
      version: string
      cause: string
      startedAt: number
      outcome: 'ok' | 'error' | 'cancelled' | 'abandoned'
      error?: WireError
    }
  /** The signal of `run` was aborted. */
  | { type: 'cancellation'; cause: string }
  | { type: 'role'; role: Role; previousRole: Role; epoch: number; version: string; cause: string }
  /** Ends every lane of that node, since a crash runs no hook. */
  | { type: 'nodeDown' }
  | { type: 'nodeUp' }
  /** A new engine: all lanes from before it have ended. */
  | { type: 'engineStarted' }
  | { type: 'health'; entity: string; property: string; state: HealthState }
  | { type: 'upgrade'; upgrade: string; domain?: string }
  | { type: 'fault'; phase: 'injected' | 'healed' }
  | { type: 'breaker'; policy: string; state: BreakerState }
  | { type: 'app' | 'reconfiguration' | 'storage' | 'chaos' | 'deadlock' | 'deadLetter' | 'policy' | 'node' }

/** What the engine tells its event stream; the stream adds the numbering. */
export type EventInput = EventDetail & {
  message: string
  severity?: 'info' | 'warning' | 'error'
  app?: string
  partition?: string
  /** The node that it is about. */
  node?: string
}

/** Never dropped. Unique by (source, incarnation, sequence), where the source is a node or `manager`. */
export type ClusterEvent = EventInput & { source: string; incarnation: number; sequence: number; at: number }

export interface LogLine {
  at: number
  level: 'debug' | 'info' | 'warn' | 'error'
  message: string
  app?: string
  node?: string
  partition?: string
  /** Extra fields as JSON. */
  data?: string
}

/** Long data is cut short, and then stays text. */
export function parseLogData(data: LogLine['data']): unknown {
  try {
    return data && JSON.parse(data)
  } catch {
    return data
  }
}

/** Upper bounds of the latency buckets. A last bucket holds the rest. */
export const LATENCY_BOUNDS_MS: readonly number[] = [
  0.1, 0.2, 0.35, 0.5, 0.75, 1, 1.5, 2, 3, 5, 7.5, 10, 15, 25, 50, 100, 250, 500, 1_000, 2_500, 5_000, 10_000, 30_000,
]

/** Counts cover one frame; gauges are as of its end. */
export interface ServiceSample {
  app: string
  service: string
  calls: number
  /** Calls that threw or were refused. */
  errors: number
  latencyBuckets: number[]
  latencySumMs: number
  commits: number
  lockWaits: number
  lockTimeouts: number
  deadlocks: number
  activations: number
  deactivations: number
  remindersFired: number
  /** Gauges. */
  activeActors: number
  queuedCalls: number
}

export interface PolicySample {
  app: string
  policy: string
  operations: number
  failedOperations: number
  attempts: number
  retries: number
  failures: Record<FailureCause, number>
  /** Calls that an open breaker turned away, and retries that the budget denied. */
  rejectedByBreaker: number
  deniedByBudget: number
  /** Summed over the operations that succeeded. */
  timeToSuccessSumMs: number
  /** Gauges: the least on any node, and the most open on any node. */
  budgetLeft?: number
  breaker?: BreakerState
}

/** About one second of the whole cluster. */
export interface MetricsFrame {
  at: number
  durationMs: number
  services: ServiceSample[]
  policies: PolicySample[]
}

export interface Span {
  traceId: string
  spanId: string
  parentSpanId?: string
  name: string
  startedAt: number
  durationMs: number
  attributes: Record<string, string | number>
  error?: string
}

export interface TelemetryBatch {
  events: ClusterEvent[]
  logs: LogLine[]
  droppedLogs: number
  frames: MetricsFrame[]
  /** Of calls that came with a sampled `traceparent`. */
  spans: Span[]
  /** `status()` would now give another answer. */
  isStatusChanged: boolean
}

export function telemetryBatch(contents?: Partial<TelemetryBatch>): TelemetryBatch {
  return { events: [], logs: [], droppedLogs: 0, frames: [], spans: [], isStatusChanged: false, ...contents }
}
