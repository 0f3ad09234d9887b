import { encodeError, messageOf, RipstopError, sleep } from '@ripstop/core'
import { backoffDelayMs } from '@ripstop/resilience'
import type { StatefulContext, StateManager } from '@ripstop/sdk'
import { ScopedState, type StateScope, type Step } from '../state/state-manager.js'
import type { StoreChange } from '../state/store.js'
import type { Transaction } from '../state/transaction.js'
import type { Transactions } from '../state/transactions.js'
import type { Batch } from '../state/writer.js'
import { BaseContext } from './context.js'
import type { Invocation } from './invocation.js'
import type { Primary } from './primary.js'
import { Scope, type Owner } from './scope.js'

/** These may still read the replica's own copy once its writes are revoked. */
const CLOSING_HOOKS = ['onChangeRole', 'onClose', 'onAbort']

class ServiceContext extends BaseContext implements StatefulContext<unknown> {
  readonly state: StateManager

  constructor(scope: ServiceScope) {
    super(scope)
    this.state = new ScopedState(scope)
  }
}

/** A hook or a call of a stateless or stateful service. */
export class ServiceScope extends Scope implements StateScope {
  /** For a call; true marks those from `begin()`. */
  private adopted: Map<Transaction, boolean> | undefined = undefined

  constructor(
    owner: Owner,
    private readonly name: string,
    bound?: Primary,
    invocation?: Invocation,
  ) {
    super(owner, bound, invocation)
  }

  get origin(): string {
    return `${this.host.service}.${this.name}`
  }

  get locals(): unknown {
    return this.owner.locals
  }

  context(): BaseContext {
    return this.owner.code.definition.kind === 'stateful' ? new ServiceContext(this) : new BaseContext(this)
  }

  primary(): Transactions | undefined {
    const primary = this.bound ?? this.owner.primary
    // Until its listeners have closed, a deposed primary would answer them from state that may be stale.
    const problem =
      (!this.bound && CLOSING_HOOKS.includes(this.name) ? undefined : primary?.transactions.revocation) ?? this.fence
    if (problem) throw problem
    return primary?.isWritable ? primary.transactions : undefined
  }

  nextStep(): Step | undefined {
    return this.isEnded ? undefined : this.replay?.nextStep()
  }

  beginUnreplayable(): ((batch: Batch) => void) | undefined {
    return this.isEnded ? undefined : this.replay?.beginUnreplayable()
  }

  adopt(transaction: Transaction, isExplicit: boolean): void {
    if (!transaction.primary && !this.host.isReadable()) {
      throw new RipstopError(
        'notReadable',
        'This replica is still being filled. It can be read once it is primary or an active secondary',
      )
    }
    if (!this.invocation || this.isEnded) return
    const adopted = (this.adopted ??= new Map())
    adopted.set(transaction, isExplicit)
    if (adopted.size % 64 === 0) for (const other of adopted.keys()) if (!other.isOpen) adopted.delete(other)
  }

  /** Lasts as long as the object; in `run`, as long as that run. */
  watch<Change>(
    select: (changes: StoreChange[]) => Iterable<Change>,
    listener: (change: Change) => unknown,
  ): () => void {
    const report = (error: unknown): void =>
      this.host.log('error', `A change listener of ${this.origin} threw: ${messageOf(error)}`)
    const stop = this.host.watch((changes) => {
      if (this.owner.isDiscarded || (this.name === 'run' && this.cancellation)) return stop()
      this.owner.code.enter()
      for (const change of select(changes)) {
        try {
          const result = listener(change)
          if (result instanceof Promise) result.catch(report)
        } catch (error) {
          report(error)
        }
      }
    })
    return stop
  }

  async backOff(attempt: number, error: unknown, startedAt: number): Promise<boolean> {
    const { policies, random, clock } = this.host
    const retry = policies.retryOf('transact', this.owner.code.app.policies)
    const delayMs =
      attempt < retry.maxAttempts && !this.cancellation ? backoffDelayMs(retry, attempt, random) : undefined
    policies.recordAttempt('transact', {
      number: attempt,
      elapsedMs: clock.now() - startedAt,
      error: encodeError(error),
      retryInMs: delayMs,
    })
    if (delayMs !== undefined) await sleep(clock, delayMs)
    return delayMs !== undefined
  }

  succeeded(attempt: number, startedAt: number): void {
    this.host.policies.recordAttempt('transact', { number: attempt, elapsedMs: this.host.clock.now() - startedAt })
  }

  override cancel(reason: RipstopError): void {
    super.cancel(reason)
    for (const transaction of this.adopted?.keys() ?? []) transaction.fail(reason)
  }

  /** A transaction that was begun and forgotten would hold its locks for minutes. */
  end(): void {
    this.isEnded = true
    for (const [transaction, isExplicit] of this.adopted ?? []) {
      if (isExplicit && transaction.isOpen)
        transaction.fail(
          new RipstopError(
            'invalidOperation',
            `${this.origin} ended without committing this transaction, so it was aborted`,
          ),
        )
    }
    this.adopted = undefined
  }
}
