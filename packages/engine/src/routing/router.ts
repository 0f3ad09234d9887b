import { crc32 } from 'node:zlib'
import {
  ChurnMap,
  encodeError,
  randomId,
  wireError,
  type Clock,
  type Random,
  type Settings,
  type WireError,
} from '@ripstop/core'
import type { ReplicaRef } from '../backend.js'
import type { Environment } from '../environment.js'
import type { Member } from '../membership/member.js'
import { includes, type Change, type PartitionRecord } from '../membership/records.js'
import { countCall } from '../membership/telemetry.js'
import { DELETE_ACTOR, findDestination, type Destination } from './directory.js'
import type { CallOutcome, CallRequest } from './front.js'
import { identify, type Parent } from './identity.js'
import {
  sessionCallId,
  type Call,
  type CallMessage,
  type ProbeMessage,
  type ReleaseMessage,
  type ReplyMessage,
} from './messages.js'
import { Requests } from './requests.js'
import { ThrowLog, type Failure } from './throw-log.js'

const TICK_MS = 25
/** A tick looks at every call, so ticks slow down as calls pile up, and never take over the thread. */
const TICK_MS_PER_CALL = 0.02
const FIRST_RESEND_MS = 100
const MAX_RESEND_MS = 1_600
/** Time for a callee to say that a call expired in its queue, which is better news than an unknown outcome. */
const DEADLINE_GRACE_MS = 500

/** The calls of one router to one partition. They are numbered, so that the callee can forget the finished ones. */
interface Route {
  readonly session: string
  readonly isStateless: boolean
  readonly pending: ChurnMap<number, PendingCall>
  record: PartitionRecord
  lastSequence: number
  floor: number
}

export interface PendingCall {
  readonly route: Route
  readonly call: Call
  readonly done: (outcome: CallOutcome) => void
  readonly startedAt: number
  sequence: number
  /** Where the latest attempt went. `epoch` is the instance's id for a stateless service. */
  node?: string
  epoch: number
  isUnanswered: boolean
  /** An attempt may have run without our hearing of it. */
  isAmbiguous: boolean
  refusals: number
  resendAt: number
  resendMs: number
}

/** Carries each call to its partition's primary, and on to the next one, until it has an answer or its time is up. */
export class Router {
  readonly requests: Requests
  private readonly clock: Clock
  private readonly random: Random
  private readonly routes = new Map<string, Route>()
  private readonly sessions = new Map<string, Route>()
  private readonly busy = new Set<Route>()
  private readonly throwLog = new ThrowLog()
  private isTickScheduled = false

  constructor(
    environment: Environment,
    private readonly member: Member,
    private readonly settings: Settings,
  ) {
    this.clock = environment.clock
    this.random = environment.random
    this.requests = new Requests(member.link, member.map, this.clock)
    member.link.on<ReplyMessage>('reply', (_from, reply) => this.receive(reply))
    member.watch((changes) => this.follow(changes))
  }

  /** Never throws, and calls `done` once. With `isDeletion`, it deletes the actor in place of calling a method. */
  call(
    request: CallRequest,
    done: (outcome: CallOutcome) => void,
    parent?: Parent,
    isDeletion = false,
  ): PendingCall | undefined {
    const now = this.clock.now()
    let route: Route
    let call: Call
    try {
      const destination = findDestination(this.member.map, request, isDeletion ? undefined : request.method)
      route = this.routeTo(destination)
      call = identify(
        request,
        destination,
        parent,
        sessionCallId(route.session, route.lastSequence + 1),
        now,
        this.settings,
      )
    } catch (error) {
      done({ isOk: false, error: encodeError(error), isThrown: false })
      return undefined
    }
    if (isDeletion) call.method = DELETE_ACTOR
    const pending: PendingCall = {
      route,
      call,
      done,
      startedAt: now,
      sequence: ++route.lastSequence,
      node: undefined,
      epoch: 0,
      isUnanswered: false,
      isAmbiguous: call.identity === 'parent' && parent?.isRetry === true,
      refusals: 0,
      resendAt: 0,
      resendMs: FIRST_RESEND_MS,
    }
    route.pending.set(pending.sequence, pending)
    if (route.pending.size === 1) this.watchOver(route)
    this.dispatch(pending, now)
    return pending
  }

  /** The caller has stopped waiting. `done` will not be called. */
  abandon({ route, sequence }: PendingCall): void {
    route.pending.delete(sequence)
    while (route.floor <= route.lastSequence && !route.pending.has(route.floor)) route.floor++
  }

  probe({ route, sequence, node, epoch }: PendingCall, initiator: string, path: string[]): void {
    if (node === undefined) return
    const { session, record } = route
    this.member.link.send<ProbeMessage>(node, {
      type: 'probe',
      partition: record.uid,
      epoch,
      session,
      sequence,
      initiator,
      path,
    })
  }

  /** Best effort: a receipt that misses this only lasts longer. */
  release({ route, call }: PendingCall): void {
    const { primary, uid } = route.record
    if (primary) this.member.link.send<ReleaseMessage>(primary.node, { type: 'release', partition: uid, id: call.id })
  }

  /** Answers every call, since nobody else will. */
  stop(): void {
    for (const route of this.busy)
      for (const pending of route.pending.values())
        this.fail(pending, wireError('unavailable', 'The cluster is stopping'))
  }

  private routeTo({ partition, target }: Destination): Route {
    let route = this.routes.get(partition)
    if (route) return route
    route = {
      session: `r${randomId(this.random)}`,
      isStateless: target.service.kind === 'stateless',
      pending: new ChurnMap(),
      record: this.member.map.requirePartition(partition),
      lastSequence: 0,
      floor: 1,
    }
    this.routes.set(partition, route)
    this.sessions.set(route.session, route)
    return route
  }

  /** Sends the call if there is somewhere new to send it. */
  private dispatch(pending: PendingCall, now: number): void {
    const { route } = pending
    const { primary, epoch } = route.record
    if (now >= pending.call.deadlineAt) return
    if (route.isStateless) {
      const instance = this.pickInstance(pending)
      if (instance) this.attempt(pending, instance.node, instance.id, now)
    } else if (primary && epoch > pending.epoch) this.attempt(pending, primary.node, epoch, now)
  }

  private pickInstance(pending: PendingCall): ReplicaRef | undefined {
    const { route, call, refusals } = pending
    const { members, previousMembers } = route.record
    if (pending.isUnanswered && (includes(members, pending.epoch) || includes(previousMembers, pending.epoch)))
      return undefined
    if (pending.node !== undefined) {
      // An instance remembers its refusals by number, and this call may come round to it again.
      this.abandon(pending)
      route.pending.set((pending.sequence = ++route.lastSequence), pending)
      route.floor = Math.min(route.floor, pending.sequence)
    }
    // A repeated id goes to the instance that remembers it.
    return members[(crc32(call.id) + refusals) % members.length]
  }

  private attempt(pending: PendingCall, node: string, epoch: number, now: number): void {
    pending.isAmbiguous ||= pending.isUnanswered
    pending.isUnanswered = true
    pending.node = node
    pending.epoch = epoch
    pending.resendMs = FIRST_RESEND_MS
    this.send(pending, now)
  }

  private send(pending: PendingCall, now: number): void {
    const { route, call, sequence, epoch, isAmbiguous } = pending
    pending.resendAt = now + pending.resendMs
    this.member.link.send<CallMessage>(pending.node as string, {
      type: 'call',
      partition: route.record.uid,
      epoch,
      session: route.session,
      sequence,
      floor: route.floor,
      isRetry: isAmbiguous,
      call,
    })
  }

  private receive({ session, sequence, epoch, answer }: ReplyMessage): void {
    const pending = this.sessions.get(session)?.pending.get(sequence)
    // An older attempt's answer is void: the newer attempt may yet change state.
    if (pending?.epoch !== epoch || !pending.isUnanswered) return
    pending.isUnanswered = false
    if (typeof answer === 'object') {
      this.abandon(pending)
      const isInDoubt = !answer.isOk && !answer.isThrown && pending.isAmbiguous && answer.error.isTransient
      return pending.done(isInDoubt ? unknownOutcome(answer.error) : answer)
    }
    pending.isAmbiguous ||= answer === 'interrupted'
    const { isStateless, record } = pending.route
    // Once every instance has refused, the next round waits for a tick.
    if (!isStateless || ++pending.refusals % record.members.length !== 0) this.dispatch(pending, this.clock.now())
  }

  private follow(changes: Change[]): void {
    const now = this.clock.now()
    for (const [table, id, record] of changes) {
      const route = table === 'partitions' ? this.routes.get(id) : undefined
      if (table !== 'partitions' || !route) continue
      if (record?.uid === route.record.uid) {
        route.record = record
        for (const pending of route.pending.values()) this.dispatch(pending, now)
        continue
      }
      this.routes.delete(id)
      this.sessions.delete(route.session)
      const error = record
        ? wireError('unavailable', `${id} was restored from a backup`)
        : wireError('notFound', `${id} was removed`)
      for (const pending of route.pending.values()) this.fail(pending, error)
    }
  }

  private watchOver(route: Route): void {
    this.busy.add(route)
    if (!this.isTickScheduled) this.scheduleTick(TICK_MS)
  }

  private scheduleTick(delayMs: number): void {
    this.isTickScheduled = true
    this.clock.setTimer(delayMs, () => {
      this.isTickScheduled = false
      let calls = 0
      for (const route of this.busy) {
        calls += route.pending.size
        if (route.pending.size === 0) this.busy.delete(route)
      }
      if (calls > 0) this.scheduleTick(TICK_MS + calls * TICK_MS_PER_CALL)
      const now = this.clock.now()
      for (const route of [...this.busy]) for (const pending of route.pending.values()) this.tick(pending, now)
    })
  }

  private tick(pending: PendingCall, now: number): void {
    const { route, call, isUnanswered } = pending
    if (now >= call.deadlineAt + (isUnanswered ? DEADLINE_GRACE_MS : 0)) {
      const { id, primary } = route.record
      const waitedFor =
        isUnanswered && (primary || route.isStateless)
          ? `an answer from ${id} on ${pending.node}`
          : `${id} to have ${route.isStateless ? 'a ready instance' : 'a primary'}`
      const message = `Waited ${Math.round(call.deadlineAt - pending.startedAt)} ms for ${waitedFor}. Its page in the dashboard, or \`ripstop status\`, says what holds it up`
      this.fail(pending, wireError('unavailable', message))
    } else if (!isUnanswered) this.dispatch(pending, now)
    else if (now >= pending.resendAt) {
      pending.resendMs = Math.min(pending.resendMs * 2, MAX_RESEND_MS)
      this.send(pending, now)
    }
  }

  private fail(pending: PendingCall, error: WireError): void {
    if (pending.route.pending.get(pending.sequence) !== pending) return
    this.abandon(pending)
    const { clock } = this
    const { telemetry } = this.member
    const { app, service, id: partition } = pending.route.record
    const { method } = pending.call
    const outcome: Failure =
      pending.isAmbiguous || pending.isUnanswered ? unknownOutcome(error) : { isOk: false, error, isThrown: false }
    countCall(telemetry.countersOf(app, service), clock.now() - pending.startedAt, false)
    this.throwLog.note(
      { app, service, clock, log: (level, message) => telemetry.log({ app, partition, level, message }) },
      method === DELETE_ACTOR ? 'delete' : method,
      outcome,
    )
    pending.done(outcome)
  }
}

function unknownOutcome(cause: WireError): Failure {
  return {
    isOk: false,
    isThrown: false,
    error: wireError('outcomeUnknown', `The call may or may not have taken effect. ${cause.message}`),
  }
}
