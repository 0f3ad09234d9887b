import type {
  ActorId,
  ActorListing,
  Encoded,
  Key,
  Page,
  PageInput,
  Settings,
  TokenInfo,
  WireError,
} from '@ripstop/core'

/** Numbers a caller's calls, so that their receipts can be dropped as soon as it has the replies. */
export interface CallerSession {
  /** Random, and never used again by another caller. At most 40 letters and digits. */
  session: string
  /** Counts from 1. A retry keeps its number. */
  sequence: number
  /** The caller is done with every call numbered below this. */
  floor: number
  /** An earlier attempt may have reached the cluster. */
  isRetry: boolean
}

export interface CallRequest {
  app: string
  kind: 'actor' | 'service'
  /** The actor type or the service. */
  target: string
  /** The actor's id, or the key of a partitioned service. A key may be the text of an integer. */
  key?: Key
  /** Picks a service's partition by its index instead of by `key`. */
  partitionIndex?: number
  method: string
  /** An encoded array. The JSON text of an array is one already. */
  args: Encoded
  /** At most, and by default, the `callTimeoutMs` setting. */
  timeoutMs?: number
  idempotencyKey?: string
  /** For a caller that retries by itself. */
  caller?: CallerSession
  /** W3C trace context. */
  traceparent?: string
}

/** `isThrown` tells an error of the method from one of the platform. */
export type CallOutcome = { isOk: true; value: Encoded } | { isOk: false; error: WireError; isThrown: boolean }

export interface ActorEvent {
  event: string
  payload: Encoded
}

/** The cluster as a caller sees it. The gateway puts this on HTTP. */
export interface Front {
  readonly settings: Settings
  isReady(): boolean
  authenticate(token: string): TokenInfo | undefined
  /** Finds the callee and retries through failovers. Never throws; calls `done` once, perhaps before it returns. */
  call(request: CallRequest, done: (outcome: CallOutcome) => void): void
  deleteActor(app: string, type: string, id: ActorId): Promise<void>
  listActors(app: string, type: string, page: PageInput & { prefix?: string }): Promise<Page<ActorListing>>
  /** Resolves, once events flow, to a function that ends them. The subscription outlives failovers. */
  subscribe(app: string, type: string, id: ActorId, listener: (event: ActorEvent) => void): Promise<() => void>
}
