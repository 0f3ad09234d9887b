import type { ActorId, Key, RetryOptions } from '@ripstop/core'
import type { Proxy } from '@ripstop/sdk'

export interface ConnectOptions {
  /** The gateway's URL, or those of several gateways of one cluster, which are tried in turn. */
  url: string | readonly string[]
  token: string
  app: string
  /** The deadline of each call, retries included. 30 s by default. */
  timeoutMs?: number
  /** For calls that did not run, and those whose connection broke. An error that the method threw is never retried. */
  retry?: RetryOptions
}

export interface CallOptions {
  timeoutMs?: number
  /** Stops waiting. A call that was sent may still take effect. */
  signal?: AbortSignal
  /** Makes a repeat of the call, from any process within 24 hours, return the first result. */
  idempotencyKey?: string
  /** W3C trace context. */
  traceparent?: string
}

export interface ActorEvent {
  event: string
  payload: unknown
}

export interface EventStream extends AsyncIterableIterator<ActorEvent> {
  /** Resolves once events flow: a call made after it cannot emit too early. */
  readonly ready: Promise<void>
  /** Events that were discarded because the reader had fallen too far behind. */
  readonly dropped: number
  /** Ends the stream, as leaving a `for await` does. */
  close(): void
}

interface Definition {
  name: string
  methods: unknown
}

/** What the client needs of an app's type. */
export interface AppShape {
  actors: readonly Definition[]
  services: readonly Definition[]
}

interface UntypedDefinition extends Definition {
  methods: Record<string, (ctx: never, ...args: unknown[]) => unknown>
}

export interface UntypedApp {
  actors: UntypedDefinition[]
  services: UntypedDefinition[]
}

type NameIn<Definitions extends readonly Definition[]> = Definitions[number]['name']

type MethodsOf<Candidate, Name> = Candidate extends Definition
  ? Name extends Candidate['name']
    ? Candidate['methods']
    : never
  : never

export interface Client<App extends AppShape = UntypedApp> {
  actor<Name extends NameIn<App['actors']>>(
    type: Name,
    id: ActorId,
    options?: CallOptions,
  ): Proxy<MethodsOf<App['actors'][number], Name>>
  /** `key` picks the partition of a partitioned service. */
  service<Name extends NameIn<App['services']>>(
    name: Name,
    key?: Key,
    options?: CallOptions,
  ): Proxy<MethodsOf<App['services'][number], Name>>
  /** A service's partition by its index. */
  partition<Name extends NameIn<App['services']>>(
    name: Name,
    index: number,
    options?: CallOptions,
  ): Proxy<MethodsOf<App['services'][number], Name>>
  /** Subscribes at once, and again after every reconnection. Events in between are missed. */
  events(type: NameIn<App['actors']>, id: ActorId, options?: { signal?: AbortSignal }): EventStream
  /** Ends the event streams, and fails the calls that are unanswered. An idle client needs no closing. */
  close(): void
}
