import { RipstopError, type Encoded } from '@ripstop/core'
import type { Invocation } from '../services/invocation.js'
import { Scope } from '../services/scope.js'
import { checkTransactionSize } from '../state/state-host.js'
import type { Enlisted } from '../state/transaction.js'
import type { Activation, Changes, REMINDER, STATE } from './activation.js'
import type { ActorExecutor } from './actor-executor.js'

/** One method, timer, reminder or hook of one actor, with the changes that commit if it succeeds. */
export class Turn extends Scope {
  declare readonly invocation: Invocation
  /** The suspended turn that this one re-entered. */
  outer: Turn | undefined
  changes: Changes | undefined = undefined
  sends: Enlisted[] | undefined = undefined
  events: [event: string, payload: Encoded][] | undefined = undefined
  isDestroying = false
  private bytes = 0

  constructor(
    readonly executor: ActorExecutor,
    readonly activation: Activation,
    invocation: Invocation,
    /** Set for `create` and `onActivate`, or `onDeactivate`, which borrow the invocation that caused them. */
    readonly hook?: 'activate' | 'deactivate',
  ) {
    super(executor.owner, executor.primary, invocation)
    this.outer = activation.turn
  }

  get locals(): unknown {
    return this.activation.locals
  }

  /** A hook runs once for each activation, not once for each call, so a rerun must not repeat its ids. */
  override get id(): string | undefined {
    return this.hook ? undefined : super.id
  }

  /** Nothing leaves before the writes that this turn can see are committed. */
  override gate(): Promise<void> | undefined {
    const refusal = super.gate()
    const { seen } = this.activation
    if (refusal || this.hook === 'deactivate' || (seen.state === 'committed' && this.host.lease.isValid()))
      return refusal
    return new Promise<void>((resolve, reject) => {
      this.executor.primary.whenSafe(seen, (isSafe) =>
        isSafe && !this.fence ? resolve() : reject(this.fence ?? this.executor.primary.transactions.revocation),
      )
    })
  }

  read(slot: string): string | undefined {
    if (this.changes?.has(slot)) return this.changes.get(slot)
    return this.outer ? this.outer.read(slot) : this.activation.read(slot)
  }

  /** The slots of a kind that have a value, in order. */
  slots(kind: typeof STATE | typeof REMINDER): string[] {
    const slots = this.activation.slots(kind)
    for (const turn of this.stack())
      for (const slot of turn.changes?.keys() ?? []) if (slot.startsWith(kind)) slots.add(slot)
    return [...slots].filter((slot) => this.read(slot) !== undefined).sort()
  }

  write(slot: string, value: string | undefined): void {
    this.checkWritable()
    for (let outer = this.outer; outer; outer = outer.outer) {
      if (!outer.changes?.has(slot)) continue
      const suspended = `${this.host.service}.${outer.invocation.name}`
      throw new RipstopError(
        'reentrantConflict',
        `"${slot.slice(1)}" was changed by ${suspended}, which this call re-entered and which has not committed yet`,
      )
    }
    const changes = (this.changes ??= new Map())
    const replaced = changes.get(slot)
    this.charge((value?.length ?? 0) - (replaced?.length ?? -slot.length))
    changes.set(slot, value)
  }

  enlist(write: Enlisted, bytes: number): void {
    this.checkWritable()
    this.charge(bytes)
    ;(this.sends ??= []).push(write)
  }

  checkWritable(): void {
    if (this.hook === 'deactivate') throw new RipstopError('invalidOperation', 'onDeactivate cannot change state')
    const { revocation } = this.executor.primary.transactions
    if (revocation) throw revocation
    if (this.isEnded)
      throw new RipstopError(
        'invalidOperation',
        'This turn has ended. Await the work inside it, or use a timer or a reminder',
      )
  }

  /** Gives the actor back to the turn that this one re-entered, if any. */
  leave(): void {
    const { activation } = this
    this.isEnded = true
    if (activation.turn === this) activation.turn = this.outer
    // It did not wait for a call that re-entered it.
    else for (const inner of activation.turn?.stack() ?? []) if (inner.outer === this) inner.outer = this.outer
  }

  /** This turn and those that it re-entered, innermost first. */
  stack(): Turn[] {
    return this.outer ? [this, ...this.outer.stack()] : [this]
  }

  private charge(bytes: number): void {
    checkTransactionSize(this.bytes + bytes, this.host.settings)
    this.bytes += bytes
  }
}
