import { messageOf, sleep, within, type ReplicaState } from '@ripstop/core'
import type { Leadership, ReplicaLog } from '../backend.js'
import type { ServiceObject } from '../lifecycle/service-object.js'
import type { ReplicaReport, Samples } from '../membership/protocol.js'
import { includes, replicasOf, type PartitionRecord } from '../membership/records.js'
import type { CallMessage } from '../routing/messages.js'
import { Primary } from '../services/primary.js'
import type { Store } from '../state/store.js'
import type { NodeContext } from './node-context.js'
import { Replica, type Transition } from './replica.js'
import { loadSeed } from './seed.js'

/** How long a handover waits for the successor's log, and for the old primary's hooks. */
const CATCH_UP_MS = 1_000
const DEMOTION_MS = 2_000
/** A leader that commits nothing for this long lets another try. */
const STALL_MS = 10_000
/** Without a lease for this many lease times, it has surely been replaced, so its `run` should stop. */
const LEASES_UNTIL_STEP_DOWN = 3
const CLOSED_PRIMARY_KEPT_MS = 5_000

/** One replica of a stateful service or an actor type: a copy of the log, with a service object on top. */
export class StatefulReplica extends Replica {
  private resigned?: ReplicaReport['resigned']
  /** The last epoch in which it began to step down, and to load a backup. */
  private steppedDownEpoch = 0
  private seededEpoch = 0
  private preparedEpoch?: number
  /** Why it last stepped down of its own accord. */
  private resignedFor?: string
  private onDemoted?: () => void
  /** Calls that came before the epoch's primary, by session and number. */
  private readonly earlyCalls = new Map<string, [from: string, message: CallMessage]>()
  private stall = { ticks: 0, sequence: -1, epoch: 0 }
  private closedTicks = 0
  private lastProgress = ''
  /** Where every replica had caught up. Until that changes there is no progress to work out. */
  private settled?: { record: PartitionRecord; position: string }

  constructor(
    context: NodeContext,
    id: number,
    record: PartitionRecord,
    readonly log: ReplicaLog<Store>,
  ) {
    super(context, id, record, {
      store: log.machine,
      lease: context.member,
      fullPeer: () => log.leadership?.fullNode?.(),
    })
  }

  receiveCall(from: string, message: CallMessage): void {
    const { primary } = this
    if (primary?.epoch === message.epoch) return primary.calls.receive(from, message)
    if (message.epoch < this.record.epoch || message.epoch <= this.steppedDownEpoch) return
    this.earlyCalls.set(`${message.session}.${message.sequence}`, [from, message])
    this.context.ticking.add(this)
  }

  /** The log calls this from inside its own work, so only what cannot wait is done here. */
  onLogChange(): void {
    this.closeIfDeposed()
    this.syncSoon()
  }

  override drop(): void {
    if (!this.isDropped) this.log.drop()
    super.drop()
  }

  tick(now: number): void {
    const { primary, earlyCalls, host } = this
    for (const [key, [, { epoch, call }]] of earlyCalls) {
      if (epoch < this.record.epoch || call.deadlineAt < now) earlyCalls.delete(key)
    }
    if (primary?.phase !== 'closed') primary?.tick(now)
    else if (++this.closedTicks * host.settings.heartbeatMs > CLOSED_PRIMARY_KEPT_MS) this.primary = undefined
    if (this.isElected()) this.checkFitness()
    else if (!this.primary && earlyCalls.size === 0) this.context.ticking.delete(this)
  }

  /** Every replica's position as this primary sees it, if that has changed. */
  takeProgress(): Samples['progress'] {
    const { leadership, appliedSequence } = this.log
    // A new manager has none of it.
    const position = `${this.context.member.term} ${appliedSequence}`
    if (!leadership || (this.settled?.record === this.record && this.settled.position === position)) return []
    const progress = replicasOf(this.record).map(({ id }): Samples['progress'][number] => {
      const lag = leadership.lagOf(id)
      return [id, appliedSequence - lag, lag]
    })
    this.settled = progress.every(([, , lag]) => lag === 0) ? { record: this.record, position } : undefined
    const summary = `${position} ${progress.join()}`
    if (summary === this.lastProgress) return []
    this.lastProgress = summary
    return progress
  }

  protected syncRole(): void {
    const { record, log } = this
    if (!this.isDropped) {
      if (this.isSuspended()) log.suspend()
      else log.configure(record, this.isElected())
    }
    this.closeIfDeposed()
    if (this.object?.role !== 'primary' && this.transition?.state !== 'closing') this.onDemoted?.()
    if (!this.isElected()) return
    this.context.ticking.add(this)
    const { leadership } = log
    if (record.successor !== undefined || this.isEnding()) this.stepDown(record.cause)
    else if (leadership && record.seed) void this.seed(leadership, record.seed)
    else if (leadership && this.primary?.epoch !== leadership.epoch && record.recovery?.isRebuilt !== false) {
      this.beginPrimary(leadership)
    }
  }

  protected stepDown(cause: string): void {
    if (this.isElected()) void this.handOver(cause)
  }

  protected mayOpen(): boolean {
    // Until then it is not known which role comes first.
    return this.record.primary !== undefined
  }

  protected open(object: ServiceObject): Promise<void> {
    return object.openStateful()
  }

  protected close(object: ServiceObject): Promise<void> {
    return object.closeStateful(this.isDropped)
  }

  protected nextRoleChange(object: ServiceObject): Transition | undefined {
    const { primary, record } = this
    const { cause } = record
    const { role } = object
    // A new object becomes a secondary for the reason that it was opened.
    const toSecondary = { cause: object.hooks.cause, hasDeadline: true, run: () => object.becomeActiveSecondary() }
    if (role === 'primary') {
      if (object.primary?.isWritable) return undefined
      return { ...toSecondary, state: 'closing', cause: this.resignedFor ?? cause }
    }
    if (primary?.phase === 'opening') {
      if (!record.recovery) return { state: 'opening', cause, run: () => object.becomePrimary(primary) }
      if (this.preparedEpoch === primary.epoch) return undefined
      const repair = async (): Promise<void> => {
        await object.repairDataLoss(primary)
        if (await primary.writer.latest.settled()) this.preparedEpoch = primary.epoch
      }
      return { state: 'opening', cause, run: repair }
    }
    if (role === 'none') {
      if (!record.primary || record.primary.id === this.id) return undefined
      return { ...toSecondary, state: 'inBuild', run: () => object.becomeIdleSecondary() }
    }
    const isBuilt = role === 'idleSecondary' && includes(record.members, this.id) && this.isReadable()
    return isBuilt ? { ...toSecondary, state: 'inBuild' } : undefined
  }

  protected isReadable(): boolean {
    return this.log.status()?.isBuilt === true && !this.record.seed
  }

  protected describeRole(): Pick<ReplicaReport, 'role' | 'state' | 'log' | 'resigned' | 'preparedEpoch'> {
    const { resigned, preparedEpoch } = this
    const log = this.isDropped || this.isSuspended() ? undefined : this.log.status()
    if (log && !this.object && this.host.map.serviceOf(this.record)?.isDormant) {
      const role = log.leader ? 'primary' : 'activeSecondary'
      return { log, resigned, preparedEpoch, role, state: log.isBuilt ? 'ready' : 'inBuild' }
    }
    return { log, resigned, preparedEpoch, role: this.object?.role ?? 'none', state: this.state() }
  }

  private state(): ReplicaState {
    const { object, transition } = this
    if (transition) return transition.state
    if (!object) return 'down'
    if (object.role === 'primary') return object.primary?.isServing ? 'ready' : 'closing'
    return { activeSecondary: 'ready', idleSecondary: 'inBuild', none: 'opening' }[object.role] as ReplicaState
  }

  private isSuspended(): boolean {
    return this.record.stopped?.includes(this.id) ?? false
  }

  private isElected(): boolean {
    const { primary, primaryIncarnation, epoch } = this.record
    const isNamed = primary?.id === this.id && primaryIncarnation === this.context.member.incarnation
    return isNamed && !this.isDropped && this.steppedDownEpoch < epoch
  }

  private closeIfDeposed(): void {
    const { primary } = this
    if (!primary || primary.phase === 'closed') return
    if (!this.isDropped && this.log.leadership?.epoch === primary.epoch) return
    this.resignedFor = undefined
    primary.close(this.revocation(this.record.cause))
  }

  private beginPrimary(leadership: Leadership): void {
    const primary = new Primary(this.host, leadership)
    this.primary = primary
    this.closedTicks = 0
    this.resignedFor = undefined
    for (const [key, [from, message]] of this.earlyCalls) {
      if (message.epoch === primary.epoch) primary.calls.receive(from, message)
      if (message.epoch <= primary.epoch) this.earlyCalls.delete(key)
    }
  }

  private async seed(leadership: Leadership, blobs: string[]): Promise<void> {
    const { epoch } = leadership
    if (this.seededEpoch === epoch) return
    this.seededEpoch = epoch
    try {
      await loadSeed(this.host, leadership, blobs, (name) => this.context.apps.fetchBlob(name))
      this.preparedEpoch = epoch
      this.reportSoon()
    } catch (error) {
      this.host.log('error', `The backup could not be loaded: ${messageOf(error)}`)
      await sleep(this.host.clock, CATCH_UP_MS)
      if (this.record.epoch === epoch) this.stepDown('the backup could not be loaded')
    }
  }

  /** Counted in ticks, so that a stall of the whole thread adds nothing. */
  private checkFitness(): void {
    const { heartbeatMs, leaseMs } = this.host.settings
    const { appliedSequence: sequence, leadership } = this.log
    const { epoch } = this.record
    const isWaiting = !leadership || this.primary?.writer.latest.state === 'pending'
    // Without a lease the whole cluster may be waiting for its database, and then no other primary would do better.
    const isStalled =
      isWaiting && this.context.member.isValid() && this.stall.sequence === sequence && this.stall.epoch === epoch
    this.stall = { ticks: isStalled ? this.stall.ticks + 1 : 0, sequence, epoch }
    if (this.stall.ticks * heartbeatMs >= STALL_MS) this.stepDown(`it could commit nothing for ${STALL_MS / 1_000} s`)
    else if (this.context.member.unansweredTicks * heartbeatMs > LEASES_UNTIL_STEP_DOWN * leaseMs) {
      this.primary?.close(this.revocation('it lost touch with the manager'))
      this.stepDown('it lost touch with the manager')
    }
  }

  private async handOver(cause: string): Promise<void> {
    const { clock } = this.host
    const { epoch } = this.record
    this.steppedDownEpoch = epoch
    this.resignedFor = cause
    const primary = this.primary?.epoch === epoch ? this.primary : undefined
    await primary?.drain(this.context.drainMs, this.revocation(cause))
    const demoted = new Promise<void>((resolve) => (this.onDemoted = resolve))
    this.sync()
    const giveUpAt = clock.monotonic() + CATCH_UP_MS
    const isBehind = (): boolean => (this.log.leadership?.lagOf(this.record.successor ?? this.id) ?? 0) > 0
    while (this.record.epoch === epoch && isBehind() && clock.monotonic() < giveUpAt) await sleep(clock, 1)
    // So that two `run`s do not overlap, and a listener's port is free for the next primary.
    await within(clock, DEMOTION_MS, demoted)
    if ((this.resigned?.epoch ?? 0) < epoch) this.resigned = { epoch, cause }
    this.reportSoon()
  }
}
