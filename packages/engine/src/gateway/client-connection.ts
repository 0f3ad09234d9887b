import type { IncomingHttpHeaders } from 'node:http'
import {
  checkActorId,
  encodeError,
  FrameBatcher,
  fromWireKey,
  wireError,
  withoutStacks,
  type CallFrame,
  type ClientFrame,
  type GatewayFrame,
  type WireError,
  type WireKey,
} from '@ripstop/core'
import type { WebSocket } from 'ws'
import type { ActorEvent, CallRequest } from '../routing/front.js'
import type { GatewayContext } from './context.js'
import { parseIdempotencyKey, parseTraceparent } from './parsing.js'
import { MAX_STREAM_BUFFER_BYTES, type Stream } from './streams.js'

const MAX_SUBSCRIPTIONS = 10_000
const GOING_AWAY = 1001
const PROTOCOL_ERROR = 1002
const POLICY_VIOLATION = 1008

export interface ClientIdentity {
  app: string
  session: string
  headers: IncomingHttpHeaders
}

/** The gateway's end of one typed client's connection. */
export class ClientConnection implements Stream {
  private readonly outgoing: FrameBatcher<GatewayFrame>
  /** Undefined while a subscription is being set up. */
  private readonly subscriptions = new Map<number, (() => void) | undefined>()
  private callsInFlight = 0
  /** Once set, the connection closes with it when the calls in flight have been answered. */
  private closeCode: number | undefined

  constructor(
    private readonly context: GatewayContext,
    private readonly socket: WebSocket,
    private readonly client: ClientIdentity,
  ) {
    this.outgoing = new FrameBatcher(context.clock, (message) => this.send(message))
    context.streams.add(this)
    socket.on('message', (message: Buffer) => this.receive(message))
    socket.on('error', () => socket.terminate())
    socket.on('close', () => {
      context.streams.remove(this)
      this.endSubscriptions()
    })
  }

  check(): void {
    if (this.checkToken()) this.windDown(POLICY_VIOLATION)
  }

  drain(): void {
    this.windDown(GOING_AWAY)
  }

  private checkToken(): WireError | undefined {
    return this.context.access.checkToken(this.client.headers, this.client.app, 'call')
  }

  private receive(message: Buffer): void {
    // After a closing frame nothing can be answered, so nothing may start.
    if (this.socket.readyState !== this.socket.OPEN) return
    const refusal = this.context.admission.checkOpen() ?? this.checkToken()
    try {
      for (const frame of JSON.parse(message.toString()) as ClientFrame[]) {
        if (frame[0] === 'subscribe') void this.subscribe(frame[1], frame[2], frame[3])
        else if (frame[0] === 'unsubscribe') this.unsubscribe(frame[1])
        else this.call(frame, refusal)
      }
    } catch {
      this.socket.close(PROTOCOL_ERROR, 'A message is malformed')
    }
  }

  private call(frame: CallFrame, refusal: WireError | undefined): void {
    const { admission, pacers } = this.context
    const sequence = frame[1]
    // Refusing must cost little, or an overload would crowd out the calls that are served.
    refusal ??= admission.checkRoom()
    if (refusal) return this.outgoing.add(['failed', sequence, refusal, false], refusal.message.length)
    let request: CallRequest
    try {
      request = this.requestOf(frame)
    } catch (error) {
      return this.fail(sequence, encodeError(error), false)
    }
    const bytes = Buffer.byteLength(request.args)
    refusal = admission.enter(bytes)
    if (refusal) return this.fail(sequence, refusal, false)
    this.callsInFlight++
    pacers.client.call(request, (outcome) => {
      if (outcome.isOk) this.outgoing.add(['ok', sequence, outcome.value], outcome.value.length)
      else this.fail(sequence, outcome.error, outcome.isThrown)
      this.callsInFlight--
      this.closeIfDone()
      admission.leave(bytes)
    })
  }

  private requestOf([
    kind,
    sequence,
    floor,
    isRetry,
    timeoutMs,
    target,
    key,
    method,
    args,
    extras,
  ]: CallFrame): CallRequest {
    const isWellFormed =
      (kind === 'actor' || kind === 'service') &&
      Number.isSafeInteger(sequence) &&
      Number.isSafeInteger(floor) &&
      floor <= sequence &&
      Number.isFinite(timeoutMs) &&
      typeof target === 'string' &&
      typeof method === 'string' &&
      typeof args === 'string' &&
      (args.startsWith('[') || args.startsWith('~["a",')) &&
      (extras?.partitionIndex === undefined || Number.isSafeInteger(extras.partitionIndex))
    if (!isWellFormed) throw wireError('invalidArgument', 'A call frame is malformed')
    const request: CallRequest = {
      app: this.client.app,
      kind,
      target,
      key: fromWireKey(key),
      partitionIndex: extras?.partitionIndex,
      method,
      args,
      timeoutMs,
      idempotencyKey: parseIdempotencyKey(extras?.idempotencyKey),
      caller: { session: this.client.session, sequence, floor, isRetry: isRetry === true },
      traceparent: parseTraceparent(extras?.traceparent),
    }
    if (kind === 'actor') checkActorId(request.key)
    return request
  }

  private fail(sequence: number, error: WireError, isThrown: boolean): void {
    this.outgoing.add(['failed', sequence, withoutStacks(error), isThrown], error.message.length)
  }

  private async subscribe(subscription: number, type: string, key: WireKey): Promise<void> {
    const { subscriptions, outgoing } = this
    if (this.closeCode !== undefined || subscriptions.has(subscription)) return
    // Events are best effort: a reader that has fallen behind misses them, and keeps its calls.
    const forward = ({ event, payload }: ActorEvent): void => {
      if (!this.isBackedUp()) outgoing.add(['event', subscription, event, payload], payload.length)
    }
    try {
      if (subscriptions.size >= MAX_SUBSCRIPTIONS) {
        throw wireError('tooLarge', `One client may hold at most ${MAX_SUBSCRIPTIONS} subscriptions`)
      }
      const id = fromWireKey(key)
      checkActorId(id)
      subscriptions.set(subscription, undefined)
      const end = await this.context.front.subscribe(this.client.app, String(type), id, forward)
      if (!subscriptions.has(subscription) || subscriptions.get(subscription)) return end()
      subscriptions.set(subscription, end)
      outgoing.add(['subscribed', subscription])
    } catch (error) {
      subscriptions.delete(subscription)
      outgoing.add(['refused', subscription, withoutStacks(encodeError(error))])
    }
  }

  private unsubscribe(subscription: number): void {
    this.subscriptions.get(subscription)?.()
    this.subscriptions.delete(subscription)
  }

  private endSubscriptions(): void {
    for (const subscription of this.subscriptions.keys()) this.unsubscribe(subscription)
  }

  /** While the client leaves its replies unread, its further calls stay unread too. */
  private send(message: string): void {
    this.socket.send(message, () => {
      if (this.socket.isPaused && !this.isBackedUp()) this.socket.resume()
    })
    if (this.isBackedUp()) this.socket.pause()
  }

  private isBackedUp(): boolean {
    return this.socket.bufferedAmount > MAX_STREAM_BUFFER_BYTES
  }

  private windDown(closeCode: number): void {
    if (this.closeCode !== undefined) return
    this.closeCode = closeCode
    this.endSubscriptions()
    this.outgoing.add(['draining'])
    this.closeIfDone()
  }

  private closeIfDone(): void {
    if (this.closeCode === undefined || this.callsInFlight > 0) return
    this.outgoing.flush()
    this.socket.close(this.closeCode)
  }
}
