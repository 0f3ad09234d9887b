import type { ActorId, HealthState, ParameterValue, ReadonlyDeep } from '@ripstop/core'
import type { PolicyHandle } from '@ripstop/resilience'
import type { StateManager, Storable } from './collections.js'
import type { Proxies, Send } from './proxies.js'

export type Logger = Record<'debug' | 'info' | 'warn' | 'error', (message: string, data?: unknown) => void>

export interface HealthReportInput {
  property: string
  state: HealthState
  description?: string
  /** A report that is not renewed in time counts as an error, unless `removeWhenExpired`. */
  ttlMs?: number
  removeWhenExpired?: boolean
  /** A report is ignored unless this is higher than that of the one it replaces. */
  sequenceNumber?: number
}

export interface Context<Locals = undefined> extends Proxies {
  readonly app: {
    readonly name: string
    readonly version: string
    readonly parameters: Readonly<Record<string, ParameterValue>>
  }
  /** The node's name. */
  readonly node: string
  /** `id` is `app/Service/index`. A named partition has `name`; an int64 one has its inclusive bounds. */
  readonly partition: {
    readonly id: string
    readonly index: number
    readonly name?: string
    readonly low?: bigint
    readonly high?: bigint
  }
  /** What `create` returned. */
  readonly locals: Locals
  readonly log: Logger
  /** The cancellation token of this `run`, call or turn. */
  readonly signal: AbortSignal
  /** In a call, reminder or message: the same on every retry, so it suits an outside API's idempotency key. */
  readonly requestId: string
  readonly health: { report(report: HealthReportInput): void }
  /** Rejects when `signal` aborts. */
  sleep(durationMs: number): Promise<void>
  now(): number
  secret(name: string): string
  policy(name: string): PolicyHandle
}

export interface StatefulContext<Locals = undefined> extends Context<Locals> {
  readonly state: StateManager
}

export interface ActorState<State> {
  /** A key that was never set, or was deleted, gives its default. */
  get<K extends keyof State & string>(key: K): ReadonlyDeep<State[K]>
  set<K extends keyof State & string>(key: K, value: Storable<State[K]>): void
  /** Gives the new value. */
  update<K extends keyof State & string>(
    key: K,
    change: (current: ReadonlyDeep<State[K]>) => Storable<State[K]>,
  ): ReadonlyDeep<State[K]>
  /** Whether a value is stored; a default does not count. The same goes for `keys`. */
  has(key: keyof State & string): boolean
  delete(key: keyof State & string): boolean
  keys(): (keyof State & string)[]
}

export interface Schedule {
  dueMs: number
  /** Counted from the end of each firing. */
  periodMs?: number
}

export interface Reminder {
  name: string
  dueAt: number
  periodMs?: number
  payload: unknown
}

export interface ActorContext<State = Record<string, unknown>, Locals = undefined> extends Context<Locals> {
  readonly id: ActorId
  readonly state: ActorState<State>
  /** Durable: they commit with the turn, and fire without a call. */
  readonly reminders: {
    set(name: string, schedule: Schedule & { payload?: unknown }): void
    delete(name: string): boolean
    list(): Reminder[]
  }
  /** In memory: they end with the activation. */
  readonly timers: {
    set(name: string, schedule: Schedule, callback: (ctx: ActorContext<State, Locals>) => unknown): void
    delete(name: string): boolean
  }
  /** A durable one-way message that commits with the turn. */
  readonly send: Send
  /** A best-effort event to subscribed clients, sent once the turn has committed. */
  emit(event: string, payload?: unknown): void
  /** Resolves when earlier turns are durable. Await it before raw I/O that depends on state. */
  committed(): Promise<void>
  /** Deletes this actor, with its state and reminders, when the turn succeeds. */
  destroy(): void
}
