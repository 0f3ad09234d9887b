import { encodeError, encodeValue, type Encoded } from '@ripstop/core'
import type { ActorOptions } from '@ripstop/sdk'
import { Fifo } from '../fifo.js'
import type { CallOutcome } from '../routing/front.js'
import { decodeArguments } from '../routing/identity.js'
import { describeActor } from '../services/dead-letters.js'
import { DONE, refusal, returned, thrown, type Invocation } from '../services/invocation.js'
import type { Executor, Primary } from '../services/primary.js'
import type { Code, ReplicaHost } from '../services/replica-host.js'
import type { Owner } from '../services/scope.js'
import { prepareMethod, type Handler } from '../services/service-executor.js'
import { NO_WRITES, type Batch } from '../state/writer.js'
import { Activation, EXISTENCE, REMINDER, STATE, type Changes } from './activation.js'
import { Activator } from './activator.js'
import { Activity } from './activity.js'
import { TurnContext } from './actor-context.js'
import { Collector } from './collector.js'
import { Reminders } from './reminders.js'
import { Subscribers } from './subscribers.js'
import { LocalTurn, Timers } from './timers.js'
import { Turn } from './turn.js'

const NEVER_STARTED = refusal('cancelled', 'It never started')

export interface Work {
  method: Handler
  args: unknown[]
}

/**
 * Runs the actors of one primary, one turn at a time each. A turn is released as soon as its changes have their
 * place in the log, so a busy actor's turns share syncs; only what leaves waits for the commit.
 */
export class ActorExecutor implements Executor {
  readonly code: Code
  readonly options: ActorOptions
  readonly defaults: Map<string, Encoded>
  readonly activations = new Map<string, Activation>()
  readonly timers: Timers
  readonly subscribers: Subscribers
  readonly activity: Activity
  readonly activator: Activator
  queued = 0

  private readonly host: ReplicaHost
  private readonly reminders: Reminders
  private readonly collector: Collector
  /** The activations that wrote to the latest batch. */
  private writers = { batch: NO_WRITES, activations: [] as Activation[] }

  constructor(
    readonly owner: Owner,
    readonly primary: Primary,
  ) {
    this.host = owner.host
    this.code = owner.code
    this.options = owner.code.definition.options as ActorOptions
    this.defaults = new Map(Object.entries(this.options.state ?? {}).map(([key, value]) => [key, encodeValue(value)]))
    this.timers = new Timers(primary)
    this.subscribers = new Subscribers(primary)
    this.activity = new Activity(this.host)
    this.activator = new Activator(this)
    this.reminders = new Reminders(this)
    this.collector = new Collector(this)
  }

  activationOf(key: string): Activation {
    let activation = this.activations.get(key)
    if (!activation) this.activations.set(key, (activation = new Activation(key, this.host.store)))
    return activation
  }

  describe({ actor, name }: Invocation): string {
    return `${describeActor(this.host.service, actor)}.${name}`
  }

  blockerOf({ actor }: Invocation): Invocation | undefined {
    return this.activations.get(actor as string)?.turn?.invocation
  }

  execute(invocation: Invocation): void {
    const activation = this.activationOf(invocation.actor as string)
    const { turn, queue } = activation
    invocation.trace = this.activity.trace(invocation)
    if (!turn && !queue && !activation.isPumping) return this.pump(activation, invocation)
    const { maxQueuedCallsPerActor } = this.host.settings
    const isReentrant = turn?.stack().some((held) => isInChainOf(invocation, held)) ?? false
    if (isReentrant && this.options.reentrancy === 'disallowed') {
      this.refuse(
        invocation,
        refusal(
          'reentrancyDisallowed',
          `${this.describe(invocation)} was called from its own turn, and its reentrancy is 'disallowed'`,
        ),
      )
    } else if (isReentrant) {
      ;(activation.reentrants ??= []).push(invocation)
      this.pump(activation)
    } else if (invocation.kind === 'call' && queue && this.isFull(queue)) {
      const name = describeActor(this.host.service, activation.key)
      this.refuse(
        invocation,
        refusal('overloaded', `${name} has maxQueuedCallsPerActor (${maxQueuedCallsPerActor}) calls waiting`, 1_000),
      )
    } else {
      ;(activation.queue ??= new Fifo()).push(invocation)
      this.queued++
    }
  }

  write(activation: Activation, batch: Batch, changes: Changes): void {
    for (const slot of changes.keys())
      if (slot.startsWith(REMINDER)) this.reminders.update(activation.key + slot, changes.get(slot))
    if (!activation.write(batch, changes)) return
    if (this.writers.batch !== batch) {
      const activations: Activation[] = []
      this.writers = { batch, activations }
      batch.after((isCommitted) => {
        for (const writer of isCommitted ? activations.splice(0) : []) {
          writer.dropLayer(batch)
          this.evictIfUnused(writer)
        }
      })
    }
    this.writers.activations.push(activation)
  }

  tick(now: number): void {
    this.collector.tick(now)
    this.subscribers.tick(now)
    this.activity.tick(now)
  }

  stop(isGraceful: boolean): void {
    this.reminders.stop()
    this.collector.inSlices(
      (activation) => this.activator.dismiss(activation, isGraceful),
      () => this.activations.clear(),
    )
  }

  /** Starts turns for as long as they end at once. It is a loop, since a long queue would overflow the stack. */
  pump(activation: Activation, first?: Invocation): void {
    if (activation.isPumping) return
    activation.isPumping = true
    for (let next = first ?? this.takeNext(activation); next; next = this.takeNext(activation))
      this.start(activation, next)
    activation.isPumping = false
    this.evictIfUnused(activation)
  }

  enter(activation: Activation, invocation: Invocation, hook?: Turn['hook']): Turn {
    const turn = new Turn(this, activation, invocation, hook)
    activation.turn = invocation.scope = turn
    this.code.enter()
    return turn
  }

  run(turn: Turn, { method, args }: Work): void {
    const succeed = (result: unknown): void =>
      this.finish(turn, turn.invocation.kind === 'call' ? returned(result, this.host.settings) : DONE)
    let result: unknown
    try {
      result = method.call(this.code.definition.methods, new TurnContext(turn), ...args)
      if (typeof (result as PromiseLike<unknown> | undefined)?.then === 'function') {
        return void Promise.resolve(result).then(succeed, (error: unknown) => this.finish(turn, thrown(error)))
      }
    } catch (error) {
      return this.finish(turn, thrown(error))
    }
    succeed(result)
  }

  finish(turn: Turn, result: CallOutcome): void {
    const { activation, invocation } = turn
    turn.leave()
    if (!this.primary.isWritable) return
    // A turn that did not end at once may have outlasted the idle timeout.
    if (!activation.isPumping && invocation.kind !== 'timer') activation.lastUsedAt = this.host.clock.now()
    const outcome = (result.isOk ? this.refusalOf(turn) : undefined) ?? result
    const batch = outcome.isOk ? this.commit(turn) : undefined
    this.activity.endTrace(invocation.trace, outcome)
    this.primary.conclude(invocation, outcome, batch, activation.seen)
    if (turn.isDestroying && outcome.isOk) this.activator.end(activation)
    else this.pump(activation)
  }

  /** Puts a turn's changes in the log, and gives their batch if there are any. */
  commit(turn: Turn): Batch | undefined {
    const { activation, sends, events } = turn
    let { changes } = turn
    if (turn.isDestroying) {
      changes = new Map(
        [EXISTENCE, ...activation.slots(STATE), ...activation.slots(REMINDER)].map((slot) => [slot, undefined]),
      )
    }
    let batch: Batch | undefined
    if (changes || sends) {
      batch = this.primary.writer.begin()
      this.write(activation, batch, changes ?? new Map<string, string>())
      if (sends) for (const send of sends) send(batch)
      this.host.counters.commits++
    }
    if (events)
      this.primary.whenSafe(activation.seen, (isSafe) => isSafe && this.subscribers.publish(activation.key, events))
    return batch
  }

  evictIfUnused(activation: Activation): void {
    if (!activation.isActive && activation.isIdle && !activation.isPumping) this.activations.delete(activation.key)
  }

  /** Calls that have expired leave the queue first. */
  private isFull(queue: Fifo<Invocation>): boolean {
    const limit = this.host.settings.maxQueuedCallsPerActor
    while (queue.size >= limit && queue.peek()?.isOver) {
      this.activity.endTrace(queue.shift()?.trace, NEVER_STARTED)
      this.queued--
    }
    return queue.size >= limit
  }

  private refuse(invocation: Invocation, outcome: CallOutcome): void {
    this.activity.endTrace(invocation.trace, outcome)
    this.primary.conclude(invocation, outcome, undefined, NO_WRITES)
  }

  private takeNext(activation: Activation): Invocation | undefined {
    const { turn, reentrants, queue } = activation
    const index = reentrants?.findIndex((waiting) => !turn || isInChainOf(waiting, turn)) ?? -1
    if (reentrants && index !== -1) {
      if (reentrants.length === 1) activation.reentrants = undefined
      return reentrants.splice(index, 1)[0]
    }
    if (turn || !queue) return undefined
    if (queue.size === 1) activation.queue = undefined
    this.queued--
    return queue.shift()
  }

  private start(activation: Activation, invocation: Invocation): void {
    const now = this.host.clock.now()
    if (!this.primary.mayStart(invocation, now)) return this.activity.endTrace(invocation.trace, NEVER_STARTED)
    const { kind, trace } = invocation
    if (trace) Object.assign(trace, { startedAt: now, isReentrant: activation.turn !== undefined })
    if (kind === 'delete' || kind === 'deactivate') return this.activator.end(activation, invocation)
    const work = this.prepare(invocation)
    if ('isOk' in work) return this.refuse(invocation, work)
    this.activity.countTurn(activation)
    if (kind !== 'timer') activation.lastUsedAt = now
    if (activation.isActive || activation.turn) this.run(this.enter(activation, invocation), work)
    else this.activator.begin(activation, invocation, work, now)
  }

  private prepare(invocation: Invocation): Work | CallOutcome {
    if (invocation instanceof LocalTurn) return { method: invocation.handlers.run as Handler, args: [] }
    if (invocation.kind !== 'reminder') return prepareMethod(this.host, this.code, invocation)
    const { onReminder } = this.options as { onReminder?: Handler }
    if (!onReminder)
      return refusal('notFound', `Version ${this.code.appInfo.version} of ${this.host.service} has no onReminder`)
    return { method: onReminder, args: [{ name: invocation.name, payload: decodeArguments(invocation.args)[0] }] }
  }

  private refusalOf({ changes, activation, callCount }: Turn): CallOutcome | undefined {
    const noRoom = changes && this.host.refusalOfGrowth()
    if (!noRoom) return undefined
    let growth = 0
    for (const [slot, value] of changes) growth += (value?.length ?? 0) - (activation.read(slot)?.length ?? 0)
    // Only a turn that called nobody can be said not to have run.
    return growth > 0 ? { isOk: false, error: encodeError(noRoom), isThrown: callCount > 0 } : undefined
  }
}

function isInChainOf({ chain }: Invocation, turn: Turn): boolean {
  return chain?.holders.includes(turn.invocation.id) ?? false
}
