import { hasCode, RipstopError, type Key } from '@ripstop/core'
import type {
  ConcurrentQueue,
  Dictionary,
  OperationOptions,
  Queue,
  StateChange,
  StateManager,
  Transaction as Tx,
} from '@ripstop/sdk'
import { ReliableDictionary, type CollectionSource, type Watch } from './dictionary.js'
import { ReliableConcurrentQueue, ReliableQueue } from './queues.js'
import type { StateHost } from './state-host.js'
import { Op, type StoreChange } from './store.js'
import { Transaction, wrongKind, type Collection, type TransactionScope } from './transaction.js'
import { WHOLE_COLLECTION, type Transactions } from './transactions.js'
import type { Batch } from './writer.js'

/** One `transact` of a call that may be run again. */
export interface Step {
  /** Set if an earlier run got past this step: gives its result or throws its error. */
  replay?(): Promise<unknown>
  /** The result is known; it is recorded by this step's commit, or else by the call's next. */
  prepare(result: unknown): void
  write(batch: Batch): void
  finish(): void
  fail(error: unknown): void
}

/** The call or hook that `ctx.state` belongs to. */
export interface StateScope extends TransactionScope {
  /** Undefined on a secondary. Throws once the scope may no longer use state. */
  primary(): Transactions | undefined
  /** Undefined where nothing is ever run again. */
  nextStep(): Step | undefined
  /** For work that cannot be replayed. Gives what must join its commits. */
  beginUnreplayable(): ((batch: Batch) => void) | undefined
  /** The transaction is aborted if the scope is cancelled; with `isExplicit`, also if it ends. */
  adopt(transaction: Transaction, isExplicit: boolean): void
  watch: Watch
  /** Waits out the backoff after a failed attempt; false if there is to be no other. */
  backOff(attempt: number, error: unknown, startedAt: number): Promise<boolean>
  succeeded(attempt: number, startedAt: number): void
  /** Gives a promise only to hold back code that ignores its cancellation. */
  pace(): Promise<void> | undefined
}

const MAX_NAME_LENGTH = 256
/** Each costs a whole lock timeout, so these get fewer attempts than deadlocks do. */
const MAX_LOCK_TIMEOUTS = 3

/** `ctx.state` in a stateful service. */
export class ScopedState implements StateManager, CollectionSource {
  constructor(private readonly scope: StateScope) {}

  get host(): StateHost {
    return this.scope.host
  }

  dictionary<K extends Key, V>(name: string): Promise<Dictionary<K, V>> {
    return this.open(new ReliableDictionary(this, name)) as unknown as Promise<Dictionary<K, V>>
  }

  queue<V>(name: string): Promise<Queue<V>> {
    return this.open(new ReliableQueue(this, name)) as Promise<Queue<V>>
  }

  concurrentQueue<V>(name: string): Promise<ConcurrentQueue<V>> {
    return this.open(new ReliableConcurrentQueue(this, name)) as Promise<ConcurrentQueue<V>>
  }

  async remove(name: string, options?: OperationOptions): Promise<void> {
    checkName(name)
    await this.onWholeCollection({ name, kind: 'dictionary' }, options, (batch, primary) => {
      batch.add(Op.remove, name, '')
      primary.forget(name, batch)
    })
  }

  clear(collection: Collection, options: OperationOptions | undefined): Promise<void> {
    return this.onWholeCollection(collection, options, (batch) => batch.add(Op.clear, collection.name, ''))
  }

  async transact<Result>(work: (tx: Tx) => Result | Promise<Result>): Promise<Result> {
    const { scope } = this
    const step = scope.nextStep()
    const pause = scope.pace()
    if (pause) await pause
    if (step?.replay) return (await step.replay()) as Result
    let first: Transaction | undefined
    for (let attempt = 1, lockTimeouts = 0; ; attempt++) {
      const transaction: Transaction = new Transaction(scope, scope.primary(), first?.birth)
      first ??= transaction
      transaction.isCautious = attempt > 1
      if (step) transaction.onWrite = (batch) => step.write(batch)
      scope.adopt(transaction, false)
      try {
        const result = await work(transaction)
        step?.prepare(result)
        await transaction.commit()
        step?.finish()
        scope.succeeded(attempt, first.startedAt)
        return result
      } catch (error) {
        transaction.abort()
        if (hasCode(transaction.fault, 'lockTimeout')) lockTimeouts++
        const isConflict =
          transaction.fault !== undefined &&
          hasCode(error, 'deadlock', 'lockTimeout', 'transactionFaulted') &&
          error.isTransient
        if (isConflict && lockTimeouts < MAX_LOCK_TIMEOUTS && (await scope.backOff(attempt, error, first.startedAt)))
          continue
        if (isConflict) Object.assign(error, { retriesExhausted: true })
        step?.fail(error)
        throw error
      }
    }
  }

  begin(): Transaction {
    const transaction = new Transaction(this.scope, this.scope.primary())
    transaction.onWrite = this.scope.beginUnreplayable()
    this.scope.adopt(transaction, true)
    return transaction
  }

  onChange(listener: (change: StateChange) => void): () => void {
    return this.watch(stateChanges, listener)
  }

  primary(): Transactions | undefined {
    return this.scope.primary()
  }

  watch<Change>(
    select: (changes: StoreChange[]) => Iterable<Change>,
    listener: (change: Change) => unknown,
  ): () => void {
    return this.scope.watch(select, listener)
  }

  /** On a secondary, a collection that does not exist yet reads as empty. */
  private async open<Opened extends Collection>(collection: Opened): Promise<Opened> {
    const pause = this.scope.pace()
    if (pause) await pause
    const { name, kind } = collection
    const primary = this.primary()
    const actual = primary ? primary.kindOf(name) : this.host.store.tables.get(name)?.kind
    if (actual === kind) return collection
    if (actual) throw wrongKind(name, actual, kind)
    checkName(name)
    primary?.create(name, kind)
    return collection
  }

  private async onWholeCollection(
    collection: Collection,
    options: OperationOptions | undefined,
    write: (batch: Batch, primary: Transactions) => void,
  ): Promise<void> {
    const transaction = this.begin()
    try {
      await transaction.lock(collection, WHOLE_COLLECTION, 'exclusive', options)
      const primary = transaction.checkWritable()
      transaction.enlist((batch) => write(batch, primary), 0)
      await transaction.commit()
    } finally {
      transaction.abort()
    }
  }
}

function checkName(name: string): void {
  // The log's decoder would drop it, and the copies would then disagree on the name.
  if (typeof name === 'string' && name.startsWith('\uFEFF')) {
    throw new RipstopError('invalidArgument', "A collection's name cannot start with a byte order mark")
  }
  if (typeof name === 'string' && name !== '' && name.length <= MAX_NAME_LENGTH && name.isWellFormed()) return
  throw new RipstopError(
    'invalidArgument',
    `A collection's name is well-formed text of 1 to ${MAX_NAME_LENGTH} characters`,
  )
}

function* stateChanges(changes: StoreChange[]): Generator<StateChange> {
  for (const change of changes)
    if (change.type === 'collectionAdded' || change.type === 'collectionRemoved')
      yield { type: change.type, name: change.collection }
  yield { type: changes[0]?.type === 'rebuild' ? 'rebuild' : 'committed' }
}
