import { ChurnMap, type FaultRule, type Span } from '@ripstop/core'
import { countCall } from '../membership/telemetry.js'
import { DELETE_ACTOR } from '../routing/directory.js'
import type { CallOutcome } from '../routing/front.js'
import { EXPIRY_SLACK_MS, type Answer, type CallMessage, type ReplyMessage, type Ticket } from '../routing/messages.js'
import { ThrowLog } from '../routing/throw-log.js'
import { NO_WRITES, type Batch } from '../state/writer.js'
import { Invocation, refusal } from './invocation.js'
import type { Primary } from './primary.js'
import type { Numbered, Receipt } from './receipts.js'
import { startSpan } from './tracing.js'

/** One router's calls that it has not yet said it is done with. */
interface Session {
  floor: number
  readonly calls: ChurnMap<number, IncomingCall>
  expiresAt: number
}

export class IncomingCall extends Invocation {
  readonly kind: 'call' | 'delete'
  readonly id: string
  readonly name: string
  readonly args: string
  readonly actor: string | undefined
  answer: Answer | undefined = undefined
  /** Calls with the same id that came by another way while this one ran. */
  twins: IncomingCall[] | undefined = undefined
  private readonly numbered: Numbered | undefined
  private readonly startedAt: number
  private readonly span: Omit<Span, 'durationMs'> | undefined = undefined

  constructor(
    private readonly calls: Calls,
    readonly from: string,
    readonly message: CallMessage,
    now: number,
  ) {
    super(now)
    const { call, isRetry } = message
    const { host } = calls.primary
    this.kind = call.method === DELETE_ACTOR ? 'delete' : 'call'
    this.id = call.id
    this.name = this.kind === 'delete' ? 'delete' : call.method
    this.args = call.args
    this.actor = call.actor
    this.deadlineAt = call.deadlineAt
    this.expiresAt = call.expiresAt
    this.attempt = call.attempt
    this.fingerprint = call.fingerprint
    this.chain = call.chain
    this.isRetry = isRetry || call.caller?.isRetry === true
    this.mayHaveRun = isRetry || call.identity !== 'router'
    // Another copy of it may still come, and must find what this one returned, even if it changed nothing.
    this.needsReceipt = call.identity === 'key' || call.identity === 'parent' || call.caller?.isRetry === true
    this.numbered = call.identity === 'router' ? message : call.caller
    this.startedAt = host.clock.monotonic()
    if (call.traceparent !== undefined)
      [this.traceparent, this.span] = startSpan(host, call.traceparent, this.name, now)
  }

  conclude(outcome: CallOutcome, changes: Batch | undefined, seen: Batch): void {
    const { primary } = this.calls
    const hasRun = outcome.isOk || outcome.isThrown
    if (changes || (this.needsReceipt && hasRun)) {
      const batch = changes ?? primary.writer.begin()
      this.writeReceipt(batch, outcome)
      this.onProgress(batch, outcome.isOk ? outcome.value.length : 0)
      batch.after((isCommitted) => {
        if (isCommitted && outcome.isOk) this.scope?.releaseCalls()
        this.reply(isCommitted ? outcome : 'interrupted')
      })
    } else if (hasRun) primary.whenSafe(seen, (isSafe) => this.reply(isSafe ? outcome : 'interrupted'))
    else this.reply(outcome)
  }

  withdraw(): void {
    this.reply(this.scope ? 'interrupted' : 'moved')
  }

  override onProgress(batch: Batch, addedBytes = 0): void {
    if (this.numbered) this.calls.primary.receipts.trim(batch, this.numbered, addedBytes)
  }

  findReceipt(): Omit<Receipt, 'expiresAt'> | undefined {
    const { receipts } = this.calls.primary
    return this.numbered ? receipts.findNumbered(this.numbered) : receipts.find(this.id)
  }

  reply(answer: Answer): void {
    if (this.answer !== undefined) return
    const { host } = this.calls.primary
    this.answer = answer
    this.calls.finish(this)
    this.repeatAnswer()
    if (typeof answer === 'object') {
      const durationMs = host.clock.monotonic() - this.startedAt
      countCall(host.counters, durationMs, answer.isOk)
      if (!answer.isOk) this.calls.throwLog.note(host, this.name, answer)
      if (this.span) host.span({ ...this.span, durationMs, error: answer.isOk ? undefined : answer.error.message })
    }
    if (this.twins) for (const twin of this.twins) twin.reply(answer)
  }

  repeatAnswer(): void {
    if (this.answer === undefined) return
    const { session, sequence, epoch } = this.message
    this.calls.primary.host.link.send<ReplyMessage>(this.from, {
      type: 'reply',
      session,
      sequence,
      epoch,
      answer: this.answer,
    })
  }

  private writeReceipt(batch: Batch, outcome: CallOutcome): void {
    const { receipts } = this.calls.primary
    if (this.numbered) return receipts.writeNumbered(batch, this.numbered, this.expiresAt, outcome)
    receipts.write(batch, this.id, this.expiresAt, this.fingerprint, this.attempt, outcome)
    if (this.actor === undefined && outcome.isOk) receipts.forgetSteps(batch, this.id)
  }
}

/** Takes in a primary's calls, so that each runs once however often it arrives. */
export class Calls {
  readonly throwLog = new ThrowLog()
  private readonly sessions = new Map<string, Session>()
  /** Calls that others may repeat, until their receipts have committed. */
  private readonly running = new ChurnMap<string, IncomingCall>()

  constructor(readonly primary: Primary) {}

  find({ session, sequence }: Ticket): IncomingCall | undefined {
    return this.sessions.get(session)?.calls.get(sequence)
  }

  receive(from: string, message: CallMessage): void {
    const { sequence, floor, call } = message
    let session = this.sessions.get(message.session)
    if (!session) this.sessions.set(message.session, (session = { floor, calls: new ChurnMap(), expiresAt: 0 }))
    while (session.floor < floor && session.calls.size > 0) session.calls.delete(session.floor++)
    if (session.floor < floor) session.floor = floor
    if (sequence < session.floor) return
    const known = session.calls.get(sequence)
    if (known) return known.repeatAnswer()
    const incoming = new IncomingCall(this, from, message, this.primary.host.clock.now())
    session.calls.set(sequence, incoming)
    session.expiresAt = Math.max(session.expiresAt, call.deadlineAt + EXPIRY_SLACK_MS)
    this.primary.admit(incoming)
  }

  /** Runs the call, unless it has run already. The primary is serving by now. */
  start(incoming: IncomingCall): void {
    const { primary } = this
    if (incoming.mayHaveRun && this.isRepeat(incoming)) return
    const { host } = primary
    const fault = host.policies.injectedFault(host.service, incoming.name)
    if (fault) this.inject(incoming, fault)
    else primary.execute(incoming)
  }

  finish(incoming: IncomingCall): void {
    incoming.isOver = true
    if (incoming.mayHaveRun && this.running.get(incoming.id) === incoming) this.running.delete(incoming.id)
    this.primary.forget(incoming)
  }

  tick(now: number): void {
    for (const [name, { expiresAt }] of this.sessions) if (expiresAt < now) this.sessions.delete(name)
  }

  private isRepeat(incoming: IncomingCall): boolean {
    const { primary } = this
    const { identity, caller } = incoming.message.call
    const twin = this.running.get(incoming.id)
    const receipt = twin ? undefined : incoming.findReceipt()
    const mayRun = receipt !== undefined && mayRunAgain(incoming, receipt.outcome, Number(receipt.tag))
    // A nested call that threw may come back with other arguments. What it did commit is guarded by its steps.
    const earlier = twin ?? (mayRun && identity === 'parent' ? undefined : receipt)
    if (caller && caller.sequence < primary.receipts.raiseFloor(caller)) {
      incoming.reply(refusal('outcomeUnknown', 'The caller has already given up on this call'))
    } else if (earlier && earlier.fingerprint !== incoming.fingerprint) incoming.reply(mismatch(incoming))
    else if (twin) {
      // It stands or falls with its twin, whatever its own deadline.
      primary.forget(incoming)
      ;(twin.twins ??= []).push(incoming)
    } else if (receipt && !mayRun) {
      const { outcome } = receipt
      primary.whenSafe(NO_WRITES, (isSafe) => incoming.reply(isSafe ? outcome : 'interrupted'))
    } else if (identity === 'key' && !receipt && primary.receipts.isFull) {
      const limit = primary.host.settings.maxReceiptBytes
      incoming.reply(
        refusal(
          'overloaded',
          `The receipts of ${primary.host.partition.id} fill maxReceiptBytes (${limit}), so it takes no new Idempotency-Key`,
          60_000,
        ),
      )
    } else {
      if (receipt && identity === 'key') incoming.attempt = Number(receipt.tag) + 1
      this.running.set(incoming.id, incoming)
      return false
    }
    return true
  }

  /** A call that hangs is left to its deadline. */
  private inject(incoming: IncomingCall, { effect, delayMs }: FaultRule): void {
    const { primary } = this
    if (effect === 'fail') incoming.reply(refusal('unavailable', 'An injected fault failed this call'))
    else if (effect === 'throttle')
      incoming.reply(refusal('overloaded', 'An injected fault throttled this call', delayMs))
    else if (effect === 'slow')
      primary.host.clock.setTimer(delayMs ?? 1_000, () => incoming.isOver || primary.execute(incoming))
  }
}

/** A throw is final, but for a later attempt of the parent, and for a key whose holder was told to try again. */
function mayRunAgain({ message, attempt }: IncomingCall, outcome: CallOutcome, recordedAttempt: number): boolean {
  if (outcome.isOk) return false
  return message.call.identity === 'key' ? outcome.error.isTransient : attempt > recordedAttempt
}

export function mismatch({ id, name }: Invocation): CallOutcome {
  return id.startsWith('k')
    ? refusal('idempotencyMismatch', 'This Idempotency-Key was already used with another method or other arguments')
    : refusal(
        'replayDiverged',
        `The caller was run again after a failure, and this time passed other arguments to ${name}`,
      )
}
