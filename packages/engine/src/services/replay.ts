import { decodeError, decodeValue, encodeValue, RipstopError } from '@ripstop/core'
import type { CallOutcome } from '../routing/front.js'
import type { Step } from '../state/state-manager.js'
import type { Batch } from '../state/writer.js'
import { mismatch } from './calls.js'
import { Interleaving } from './interleaving.js'
import { redacted, refusal, thrown, type Invocation } from './invocation.js'
import type { Primary } from './primary.js'
import type { Receipt } from './receipts.js'
import type { Scope } from './scope.js'

/** Marks a call that committed something which no rerun can skip. */
const UNREPLAYABLE = '!'
/** Follows a step's number, for the count of calls that the scope had made by its end. */
const CALLS = '+'
/** Follows the number of a step that began while other waits were pending, for its place among them. */
const POSITION = '@'
const CODE_TAG_LENGTH = 8
const PARTLY_COMMITTED = 'An earlier run of this call committed part of its work'

/**
 * Lets a service method be run again after a failover. The result of each `transact` is recorded with the call's
 * next commit, and a rerun gets the recorded results in place of running those transactions.
 */
export class Replay extends Interleaving {
  private readonly codeTag: string
  private nextOrdinal = 0
  private unwritten: [row: string, outcome: CallOutcome][] | undefined
  private isUnreplayable = false

  constructor(
    private readonly primary: Primary,
    private readonly scope: Scope,
    private readonly invocation: Invocation,
    private readonly recorded: Map<string, Receipt> | undefined,
  ) {
    super()
    this.codeTag = scope.owner.code.release.codeHash.slice(0, CODE_TAG_LENGTH)
  }

  /** Set if an earlier run went so far that this one must not start. */
  obstacle(): CallOutcome | undefined {
    const { recorded, invocation } = this
    for (const [row, { fingerprint, tag }] of recorded ?? []) {
      if (fingerprint !== invocation.fingerprint) return mismatch(invocation)
      if (invocation.isForced || (row !== UNREPLAYABLE && tag === this.codeTag)) continue
      const reason = row === UNREPLAYABLE ? 'it used begin() or clear()' : 'the code has changed since'
      return refusal('outcomeUnknown', `${PARTLY_COMMITTED}, and cannot be resumed: ${reason}`)
    }
    return undefined
  }

  nextStep(): Step {
    const row = String(this.nextOrdinal++)
    this.checkPosition(row)
    const wait = this.begin()
    const { scope } = this
    const callsBefore = scope.callCount
    const recorded = this.recorded?.get(row)
    let result: CallOutcome
    let isWritten = false
    const rowsFor = (outcome: CallOutcome): [string, CallOutcome][] =>
      scope.callCount === callsBefore
        ? [[row, outcome]]
        : [
            [row, outcome],
            [row + CALLS, { isOk: true, value: encodeValue(scope.ordinals) }],
          ]
    const note = (outcome: CallOutcome): void => {
      if (!isWritten) (this.unwritten ??= []).push(...rowsFor(outcome))
    }
    return {
      replay: recorded && (() => this.replayStep(row, recorded, wait)),
      prepare: (value) =>
        (result = { isOk: true, value: encodeValue(value, 'The result of transact', scope.host.settings.maxNesting) }),
      write: (batch) => {
        note(result)
        isWritten = true
        this.write(batch)
      },
      finish: () => {
        this.end(wait)
        note(result)
      },
      fail: (error) => {
        this.end(wait)
        note(redacted(thrown(error), scope.host))
      },
    }
  }

  beginUnreplayable(): (batch: Batch) => void {
    if (!this.isUnreplayable) (this.unwritten ??= []).push([UNREPLAYABLE, { isOk: true, value: '' }])
    this.isUnreplayable = true
    return (batch) => this.write(batch)
  }

  /** Steps are matched by number, so a rerun whose branches have overtaken each other would skip the wrong ones. */
  private checkPosition(row: string): void {
    const { recorded, position } = this
    if (position !== 0) (this.unwritten ??= []).push([row + POSITION, { isOk: true, value: String(position) }])
    if (!recorded?.size || this.invocation.isForced) return
    const earlier = recorded.get(row + POSITION)?.outcome
    const hadBegun = earlier !== undefined || recorded.has(row) || recorded.has(this.nextOrdinal + POSITION)
    if (!hadBegun || position === (earlier?.isOk ? Number(earlier.value) : 0)) return
    const message = `${PARTLY_COMMITTED}. This run began its transactions in another order`
    this.scope.cancel(new RipstopError('outcomeUnknown', message))
  }

  private write(batch: Batch): void {
    const { invocation, primary } = this
    let bytes = 0
    for (const [row, outcome] of this.unwritten ?? []) {
      primary.receipts.write(
        batch,
        `${invocation.id}#${row}`,
        invocation.expiresAt,
        invocation.fingerprint,
        this.codeTag,
        outcome,
      )
      if (outcome.isOk) bytes += outcome.value.length
    }
    this.unwritten = undefined
    if (this.isUnreplayable) invocation.needsReceipt = true
    invocation.onProgress(batch, bytes)
  }

  private async replayStep(row: string, { outcome }: Receipt, wait: number): Promise<unknown> {
    // Steps that began together in the earlier run must overlap in this one too.
    await Promise.resolve()
    this.end(wait)
    if (this.scope.cancellation) throw this.scope.cancellation
    const calls = this.recorded?.get(row + CALLS)?.outcome
    // The step's own calls are skipped with it. Later calls to the same targets must still get their old ids.
    for (const [callee, count] of calls?.isOk ? (decodeValue(calls.value) as Map<string, number>) : []) {
      this.scope.ordinals ??= new Map()
      this.scope.ordinals.set(callee, Math.max(count, this.scope.ordinals.get(callee) ?? 0))
    }
    if (outcome.isOk) return decodeValue(outcome.value)
    throw decodeError(outcome.error)
  }
}
