import {
  ChurnMap,
  checkActorId,
  decodeError,
  decodeValue,
  encodeKey,
  encodeArguments,
  systemClock,
  toWireKey,
  wireError,
  type CallExtras,
  type CallFrame,
  type Encoded,
  type GatewayFrame,
  type Key,
  type WireError,
} from '@ripstop/core'
import { retryDelayMs, unwatchSignal, watchSignal, type Cancellable } from '@ripstop/resilience'
import type { Connection } from './connection.js'
import type { Link, LinkUser } from './link.js'
import { checkTimeout, type ClientSettings } from './options.js'
import type { CallOptions } from './types.js'

/** More calls wait in the client, so that a burst does not overrun the gateway's limits. */
const MAX_CALLS_IN_FLIGHT = 4_096
/** The gateway answers at the deadline and knows whether the call ran, so its answer is worth a short wait. */
const REPLY_GRACE_MS = 250
const MAX_BYTES_PER_CHARACTER = 3

export interface Target {
  kind: 'actor' | 'service'
  name: string
  key: Key | undefined
  partitionIndex: number | undefined
  options: CallOptions | undefined
}

interface Call {
  sequence: number
  target: Target
  method: string
  args: Encoded
  deadline: number
  attempts: number
  /** Where the reply to its latest attempt is awaited. */
  connection: Connection | undefined
  /** Set while it waits out a backoff. */
  retryAt: number | undefined
  /** An attempt went unanswered, and may have taken effect. */
  isAmbiguous: boolean
  lastError: WireError | undefined
  watcher: Cancellable | undefined
  resolve(value: unknown): void
  reject(error: unknown): void
}

/** A client's unanswered calls. Each keeps its number through every retry, so the cluster applies it at most once. */
export class Calls implements LinkUser {
  private readonly unanswered = new ChurnMap<number, Call>()
  private nextSequence = 1
  private floor = 1
  /** Calls that are ready to be sent. Those before `head` have been. */
  private queue: Call[] = []
  private head = 0
  /** No backoff or deadline ends before this, so a tick need not look at every call. */
  private nextDue = Infinity

  constructor(
    private readonly link: Link,
    private readonly settings: ClientSettings,
  ) {}

  get isBusy(): boolean {
    return this.unanswered.size > 0
  }

  start(target: Target, method: string, values: unknown[]): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const { timeoutMs = this.settings.timeoutMs, signal } = target.options ?? {}
      checkTimeout(timeoutMs)
      signal?.throwIfAborted()
      if (target.kind === 'actor') checkActorId(target.key)
      else if (target.key !== undefined) encodeKey(target.key)
      const call: Call = {
        args: encodeArguments(values),
        sequence: this.nextSequence++,
        target,
        method,
        deadline: systemClock.monotonic() + timeoutMs,
        attempts: 0,
        connection: undefined,
        retryAt: undefined,
        isAmbiguous: false,
        lastError: undefined,
        watcher: undefined,
        resolve,
        reject,
      }
      this.unanswered.set(call.sequence, call)
      this.nextDue = Math.min(this.nextDue, call.deadline)
      if (signal) watchSignal(signal, (call.watcher = { cancel: (reason) => this.finish(call).reject(reason) }))
      this.queue.push(call)
      this.link.wake()
      this.sendQueued()
    })
  }

  close(reason: WireError): void {
    for (const call of this.unanswered.values()) this.fail(call, reason)
  }

  onConnected(): void {
    this.sendQueued()
  }

  onFrame(connection: Connection, frame: GatewayFrame): void {
    if (frame[0] !== 'ok' && frame[0] !== 'failed') return
    const call = this.unanswered.get(frame[1])
    if (call?.connection !== connection) return
    if (frame[0] === 'ok') {
      const value = decodeValue(frame[2])
      this.finish(call).resolve(value)
    } else {
      const [, , error, isThrown] = frame
      this.detach(call)
      if (isThrown) this.finish(call).reject(decodeError(error))
      else this.retryOrFail(call, error)
      if (!isThrown && error.code === 'unavailable') this.link.avoid(connection)
    }
    this.sendQueued()
  }

  onLost(connection: Connection, reason: WireError): void {
    if (connection.callsInFlight === 0) return
    for (const call of this.unanswered.values()) {
      if (call.connection !== connection) continue
      this.detach(call)
      call.isAmbiguous = true
      this.retryOrFail(call, reason)
    }
  }

  onUnreachable(reason: WireError): void {
    const waiting = this.takeQueue()
    for (const call of waiting) {
      call.lastError = reason
      if (!reason.isTransient) this.fail(call, reason)
      else if (++call.attempts >= this.settings.retry.maxAttempts) this.giveUp(call, reason)
      else this.queue.push(call)
    }
  }

  onTick(now: number): void {
    if (now >= this.nextDue) {
      this.nextDue = Infinity
      for (const call of this.unanswered.values()) this.review(call, now)
      this.queue = this.takeQueue()
    }
    this.sendQueued()
  }

  private review(call: Call, now: number): void {
    const expiresAt = call.deadline + (call.connection ? REPLY_GRACE_MS : 0)
    if (now >= expiresAt) return this.expire(call)
    if (call.retryAt !== undefined && now >= call.retryAt) {
      call.retryAt = undefined
      this.queue.push(call)
    }
    this.nextDue = Math.min(this.nextDue, call.retryAt ?? call.deadline)
  }

  private expire(call: Call): void {
    const cause = call.connection ? undefined : (this.link.lastFailure ?? call.lastError)
    const detail = call.connection ? 'with no reply' : 'before it could be sent'
    this.giveUp(call, cause ?? wireError('timeout', `The deadline of ${describe(call)} passed ${detail}`))
  }

  /** Empties the queue, and gives the calls in it that are still unanswered. */
  private takeQueue(): Call[] {
    const waiting = this.queue.slice(this.head).filter((call) => this.unanswered.has(call.sequence))
    this.queue = []
    this.head = 0
    return waiting
  }

  private sendQueued(): void {
    const connection = this.link.current
    if (!connection || this.queue.length === 0) return
    while (this.head < this.queue.length && connection.callsInFlight < MAX_CALLS_IN_FLIGHT) {
      const call = this.queue[this.head++]!
      if (this.unanswered.has(call.sequence)) this.send(call, connection)
    }
    if (this.head * 2 >= this.queue.length) this.queue = this.takeQueue()
  }

  private send(call: Call, connection: Connection): void {
    const { sequence, target, method, args, isAmbiguous } = call
    const { maxRequestBytes } = connection
    if (args.length * MAX_BYTES_PER_CHARACTER > maxRequestBytes && Buffer.byteLength(args) > maxRequestBytes) {
      const message = `The arguments of ${describe(call)} are larger than maxRequestBytes (${maxRequestBytes})`
      return this.fail(call, wireError('tooLarge', message))
    }
    const timeoutMs = Math.ceil(call.deadline - systemClock.monotonic())
    if (timeoutMs <= 0) return this.expire(call)
    while (!this.unanswered.has(this.floor)) this.floor++
    const key = toWireKey(target.key)
    const frame: CallFrame = [target.kind, sequence, this.floor, isAmbiguous, timeoutMs, target.name, key, method, args]
    if (target.options || target.partitionIndex !== undefined) frame[9] = extrasOf(target)
    call.attempts++
    call.connection = connection
    connection.callsInFlight++
    connection.send(frame, args.length + (typeof key === 'string' ? key.length : (key?.[0].length ?? 0)))
  }

  private retryOrFail(call: Call, error: WireError): void {
    if (!error.isTransient || error.retriesExhausted) return this.fail(call, error)
    const { retry } = this.settings
    const retryAt = systemClock.monotonic() + retryDelayMs(retry, call.attempts, Math.random, error.retryAfterMs)
    if (call.attempts >= retry.maxAttempts || retryAt >= call.deadline) return this.giveUp(call, error)
    call.lastError = error
    call.retryAt = retryAt
    this.nextDue = Math.min(this.nextDue, retryAt)
  }

  private giveUp(call: Call, error: WireError): void {
    this.fail(call, this.settings.retry.maxAttempts > 1 ? { ...error, retriesExhausted: true } : error)
  }

  /** Any other code tells the caller that the call did not run, which is not known after an unanswered attempt. */
  private fail(call: Call, error: WireError): void {
    if ((call.isAmbiguous || call.connection) && error.code !== 'outcomeUnknown') {
      const message = `${describe(call)} may or may not have taken effect. ${error.message}`
      error = { ...wireError('outcomeUnknown', message), cause: error }
    }
    this.finish(call).reject(withoutTrace(error))
  }

  private finish(call: Call): Call {
    this.detach(call)
    this.unanswered.delete(call.sequence)
    if (call.watcher) unwatchSignal(call.target.options!.signal!, call.watcher)
    return call
  }

  private detach(call: Call): void {
    if (call.connection) call.connection.callsInFlight--
    call.connection = undefined
  }
}

/** A trace from here would show only a socket's insides, and would cost more than all the rest of a refused call. */
function withoutTrace(error: WireError): Error {
  const { stackTraceLimit } = Error
  Error.stackTraceLimit = 0
  try {
    return decodeError(error)
  } finally {
    Error.stackTraceLimit = stackTraceLimit
  }
}

function extrasOf({ partitionIndex, options }: Target): CallExtras {
  return { partitionIndex, idempotencyKey: options?.idempotencyKey, traceparent: options?.traceparent }
}

function describe({ target, method }: Call): string {
  return `${target.name}.${method}`
}
