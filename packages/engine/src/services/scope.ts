import { setMaxListeners } from 'node:events'
import { decodeError, decodeValue, encodeArguments, RipstopError, sleep, type Key } from '@ripstop/core'
import type { Callable, Send } from '@ripstop/sdk'
import type { PolicyScope } from '../policies/app-policies.js'
import { findDestination, type Address } from '../routing/directory.js'
import type { CallOutcome } from '../routing/front.js'
import type { Parent } from '../routing/identity.js'
import { EXPIRY_SLACK_MS, type Chain } from '../routing/messages.js'
import type { PendingCall } from '../routing/router.js'
import { checkSize, encodeForStorage } from '../state/state-host.js'
import type { Enlisted } from '../state/transaction.js'
import type { Invocation } from './invocation.js'
import type { Primary } from './primary.js'
import type { Replay } from './replay.js'
import type { Code, ReplicaHost } from './replica-host.js'

const MAX_CALL_DEPTH = 1_000
/** Code that catches its cancellation and tries again would spin, so after this many tries each one waits. */
const UNPACED_REFUSALS = 32
const PACE_MS = 100

/** What all the scopes of one service object share. */
export interface Owner {
  readonly host: ReplicaHost
  readonly code: Code
  /** The object was closed or aborted. Its code may still run, but reaches nothing. */
  isDiscarded: boolean
  locals: unknown
  /** Set while it is primary. */
  primary: Primary | undefined
  /** The last sequence number of each health property. */
  readonly healthSequence: Map<string, number>
}

/** One hook, call or turn: its cancellation, its deadline, and the calls that it makes. */
export abstract class Scope implements PolicyScope, Parent {
  readonly host: ReplicaHost
  /** Why it was cancelled. */
  cancellation: RipstopError | undefined = undefined
  isEnded = false
  /** Its calls to each target and method so far. */
  ordinals: Map<string, number> | undefined = undefined
  callCount = 0
  outstanding: Map<PendingCall, (reason: unknown) => void> | undefined = undefined

  /** For a method of a service. */
  replay: Replay | undefined = undefined

  private controller: AbortController | undefined = undefined
  /** Calls whose receipts last until `releaseCalls`. */
  private lasting: PendingCall[] | undefined = undefined
  private refusals = 0

  constructor(
    readonly owner: Owner,
    /** Ties the scope to one epoch. Without it, the scope follows the object through its roles. */
    readonly bound: Primary | undefined,
    readonly invocation: Invocation | undefined,
  ) {
    this.host = owner.host
  }

  abstract get locals(): unknown

  /** Made on first use, since most calls never look at it. */
  get signal(): AbortSignal {
    if (!this.controller) {
      this.controller = new AbortController()
      setMaxListeners(0, this.controller.signal)
      if (this.cancellation) this.controller.abort(this.cancellation)
    }
    return this.controller.signal
  }

  get id(): string | undefined {
    return this.invocation?.isRepeatable ? this.invocation.id : undefined
  }

  get deadlineAt(): number | undefined {
    return this.isEnded ? undefined : this.invocation?.deadlineAt
  }

  get expiresAt(): number {
    return this.invocation?.expiresAt ?? 0
  }

  get attempt(): number {
    return this.invocation?.attempt ?? 0
  }

  get isRetry(): boolean {
    return this.invocation?.isRetry ?? false
  }

  get traceparent(): string | undefined {
    return this.invocation?.traceparent
  }

  get chain(): Chain | undefined {
    const { invocation } = this
    if (!invocation || this.isEnded) return undefined
    const { id = invocation.id, startedAt = invocation.receivedAt, depth = 0, holders = [] } = invocation.chain ?? {}
    return {
      id,
      startedAt,
      depth: depth + 1,
      holders: invocation.actor === undefined ? holders : [...holders, invocation.id],
    }
  }

  nextOrdinal(callee: string): number {
    this.callCount++
    this.ordinals ??= new Map()
    const ordinal = this.ordinals.get(callee) ?? 0
    this.ordinals.set(callee, ordinal + 1)
    return ordinal
  }

  cancel(reason: RipstopError): void {
    if (this.cancellation) return
    this.cancellation = reason
    this.owner.code.enter()
    this.controller?.abort(reason)
    for (const [pending, reject] of this.outstanding ?? []) {
      this.host.router.abandon(pending)
      reject(reason)
    }
    this.outstanding = undefined
  }

  /** Why it may no longer reach anything outside itself. */
  get fence(): RipstopError | undefined {
    if (this.invocation && this.cancellation) return this.cancellation
    return this.owner.isDiscarded
      ? new RipstopError('objectClosed', `This ${this.host.service} object has been closed`)
      : undefined
  }

  /** To be awaited before anything leaves the scope. */
  gate(): Promise<void> | undefined {
    const { fence } = this
    return fence && Promise.resolve(this.pace()).then(() => Promise.reject(fence))
  }

  /** Gives a promise only to code that keeps trying after it was told to stop. Once it is discarded, that never settles. */
  pace(): Promise<void> | undefined {
    const isStopped =
      this.cancellation !== undefined || this.owner.isDiscarded || this.bound?.transactions.revocation !== undefined
    if (!isStopped || ++this.refusals <= UNPACED_REFUSALS) return undefined
    return this.owner.isDiscarded ? new Promise(() => undefined) : sleep(this.host.clock, PACE_MS)
  }

  async sleep(durationMs: number): Promise<void> {
    checkDuration(durationMs, 'The time to sleep')
    const pause = this.pace()
    if (pause) await pause
    await this.tracked(sleep(this.host.clock, durationMs, this.signal))
    this.owner.code.enter()
  }

  tracked<Result>(work: Promise<Result>): Promise<Result> {
    const { replay } = this
    if (!replay) return work
    const wait = replay.begin()
    return work.finally(() => replay.end(wait))
  }

  proxy(definition: Callable, key: Key | undefined, partitionIndex?: number): object {
    return methodsOf(definition, (method, args) =>
      this.call(this.addressOf(definition, key, partitionIndex), method, args),
    )
  }

  /** `enlist` gets each message as a write for the sender's own commit. */
  sender(enlist: (write: Enlisted, bytes: number) => void): Send {
    const send = (definition: Callable, key?: Key): object =>
      methodsOf(definition, (method, args) => {
        const { target, partition, actor } = findDestination(this.host.map, this.addressOf(definition, key), method)
        if (target.service.kind === 'stateless')
          throw new RipstopError(
            'invalidArgument',
            `${definition.name} is stateless, so it cannot take durable messages`,
          )
        const encoded = encodeForStorage(this.host, args, `${definition.name}.${method}: arguments`)
        const message = { actor, name: method, args: encoded, sender: this.invocation?.actor ?? '' }
        enlist((batch) => (this.bound ?? this.owner.primary)?.outbox.add(batch, partition, message), encoded.length)
      })
    return send as Send
  }

  /** For when the work is durably over. */
  releaseCalls(): void {
    for (const pending of this.lasting ?? []) this.host.router.release(pending)
    this.lasting = undefined
  }

  private addressOf(definition: Callable, key: Key | undefined, partitionIndex?: number): Address {
    return {
      app: this.host.app,
      kind: definition.kind === 'actor' ? 'actor' : 'service',
      target: definition.name,
      key,
      partitionIndex,
    }
  }

  private async call(address: Address, method: string, list: unknown[]): Promise<unknown> {
    const { settings, router } = this.host
    const args = encodeArguments(list, settings.maxNesting)
    checkSize(args, 'The list of arguments', settings, 'maxRequestBytes')
    if ((this.invocation?.chain?.depth ?? 0) >= MAX_CALL_DEPTH) {
      throw new RipstopError(
        'invalidOperation',
        `A chain of calls is over ${MAX_CALL_DEPTH} deep at ${address.target}.${method}`,
      )
    }
    const gate = this.gate()
    if (gate) await gate
    let pending: PendingCall | undefined
    const wait = this.replay?.begin() ?? 0
    const outcome = await new Promise<CallOutcome>((resolve, reject) => {
      // Spreading `address` here would take a twentieth of the call's time.
      const { app, kind, target, key, partitionIndex } = address
      const request = { app, kind, target, key, partitionIndex, method, args, traceparent: this.traceparent }
      pending = router.call(request, resolve, this)
      if (!pending) return
      ;(this.outstanding ??= new Map()).set(pending, reject)
      const { expiresAt, deadlineAt } = pending.call
      if (expiresAt > deadlineAt + EXPIRY_SLACK_MS + settings.callTimeoutMs) (this.lasting ??= []).push(pending)
    })
    this.replay?.end(wait)
    if (pending) this.outstanding?.delete(pending)
    this.owner.code.enter()
    if (outcome.isOk) return decodeValue(outcome.value)
    throw decodeError(outcome.error)
  }
}

export function checkDuration(durationMs: number, what: string): void {
  if (typeof durationMs === 'number' && durationMs >= 0 && durationMs <= Number.MAX_SAFE_INTEGER / 2) return
  throw new RipstopError(
    'invalidArgument',
    `${what} must be a finite number of milliseconds, 0 or more, not ${String(durationMs)}`,
  )
}

/** Any name is a method but `then`, so that a proxy can be returned from an async function. The router checks the rest. */
function methodsOf(definition: Callable, invoke: (method: string, args: unknown[]) => unknown): object {
  if (typeof (definition as Callable | undefined)?.name !== 'string' || typeof definition.kind !== 'string') {
    throw new RipstopError(
      'invalidArgument',
      'A proxy needs the definition of an actor or a service as its first argument',
    )
  }
  return new Proxy(
    {},
    {
      get: (_target, method) =>
        typeof method === 'string' && method !== 'then' && method !== 'toJSON'
          ? (...args: unknown[]) => invoke(method, args)
          : undefined,
    },
  )
}
