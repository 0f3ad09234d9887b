import { RipstopError, type DeadLetter, type Encoded } from '@ripstop/core'
import { Fifo } from '../fifo.js'
import { countCall } from '../membership/telemetry.js'
import type { CallOutcome } from '../routing/front.js'
import { SystemTable } from '../state/store.js'
import { ORDER_LENGTH, type Batch } from '../state/writer.js'
import { Invocation } from './invocation.js'
import { lastingExpiry } from './lasting-receipts.js'
import type { Primary } from './primary.js'

/** Work that is retried until it succeeds or is parked: a `send`, or one firing of a reminder. */
export interface DurableMessage {
  id: string
  kind: 'send' | 'reminder'
  actor?: string
  name: string
  args: Encoded
  /** The actor that sent it, if any. */
  sender?: string
  /** The failures since it was sent, or since an operator last retried it. */
  attempts: DeadLetter['attempts']
  /** All its failures ever. */
  attempt: number
  isForced?: boolean
}

export abstract class DurableInvocation extends Invocation {
  readonly kind: DurableMessage['kind']
  readonly id: string
  readonly name: string
  readonly args: Encoded
  readonly actor: string | undefined

  constructor(
    readonly message: DurableMessage,
    now: number,
  ) {
    super(now)
    this.kind = message.kind
    this.id = message.id
    this.name = message.name
    this.args = message.args
    this.actor = message.actor
    this.attempt = message.attempt
    this.isForced = message.isForced === true
    this.expiresAt = lastingExpiry(now)
  }
}

class Delivery extends DurableInvocation {
  constructor(
    message: DurableMessage,
    now: number,
    private readonly onOutcome: (delivery: Delivery, outcome: CallOutcome, batch: Batch | undefined) => void,
  ) {
    super(message, now)
  }

  conclude(outcome: CallOutcome, batch: Batch | undefined): void {
    this.onOutcome(this, outcome, batch)
  }

  withdraw(): void {}
}

const MAX_RUNNING_LANES = 256

/**
 * Messages that have reached this partition. Each is deleted in the commit of its own changes. A lane holds those of
 * one sender to one target, so a message that is being retried holds up no others.
 */
export class Inbox {
  private readonly watermarks = new Map<string, string>()
  /** Row keys, which are an order and then the lane's name. */
  private readonly lanes = new Map<string, Fifo<string>>()
  private readonly ready = new Fifo<string>()
  private running = 0
  /** Actors that have a message under way, and the lanes that wait for them. A busy actor thus delays no other. */
  private readonly busyActors = new Set<string>()
  private readonly waitingLanes = new Map<string, Fifo<string>>()
  /** Deliveries that may start before the event loop gets a turn. */
  private budget = MAX_RUNNING_LANES
  private isDispatchScheduled = false

  constructor(private readonly primary: Primary) {}

  start(): void {
    for (const [key] of this.primary.host.store.rows(SystemTable.inbox).scan()) this.enqueue(key)
  }

  /** A sender always starts from its oldest message, so all at or below the watermark are repeats. */
  async accept(sender: string, messages: [order: string, text: string][]): Promise<void> {
    const { host, writer, isServing } = this.primary
    if (!isServing) throw new RipstopError('notPrimary', `${host.partition.id} is not serving`)
    const watermark = this.watermarks.get(sender) ?? host.store.rows(SystemTable.watermarks).get(sender) ?? ''
    const fresh = messages.filter(([order]) => order > watermark)
    const last = fresh.at(-1)?.[0]
    if (last !== undefined) {
      const batch = writer.begin()
      for (const [, text] of fresh) this.add(batch, sender, JSON.parse(text) as DurableMessage, text)
      batch.put(SystemTable.watermarks, sender, last)
      this.watermarks.set(sender, last)
    }
    if (!(await writer.latest.settled())) throw new RipstopError('notPrimary', `${host.partition.id} lost its primary`)
  }

  add(batch: Batch, partition: string, message: DurableMessage, text = JSON.stringify(message)): void {
    const key = `${this.primary.writer.nextOrder()}${partition} ${message.sender ?? ''} ${message.actor ?? ''}`
    batch.put(SystemTable.inbox, key, text)
    batch.after((isCommitted) => isCommitted && this.enqueue(key))
  }

  private enqueue(key: string): void {
    const name = key.slice(ORDER_LENGTH)
    const lane = this.lanes.get(name) ?? new Fifo<string>()
    lane.push(key)
    if (lane.size > 1) return
    this.lanes.set(name, lane)
    this.ready.push(name)
    this.dispatchSoon()
  }

  private dispatchSoon(): void {
    if (this.isDispatchScheduled) return
    this.isDispatchScheduled = true
    if (this.budget > 0) return queueMicrotask(() => this.dispatch())
    this.primary.host.clock.defer(() => {
      this.budget = MAX_RUNNING_LANES
      this.dispatch()
    })
  }

  private dispatch(): void {
    for (; this.budget > 0 && this.canDispatch(); this.budget--) {
      const name = this.ready.shift() as string
      const key = this.lanes.get(name)?.peek() as string
      const message = JSON.parse(this.primary.host.store.rows(SystemTable.inbox).get(key) as string) as DurableMessage
      if (message.actor !== undefined && this.busyActors.has(message.actor)) this.waitFor(message.actor, name)
      else this.deliver(key, message)
    }
    this.isDispatchScheduled = false
    if (this.canDispatch()) this.dispatchSoon()
  }

  private canDispatch(): boolean {
    return this.ready.size > 0 && this.running < MAX_RUNNING_LANES && this.primary.isServing
  }

  private waitFor(actor: string, lane: string): void {
    const waiting = this.waitingLanes.get(actor) ?? new Fifo<string>()
    waiting.push(lane)
    this.waitingLanes.set(actor, waiting)
  }

  private release(actor: string): void {
    this.busyActors.delete(actor)
    const waiting = this.waitingLanes.get(actor)
    if (!waiting) return
    this.ready.push(waiting.shift() as string)
    if (waiting.size === 0) this.waitingLanes.delete(actor)
  }

  private deliver(key: string, message: DurableMessage): void {
    const { primary } = this
    const { clock } = primary.host
    const startedAt = clock.monotonic()
    this.running++
    if (message.actor !== undefined) this.busyActors.add(message.actor)
    const onOutcome = (delivery: Delivery, outcome: CallOutcome, changes: Batch | undefined): void => {
      this.running--
      countCall(primary.host.counters, clock.monotonic() - startedAt, outcome.isOk)
      if (!outcome.isOk) primary.calls.throwLog.note(primary.host, message.name, outcome, true)
      if (message.actor !== undefined) this.release(message.actor)
      this.dispatchSoon()
      const batch = changes ?? primary.writer.begin()
      const retry = primary.deadLetters.judge(batch, delivery, outcome)
      if (retry) {
        if (retry.message !== message) batch.put(SystemTable.inbox, key, JSON.stringify(retry.message))
        return void clock.setTimer(retry.delayMs, () => this.deliver(key, retry.message))
      }
      batch.put(SystemTable.inbox, key, undefined)
      if (outcome.isOk && message.actor === undefined) primary.receipts.forgetSteps(batch, message.id)
      // The next one follows in the log, so it need not wait for this commit.
      const name = key.slice(ORDER_LENGTH)
      const lane = this.lanes.get(name) as Fifo<string>
      lane.shift()
      if (lane.size > 0) this.ready.push(name)
      else this.lanes.delete(name)
    }
    primary.submit(new Delivery(message, clock.now(), onOutcome))
  }
}
