import { RipstopError, type Encoded, type LockMode } from '@ripstop/core'
import type { ExplicitTransaction, OperationOptions, Send } from '@ripstop/sdk'
import type { Lock, Locker, LockRequest } from './locks.js'
import { Rows } from './rows.js'
import { checkTransactionSize, type StateHost } from './state-host.js'
import type { CollectionKind, Snapshot } from './store.js'
import { WHOLE_COLLECTION, type Transactions } from './transactions.js'
import type { Batch } from './writer.js'

/** Adds its part to the record that a transaction commits. */
export type Enlisted = (batch: Batch) => void

/** The call or hook that a transaction belongs to. */
export interface TransactionScope {
  readonly host: StateHost
  readonly origin: string
  sender(enlist: (write: Enlisted, bytes: number) => void): Send
}

export interface Collection {
  readonly name: string
  readonly kind: CollectionKind
}

interface Changes {
  readonly kind: CollectionKind
  /** Undefined marks a deletion. */
  readonly rows: Map<string, Encoded | undefined>
}

/** A loop of operations that never wait would starve the node, so now and then one does. */
const OPERATIONS_PER_BREATH = 4_096

/** Strict two-phase locking on a primary, where `primary` is set; a read-only snapshot on a secondary. */
export class Transaction implements ExplicitTransaction, Locker {
  readonly id: number
  readonly birth: number
  startedAt: number
  readonly held: Lock[] = []
  waiting?: LockRequest
  /** What the system aborted it for. */
  fault?: unknown
  /** Reads take update locks, so that a retry does not run into the same deadlock. */
  isCautious = false
  /** It has done nothing yet, and waits for a queue's item, so it does not age. */
  isIdle = false
  /** Joins the record if the transaction writes anything. */
  onWrite?: Enlisted

  private state: 'open' | 'committing' | 'committed' | 'aborted' = 'open'
  private changes?: Map<string, Changes>
  private enlisted?: Enlisted[]
  private endings?: ((isCommitted: boolean) => void)[]
  private bytes = 0
  private snapshot?: Snapshot
  /** The snapshot with this transaction's own changes, for each collection that it has scanned. */
  private views?: Map<string, Rows>
  private running?: Promise<void>

  constructor(
    readonly owner: TransactionScope,
    readonly primary: Transactions | undefined,
    birth?: number,
  ) {
    const { host } = owner
    this.id = primary ? ++primary.lastId : 0
    this.birth = birth ?? this.id
    this.startedAt = host.clock.now()
    primary?.open.set(this.id, this)
  }

  static of(tx: unknown, host: StateHost): Transaction {
    if (!(tx instanceof Transaction)) {
      throw new RipstopError(
        'invalidArgument',
        'The first argument must be a transaction, from ctx.state.transact or begin',
      )
    }
    if (tx.owner.host !== host) throw new RipstopError('invalidOperation', 'A transaction cannot span partitions')
    return tx
  }

  get origin(): string {
    return this.owner.origin
  }

  get isOpen(): boolean {
    return this.state === 'open'
  }

  get send(): Send {
    return this.owner.sender((write, bytes) => this.enlist(write, bytes))
  }

  /** Operations that are started together run one after another. */
  serially<Result>(operation: () => Result | Promise<Result>): Result | Promise<Result> {
    const start = (): Result | Promise<Result> => {
      this.checkOpen()
      return operation()
    }
    const result = this.running ? this.running.then(start) : start()
    if (result instanceof Promise) {
      const finish = (): void => {
        if (this.running === running) this.running = undefined
      }
      const running = result.then(finish, finish)
      this.running = running
    }
    return result
  }

  /** Runs `action` once the key is locked. */
  locked<Result>(
    collection: Collection,
    key: string,
    mode: LockMode,
    options: OperationOptions | undefined,
    action: () => Result,
  ): Result | Promise<Result> {
    return this.serially(() => {
      const wait = this.lock(collection, key, mode, options)
      return wait ? wait.then(action) : action()
    })
  }

  /** Gives a promise only if it has to wait. Afterwards it is safe to read. */
  lock({ name }: Collection, key: string, mode: LockMode, options?: OperationOptions): Promise<void> | undefined {
    const timeoutMs = this.timeoutOf(options)
    if (mode === 'exclusive') this.checkWritable()
    const locks = this.primary?.locks
    if (!locks) return this.readable()
    const wanted = mode === 'shared' && this.isCautious && key !== WHOLE_COLLECTION ? 'update' : mode
    const steps: [string, LockMode][] =
      key === WHOLE_COLLECTION
        ? [[key, wanted]]
        : [
            [WHOLE_COLLECTION, 'shared'],
            [key, wanted],
          ]
    if (steps.every(([step, stepMode]) => locks.tryAcquire(this, name, step, stepMode))) return this.readable()
    return (async () => {
      for (const [step, stepMode] of steps) {
        if (locks.tryAcquire(this, name, step, stepMode)) continue
        try {
          await locks.wait(this, name, step, stepMode, timeoutMs, options?.signal)
        } catch (error) {
          this.fail(error)
          throw error
        }
        this.checkOpen()
      }
      await this.readable()
    })()
  }

  /** A primary reads only under its node's lease. Gives a promise only if it has to wait. */
  readable(): Promise<void> | undefined {
    const { host } = this.owner
    const { lease, clock } = host
    const needsBreath = ++host.operationCount % OPERATIONS_PER_BREATH === 0
    if (!needsBreath && (!this.primary || lease.isValid())) return undefined
    return new Promise<void>((resolve) => {
      if (needsBreath) return clock.defer(resolve)
      lease.onRenewal(resolve)
      this.atEnd(() => resolve())
    }).then(() => {
      this.checkOpen()
      return this.readable()
    })
  }

  timeoutOf(options: OperationOptions | undefined): number {
    const { settings } = this.owner.host
    if (options === undefined) return settings.lockTimeoutMs
    const { timeoutMs = settings.lockTimeoutMs, lock = 'shared', signal } = options
    signal?.throwIfAborted()
    if (lock !== 'shared' && lock !== 'update')
      throw new RipstopError('invalidArgument', `lock is 'shared' or 'update', not ${String(lock)}`)
    if (Number.isFinite(timeoutMs) && timeoutMs >= 0) return timeoutMs
    throw new RipstopError('invalidArgument', `timeoutMs must be a finite number of milliseconds, not ${timeoutMs}`)
  }

  /** The latest committed rows on a primary, where a lock keeps them so; the snapshot on a secondary. */
  committedRows(name: string): Rows {
    return this.primary ? this.owner.host.store.rows(name) : this.view(name)
  }

  read(name: string, key: string): Encoded | undefined {
    const own = this.changes?.get(name)?.rows
    return own?.has(key) ? own.get(key) : this.committedRows(name).get(key)
  }

  write({ name, kind }: Collection, key: string, value: Encoded | undefined): void {
    this.checkWritable()
    this.changes ??= new Map()
    let changes = this.changes.get(name)
    if (!changes) this.changes.set(name, (changes = { kind, rows: new Map() }))
    const replaced = changes.rows.has(key) ? key.length + (changes.rows.get(key)?.length ?? 0) : 0
    this.charge(key.length + (value?.length ?? 0) - replaced)
    changes.rows.set(key, value)
    const view = this.views?.get(name)
    if (view) overlay(view, key, value)
  }

  /** One snapshot serves all collections, and dates from the first call. */
  view(name: string): Rows {
    this.snapshot ??= this.owner.host.store.freeze()
    this.views ??= new Map()
    let view = this.views.get(name)
    if (!view) {
      this.views.set(name, (view = this.snapshot.get(name)?.clone() ?? new Rows()))
      for (const [key, value] of this.changes?.get(name)?.rows ?? []) overlay(view, key, value)
    }
    return view
  }

  enlist(write: Enlisted, bytes: number): void {
    this.checkWritable()
    this.charge(bytes)
    ;(this.enlisted ??= []).push(write)
  }

  atEnd(callback: (isCommitted: boolean) => void): void {
    ;(this.endings ??= []).push(callback)
  }

  /** Always settles: committed, aborted, or `outcomeUnknown`. */
  async commit(): Promise<void> {
    while (this.running) await this.running
    this.checkOpen()
    const { primary, changes, enlisted } = this
    if (!primary || (!changes && !enlisted)) {
      const wait = this.readable()
      if (wait) await wait
      return this.end('committed')
    }
    const refusal = this.refusal(primary)
    if (refusal) {
      this.fail(refusal)
      throw refusal
    }
    this.state = 'committing'
    const batch = primary.writer.begin()
    for (const [name, { kind, rows }] of changes ?? []) {
      // Its handle has outlived a removal.
      if (!primary.kindOf(name)) primary.create(name, kind, batch)
      for (const [key, value] of rows) batch.put(name, key, value)
    }
    if (enlisted) for (const write of enlisted) write(batch)
    this.onWrite?.(batch)
    await new Promise<void>((resolve, reject) => {
      batch.after((isCommitted) => {
        this.end(isCommitted ? 'committed' : 'aborted')
        if (!isCommitted)
          return reject(
            new RipstopError(
              'outcomeUnknown',
              'The primary changed during the commit, which may or may not have taken effect',
            ),
          )
        this.owner.host.counters.commits++
        resolve()
      })
    })
  }

  /** Does nothing once a commit has begun. */
  abort(): void {
    if (this.isOpen) this.end('aborted')
  }

  fail(reason: unknown): void {
    if (!this.isOpen) return
    this.fault = reason
    this.end('aborted')
  }

  [Symbol.asyncDispose](): Promise<void> {
    this.abort()
    return Promise.resolve()
  }

  checkOpen(): void {
    if (!this.isOpen) throw this.closedError()
  }

  /** A handle can outlive its collection, and meet another kind under the same name. */
  checkKind({ name, kind }: Collection): void {
    const actual = this.owner.host.store.tables.get(name)?.kind ?? kind
    if (actual !== kind) throw wrongKind(name, actual, kind)
  }

  async whileIdle<Result>(wait: Promise<Result>): Promise<Result> {
    this.isIdle = !this.changes && !this.enlisted && !this.snapshot && this.held.length <= 1
    const result = await wait
    if (this.isIdle && this.primary?.open.delete(this.id)) {
      this.startedAt = this.owner.host.clock.now()
      this.primary.open.set(this.id, this)
    }
    this.isIdle = false
    return result
  }

  checkWritable(): Transactions {
    this.checkOpen()
    if (!this.primary)
      throw new RipstopError('notPrimary', 'Only a primary can write, and this transaction did not begin on one')
    return this.primary
  }

  private closedError(): unknown {
    const { fault, state } = this
    if (fault === undefined)
      return new RipstopError('invalidOperation', `This transaction is ${state}, and cannot be used any more`)
    if (!(fault instanceof RipstopError) || (fault.code !== 'deadlock' && fault.code !== 'lockTimeout')) return fault
    return new RipstopError('transactionFaulted', `This transaction was aborted. ${fault.message}`, {
      cause: fault,
      isTransient: fault.isTransient,
    })
  }

  private charge(bytes: number): void {
    checkTransactionSize(this.bytes + bytes, this.owner.host.settings)
    this.bytes += bytes
  }

  private refusal(primary: Transactions): RipstopError | undefined {
    const { host } = this.owner
    const noRoom = host.refusalOfGrowth()
    let growth = 0
    for (const [name, { kind, rows }] of this.changes ?? []) {
      const actual = primary.kindOf(name) ?? kind
      if (actual !== kind) return wrongKind(name, actual, kind)
      if (noRoom)
        for (const [key, value] of rows) growth += (value?.length ?? 0) - (host.store.rows(name).get(key)?.length ?? 0)
    }
    return growth > 0 ? noRoom : undefined
  }

  private end(state: 'committed' | 'aborted'): void {
    this.state = state
    this.changes = this.enlisted = this.snapshot = this.views = undefined
    this.primary?.open.delete(this.id)
    if (this.endings) for (const ending of this.endings) ending(state === 'committed')
    this.primary?.locks.releaseAll(this, this.waiting && this.closedError())
  }
}

export function wrongKind(name: string, actual: CollectionKind, wanted: CollectionKind): RipstopError {
  return new RipstopError('invalidOperation', `The collection "${name}" is a ${actual}, not a ${wanted}`)
}

function overlay(rows: Rows, key: string, value: Encoded | undefined): void {
  if (value === undefined) rows.delete(key)
  else rows.set(key, value)
}
