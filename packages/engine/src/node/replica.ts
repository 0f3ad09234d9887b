import { messageOf, RipstopError, type ReplicaState, type Timer } from '@ripstop/core'
import { FAILURE_LIFETIME_MS, HookFailure, LIFECYCLE_SOURCE } from '../lifecycle/hooks.js'
import { ServiceObject } from '../lifecycle/service-object.js'
import type { ReplicaReport } from '../membership/protocol.js'
import { ALL_DOMAINS, type PartitionRecord, type ReleaseRecord } from '../membership/records.js'
import type { CallMessage } from '../routing/messages.js'
import type { Primary } from '../services/primary.js'
import type { NodeContext } from './node-context.js'
import { ReplicaSurroundings, type SurroundingsOptions } from './replica-surroundings.js'

const FIRST_BACKOFF_MS = 100
const MAX_BACKOFF_MS = 10_000
/** A rollback or a removal does not wait long for the code that it gets rid of. */
const URGENT_STOP_MS = 5_000

export interface Transition {
  state: ReplicaState
  cause: string
  /** Unset for hooks that start the service: those may take their time for as long as they are wanted. */
  hasDeadline?: boolean
  run(): Promise<void>
}

/**
 * One replica or instance on its node. It steers its service object, one transition at a time, towards what the map
 * asks for, and replaces an object that fails.
 */
export abstract class Replica {
  readonly host: ReplicaSurroundings
  /** The latest; a closed one stays for a while, to tell callers that it has moved. */
  primary: Primary | undefined = undefined

  protected object?: ServiceObject
  protected transition?: Transition
  /** The map no longer names it. */
  protected isDropped = false
  private isGone = false
  private isAborted = false
  private release?: ReleaseRecord
  /** For the next service object, where the record does not tell. */
  private causeOfOpening?: string
  private stopCause?: string
  private failure?: HookFailure
  private failures = { count: 0, lastAt: -Infinity }
  private backoff?: Timer
  private restarts: number
  private isSyncScheduled = false
  private readonly idleWaiters: (() => void)[] = []

  constructor(
    protected readonly context: NodeContext,
    readonly id: number,
    public record: PartitionRecord,
    options: Pick<SurroundingsOptions, 'store' | 'lease' | 'fullPeer'>,
  ) {
    this.restarts = record.restarts?.[id] ?? 0
    if (!context.hasFollowed) this.causeOfOpening = `${context.name} started`
    this.host = new ReplicaSurroundings(context, record, {
      ...options,
      isReadable: () => this.isReadable(),
      onHealthChange: () => this.reportSoon(),
    })
  }

  abstract receiveCall(from: string, message: CallMessage): void
  abstract tick(now: number): void

  /** Acts on the record and the rest of the map as they are now. */
  sync(): void {
    if (this.isAborted || this.isGone) return
    this.syncRole()
    const { object, primary, transition } = this
    const reason = object && this.reasonToClose(object)
    if (primary?.isWritable && this.isEnding()) this.stepDown(reason ?? this.record.cause)
    else if (reason && primary?.isWritable && object.primary === primary) this.stepDown(reason)
    if (object && transition && this.isOvertaken()) {
      if (!transition.hasDeadline) object.interrupt()
      object.setDeadline(this.stopCapMs())
    }
    if (!transition) this.advance()
    this.reportSoon()
  }

  drop(): void {
    this.isDropped = true
    this.sync()
  }

  /** Resolves once it has no service object. */
  closed(): Promise<void> {
    return new Promise((resolve) => {
      this.idleWaiters.push(resolve)
      this.sync()
      if (this.isGone) resolve()
    })
  }

  /** Its node has crashed. */
  abort(): void {
    this.isAborted = true
    this.primary?.close(new RipstopError('objectClosed', `${this.context.name} has stopped`), false)
    this.object?.abort(false)
  }

  /** Brings the log and the primary in line with the record. */
  protected abstract syncRole(): void
  /** Drains and closes the primary. */
  protected abstract stepDown(cause: string): void
  protected abstract mayOpen(): boolean
  protected abstract open(object: ServiceObject): Promise<void>
  protected abstract close(object: ServiceObject): Promise<void>
  protected abstract nextRoleChange(object: ServiceObject): Transition | undefined
  protected abstract isReadable(): boolean
  protected abstract describeRole(): Pick<ReplicaReport, 'role' | 'state'> & Partial<ReplicaReport>

  protected isEnding(): boolean {
    return this.isDropped || this.context.isStopping || (this.record.stopped?.includes(this.id) ?? false)
  }

  /** What a caller or `run` is told when writes are revoked. */
  protected revocation(cause: string): RipstopError {
    const isClosing = this.isEnding() || (this.object !== undefined && this.reasonToClose(this.object) !== undefined)
    const message = `${this.record.id} ${isClosing ? 'is closing' : 'is no longer primary'} on ${this.context.name}: ${cause}`
    return new RipstopError(isClosing ? 'objectClosed' : 'notPrimary', message)
  }

  protected syncSoon(): void {
    if (this.isSyncScheduled) return
    this.isSyncScheduled = true
    this.host.clock.defer(() => {
      this.isSyncScheduled = false
      this.sync()
    })
  }

  protected reportSoon(): void {
    if (!this.isGone) this.context.member.reportChange(this.id, this.report)
  }

  private readonly report = (): ReplicaReport => ({
    id: this.id,
    partition: this.record.id,
    presence: this.isGone ? 'gone' : 'present',
    release: this.release?.id,
    restarts: this.restarts,
    listeners: this.object?.listeners.addresses ?? {},
    waiting: this.object?.hooks.waiting,
    health: this.host.health.list(),
    ...this.describeRole(),
  })

  private wantedRelease(): ReleaseRecord | undefined {
    return this.isEnding() ? undefined : this.host.map.releaseFor(this.record, this.context.name)
  }

  /** The object is to close, or has lost its role, so the hooks that are starting it are no longer wanted. */
  private isOvertaken(): boolean {
    const { object } = this
    return object !== undefined && (this.reasonToClose(object) !== undefined || object.primary?.isWritable === false)
  }

  /** A stop that has begun goes through, even if its reason passes, as when an upgrade is rolled back meanwhile. */
  private reasonToClose(object: ServiceObject): string | undefined {
    return (this.stopCause = this.findReasonToClose(object) ?? this.stopCause)
  }

  private findReasonToClose(object: ServiceObject): string | undefined {
    if (this.isDropped) return 'the replica is removed'
    if (this.context.isStopping) return `${this.context.name} is stopping`
    if (this.isEnding() || this.restarts < (this.record.restarts?.[this.id] ?? 0)) return 'an injected fault'
    if (this.wantedRelease()?.id !== object.code.release.id) return this.causeOfNewCode()
    return this.failure && this.host.redact(this.failure.message)
  }

  private causeOfNewCode(): string {
    const { map } = this.host
    const upgrade = map.apps.get(this.record.app)?.upgrade
    if (!upgrade) return 'its code has changed'
    const domain = map.nodes.get(this.context.name)?.upgradeDomain
    return `${upgrade.state === 'rollingBack' ? 'rollback' : 'upgrade'} of domain ${domain}`
  }

  private stopCapMs(): number {
    const { apps, partitions } = this.host.map
    const upgrade = apps.get(this.record.app)?.upgrade
    const isRemoved = partitions.get(this.record.id)?.uid !== this.record.uid
    const isUrgent = isRemoved || upgrade?.state === 'rollingBack' || upgrade?.upgraded.includes(ALL_DOMAINS)
    return isUrgent ? URGENT_STOP_MS : Infinity
  }

  private advance(): void {
    const transition = this.nextTransition()
    if (transition) return void this.perform(transition)
    if (this.object || this.primary?.isWritable) return
    for (const waiter of this.idleWaiters.splice(0)) waiter()
    if (!this.isDropped) return
    this.isGone = true
    this.backoff?.cancel()
    this.context.member.reportChange(this.id, this.report, true)
  }

  private nextTransition(): Transition | undefined {
    const { object } = this
    if (object) {
      const cause = this.reasonToClose(object)
      if (cause === undefined) return this.nextRoleChange(object)
      if (object.primary?.isWritable) return undefined
      return { state: 'closing', cause, hasDeadline: true, run: () => this.close(object) }
    }
    this.restarts = this.record.restarts?.[this.id] ?? 0
    const release = this.wantedRelease()
    const isNewCode = this.release !== undefined && release?.id !== this.release.id
    if (isNewCode) {
      this.forgetFailures()
      this.causeOfOpening = this.causeOfNewCode()
    }
    this.release = release
    if (!release || this.backoff || !this.mayOpen() || this.context.isVacating(this.record.id)) return undefined
    const cause = this.causeOfOpening ?? (this.failures.count > 0 ? 'a restart after a failure' : this.record.cause)
    this.causeOfOpening = undefined
    return { state: 'opening', cause, run: () => this.create(release, cause) }
  }

  private async create(release: ReleaseRecord, cause: string): Promise<void> {
    const code = await this.context.apps.codeOf(release, this.record.service).catch((error: unknown) => {
      throw new HookFailure('Loading the code', 'threw', error)
    })
    if (this.isAborted || this.wantedRelease()?.id !== release.id) return
    const object: ServiceObject = new ServiceObject(this.host, code, {
      epoch: () => this.record.epoch,
      onChange: () => this.reportSoon(),
      onRunFailure: (failure) => {
        this.fail(failure)
        this.sync()
      },
    })
    object.hooks.cause = cause
    this.object = object
    this.stopCause = undefined
    await this.open(object)
  }

  private async perform(transition: Transition): Promise<void> {
    this.transition = transition
    if (this.object) this.object.hooks.cause = transition.cause
    if (transition.hasDeadline) this.object?.setDeadline(this.stopCapMs())
    try {
      await transition.run()
    } catch (error) {
      if (this.isAborted) return
      const failure = error instanceof HookFailure ? error : new HookFailure('The runtime', 'threw', error)
      const wasInterrupted = !transition.hasDeadline && this.isOvertaken()
      if (failure.kind === 'abandoned' || transition.state === 'closing' || wasInterrupted) this.warn(failure)
      else this.fail(failure)
      // An aborted object must not keep its writes, or be sent calls.
      if (this.primary && this.object?.primary === this.primary) this.stepDown(failure.message)
      this.object?.abort()
    }
    this.object?.clearDeadline()
    if (this.object?.isDiscarded) this.object = undefined
    if (!this.object) this.failure = undefined
    this.transition = undefined
    this.sync()
  }

  private fail(failure: HookFailure): void {
    const { clock } = this.host
    const now = clock.monotonic()
    const count = now - this.failures.lastAt > FAILURE_LIFETIME_MS ? 1 : this.failures.count + 1
    this.failures = { count, lastAt: now }
    this.failure = failure
    this.noteFailure(failure, 'error')
    this.backoff?.cancel()
    this.backoff = clock.setTimer(Math.min(MAX_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** (count - 1)), () => {
      this.backoff = undefined
      this.sync()
    })
    // Another replica may do better.
    if (this.primary?.isWritable) this.stepDown(this.host.redact(failure.message))
  }

  private warn(failure: HookFailure): void {
    this.noteFailure(failure, 'warning')
  }

  private noteFailure(failure: HookFailure, state: 'warning' | 'error'): void {
    const { host } = this
    const description = host.redact(`In version ${this.release?.manifest.version}, ${messageOf(failure)}`)
    const report = { source: LIFECYCLE_SOURCE, property: failure.hook, state, description, removeWhenExpired: true }
    host.health.set(report, FAILURE_LIFETIME_MS)
    host.log(state === 'error' ? 'error' : 'warn', description, failure.stackOfCause)
  }

  private forgetFailures(): void {
    this.backoff?.cancel()
    this.backoff = undefined
    this.failures = { count: 0, lastAt: -Infinity }
    this.host.health.clear(LIFECYCLE_SOURCE)
  }
}
