import {
  checkActorId,
  decodeError,
  systemClock,
  toWireKey,
  type ActorId,
  type GatewayFrame,
  type RetryOptions,
  type WireError,
} from '@ripstop/core'
import { retryDelayMs, unwatchSignal, watchSignal } from '@ripstop/resilience'
import type { Connection } from './connection.js'
import { EventQueue } from './event-queue.js'
import type { Link, LinkUser } from './link.js'
import type { EventStream } from './types.js'

interface Subscription {
  number: number
  type: string
  id: ActorId
  queue: EventQueue
  /** Only this connection's events count, so that none comes twice while an old connection winds down. */
  connection: Connection | undefined
  refusals: number
}

/** A client's event streams, each renewed on every new connection until its reader ends it. */
export class Subscriptions implements LinkUser {
  private readonly open = new Map<number, Subscription>()
  /** Those that were refused for now, and when to ask again. */
  private readonly retryTimes = new Map<Subscription, number>()
  private nextNumber = 1

  constructor(
    private readonly link: Link,
    private readonly retry: RetryOptions,
  ) {}

  get isBusy(): boolean {
    return this.open.size > 0
  }

  start(type: string, id: ActorId, signal: AbortSignal | undefined): EventStream {
    checkActorId(id)
    signal?.throwIfAborted()
    const number = this.nextNumber++
    const watcher = { cancel: (reason: unknown): void => queue.fail(reason) }
    const queue = new EventQueue(() => {
      this.open.delete(number)
      this.retryTimes.delete(subscription)
      if (signal) unwatchSignal(signal, watcher)
      subscription.connection?.send(['unsubscribe', number])
    })
    const subscription: Subscription = { number, type, id, queue, connection: undefined, refusals: 0 }
    this.open.set(number, subscription)
    if (signal) watchSignal(signal, watcher)
    this.link.wake()
    this.request(subscription)
    return queue
  }

  close(): void {
    for (const { queue } of this.open.values()) queue.close()
  }

  onConnected(): void {
    for (const subscription of this.open.values()) this.request(subscription)
  }

  onFrame(connection: Connection, frame: GatewayFrame): void {
    if (frame[0] !== 'event' && frame[0] !== 'subscribed' && frame[0] !== 'refused') return
    const subscription = this.open.get(frame[1])
    if (subscription?.connection !== connection) return
    if (frame[0] === 'event') subscription.queue.push(frame[2], frame[3])
    else if (frame[0] === 'subscribed') {
      subscription.refusals = 0
      subscription.queue.markReady()
    } else if (frame[2].isTransient) {
      const delayMs = retryDelayMs(this.retry, ++subscription.refusals, Math.random, frame[2].retryAfterMs)
      this.retryTimes.set(subscription, systemClock.monotonic() + delayMs)
    } else subscription.queue.fail(decodeError(frame[2]))
  }

  onLost(connection: Connection): void {
    for (const subscription of this.open.values()) {
      if (subscription.connection === connection) subscription.connection = undefined
    }
  }

  onUnreachable(reason: WireError): void {
    if (!reason.isTransient) for (const { queue } of this.open.values()) queue.fail(decodeError(reason))
  }

  onTick(now: number): void {
    for (const [subscription, retryAt] of this.retryTimes) if (now >= retryAt) this.request(subscription)
  }

  private request(subscription: Subscription): void {
    this.retryTimes.delete(subscription)
    subscription.connection = this.link.current
    subscription.connection?.send(['subscribe', subscription.number, subscription.type, toWireKey(subscription.id)])
  }
}
