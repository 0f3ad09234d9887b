import { ChurnMap, RipstopError, within } from '@ripstop/core'
import type { Leadership } from '../backend.js'
import type { ProbeMessage } from '../routing/messages.js'
import { Transactions } from '../state/transactions.js'
import { NO_WRITES, Writer, type Batch } from '../state/writer.js'
import { Throttle } from '../throttle.js'
import { Calls, IncomingCall } from './calls.js'
import { DeadLetters } from './dead-letters.js'
import { Inbox } from './inbox.js'
import { redacted, refusal, type Invocation } from './invocation.js'
import { Outbox } from './outbox.js'
import { Receipts } from './receipts.js'
import type { Code, ReplicaHost } from './replica-host.js'

/** Runs invocations on user code: a service's methods, or an actor type's turns. */
export interface Executor {
  readonly code: Code
  /** Starts or queues it. Later, unless it is over by then, it goes to `Primary.conclude`. */
  execute(invocation: Invocation): void
  /** What a queued invocation waits for. */
  blockerOf?(invocation: Invocation): Invocation | undefined
  describe(invocation: Invocation): string
  tick?(now: number): void
  /** Without `isGraceful` the node has crashed, and no hook may run. */
  stop?(isGraceful: boolean): void
}

const SETTLE_TIMEOUT_MS = 1_000
const IDLE_TICKS_PER_ROUND = 5
const MAX_CYCLE_LENGTH = 200
const STUCK_SOURCE = 'System.Calls'

/**
 * A replica's time as primary: one epoch, served by one service object. A stateless instance has one too, over a log
 * that goes nowhere.
 */
export class Primary {
  readonly epoch: number
  readonly writer: Writer
  readonly transactions: Transactions
  readonly receipts: Receipts
  readonly calls = new Calls(this)
  readonly outbox = new Outbox(this)
  readonly inbox = new Inbox(this)
  readonly deadLetters = new DeadLetters(this)
  phase: 'opening' | 'serving' | 'draining' | 'revoked' | 'closed' = 'opening'
  executor: Executor | undefined

  /** Admitted, and not yet answered. */
  private readonly work = new ChurnMap<Invocation, Invocation>()
  private readonly cycleEvents = new Throttle()
  private idleTicks = 0
  private drainStartedAt = 0
  private onDrained?: () => void

  constructor(
    readonly host: ReplicaHost,
    leadership: Pick<Leadership, 'epoch' | 'append'>,
  ) {
    this.epoch = leadership.epoch
    this.writer = new Writer(leadership, host.store, host.clock)
    this.transactions = new Transactions(host, this.writer)
    this.receipts = new Receipts(host.store, this.writer, host.clock, host.settings)
  }

  get isServing(): boolean {
    return this.phase === 'serving'
  }

  /** Its writes are still accepted. */
  get isWritable(): boolean {
    return this.phase !== 'revoked' && this.phase !== 'closed'
  }

  /** Calls that were held until now start. */
  serve(executor: Executor): void {
    if (this.phase !== 'opening') return
    this.phase = 'serving'
    this.executor = executor
    for (const held of this.work.values()) if (!held.isOver) this.calls.start(held as IncomingCall)
    this.outbox.start()
    this.inbox.start()
  }

  admit(incoming: IncomingCall): void {
    const { phase } = this
    // Calls that are being drained may need further calls here to finish.
    const isNeeded =
      phase === 'draining' && incoming.chain !== undefined && incoming.chain.startedAt <= this.drainStartedAt
    if (phase !== 'serving' && phase !== 'opening' && !isNeeded) return incoming.withdraw()
    this.work.set(incoming, incoming)
    if (phase !== 'opening') this.calls.start(incoming)
  }

  /** For the primary's own work. While it is not serving, that stays in the store for the next primary. */
  submit(invocation: Invocation): void {
    if (!this.isServing) return invocation.withdraw()
    this.work.set(invocation, invocation)
    this.execute(invocation)
  }

  execute(invocation: Invocation): void {
    this.executor?.execute(invocation)
  }

  /** An executor asks this just before it starts an invocation. */
  mayStart(invocation: Invocation, now: number): boolean {
    if (invocation.isOver) return false
    if (now >= invocation.deadlineAt) this.expire(invocation)
    else if (!invocation.isWanted()) this.withdraw(invocation)
    else if (invocation.deadlineAt === Infinity) invocation.deadlineAt = now + this.host.settings.callTimeoutMs
    return !invocation.isOver
  }

  conclude(invocation: Invocation, ...result: Parameters<Invocation['conclude']>): void {
    if (invocation.isOver) return
    invocation.isOver = true
    const { scope } = invocation
    const outcome = (result[0] = redacted(result[0], this.host))
    if (scope && this.executor) {
      const { outcomes } = this.executor.code
      outcomes.calls++
      if (!outcome.isOk) outcomes.throws++
      if (!outcome.isOk && scope.cancellation)
        result[0] = refusal('outcomeUnknown', `${scope.cancellation.message}, and was cancelled part way`)
    }
    invocation.conclude(...result)
    // A call is forgotten when it is answered.
    if (!(invocation instanceof IncomingCall)) this.forget(invocation)
  }

  forget(invocation: Invocation): void {
    this.work.delete(invocation)
    if (this.onDrained && this.work.size === 0) this.onDrained()
  }

  /** Calls back once what was read is both committed and known to be current, or with false if it never will be. */
  whenSafe(seen: Batch, callback: (isSafe: boolean) => void): void {
    const { lease } = this.host
    if (seen.state === 'pending') seen.after(() => this.whenSafe(seen, callback))
    else if (seen.state === 'lost' || this.phase === 'closed') callback(false)
    else if (lease.isValid()) callback(true)
    else lease.onRenewal(() => this.whenSafe(NO_WRITES, callback))
  }

  /** Turns new calls away, lets running ones end, and then revokes writes and waits for the last commits. */
  async drain(timeoutMs: number, reason: RipstopError): Promise<void> {
    const { clock } = this.host
    if (this.isServing) {
      this.phase = 'draining'
      this.drainStartedAt = clock.now()
      if (this.work.size > 0) await within(clock, timeoutMs, new Promise<void>((resolve) => (this.onDrained = resolve)))
    }
    this.revoke(reason)
    await within(clock, SETTLE_TIMEOUT_MS, this.writer.latest.settled())
    this.close(reason)
  }

  close(reason: RipstopError, isGraceful = true): void {
    if (this.phase === 'closed') return
    this.revoke(reason, isGraceful)
    this.phase = 'closed'
    this.writer.close()
    for (const invocation of this.work.values()) this.withdraw(invocation)
    this.onDrained?.()
    this.host.health.clear(STUCK_SOURCE)
    this.deadLetters.stop()
  }

  tick(now: number): void {
    // A node may have a thousand idle primaries, and their housekeeping is in no hurry.
    if (this.work.size === 0 && ++this.idleTicks % IDLE_TICKS_PER_ROUND !== 0) return
    this.calls.tick(now)
    if (!this.isWritable) return
    for (const invocation of this.work.values()) if (!invocation.isOver) this.supervise(invocation, now)
    this.transactions.tick(now)
    if (!this.isServing) return
    this.receipts.tick(now)
    this.deadLetters.tick()
    this.executor?.tick?.(now)
  }

  /** Passes a probe on along whatever the probed call waits for. */
  probe(message: ProbeMessage): void {
    const probed = this.calls.find(message)
    if (probed && !probed.isOver) this.chase(probed, message.initiator, message.path)
  }

  private chase(invocation: Invocation, initiator: string, path: string[]): void {
    const { executor } = this
    const holder = invocation.scope ? invocation : executor?.blockerOf?.(invocation)
    if (!executor || !holder) return
    const longer = [...path, executor.describe(holder)]
    if (!invocation.scope && path.length > 0) {
      // Of the queued calls in a cycle, only the one with the highest id gets its own probe back, so only one fails.
      if (invocation.id > initiator || path.length > MAX_CYCLE_LENGTH) return
      if (invocation.id === initiator) return this.breakCycle(invocation, longer)
    }
    for (const pending of holder.scope?.outstanding?.keys() ?? []) this.host.router.probe(pending, initiator, longer)
  }

  private breakCycle(victim: Invocation, cycle: string[]): void {
    const { host } = this
    const message = `These wait for each other in a cycle: ${cycle.join(' → ')}. The last call was refused`
    host.counters.deadlocks++
    if (this.cycleEvents.admits(host.clock.now())) host.emit({ type: 'deadlock', severity: 'warning', message })
    this.conclude(victim, refusal('deadlock', message), undefined, NO_WRITES)
  }

  private supervise(invocation: Invocation, now: number): void {
    const { scope, deadlineAt, chain } = invocation
    if (!scope) {
      if (now >= deadlineAt) this.expire(invocation)
      else if (chain?.holders.length && now - invocation.receivedAt >= this.host.settings.heartbeatMs / 2)
        this.chase(invocation, invocation.id, [])
    } else if (now >= deadlineAt) {
      const name = this.executor?.describe(invocation)
      scope.cancel(new RipstopError('timeout', `${name} passed its deadline`))
      if (now < deadlineAt + this.host.settings.drainTimeoutMs) return
      const description = `${name} has been running since ${new Date(invocation.receivedAt).toISOString()}, and ignores its signal. Moving the primary ends it`
      this.host.health.set(
        { source: STUCK_SOURCE, property: 'Stuck call', state: 'warning', description, removeWhenExpired: true },
        5_000,
      )
    }
  }

  private expire(invocation: Invocation): void {
    const { executor, host } = this
    const blocker = executor?.blockerOf?.(invocation)
    const waitedFor = blocker
      ? `the turn of ${executor?.describe(blocker)} to end`
      : executor
        ? 'its turn'
        : `${host.partition.id} to open on ${host.node}`
    const message = `The call did not run: it passed its deadline while it waited for ${waitedFor}`
    this.conclude(invocation, refusal('unavailable', message), undefined, NO_WRITES)
  }

  private withdraw(invocation: Invocation): void {
    invocation.isOver = true
    invocation.withdraw()
    this.forget(invocation)
  }

  private revoke(reason: RipstopError, isGraceful = true): void {
    if (!this.isWritable) return
    this.phase = 'revoked'
    for (const invocation of this.work.values()) {
      if (invocation.isOver) continue
      this.withdraw(invocation)
      invocation.scope?.cancel(reason)
    }
    this.transactions.revoke(reason)
    this.executor?.stop?.(isGraceful)
  }
}
