import { ChurnMap, decodeKey, formatKey, RipstopError, type DeadlockView, type PartitionLocks } from '@ripstop/core'
import { FreeItems } from './free-items.js'
import { LockTable, type Lock } from './locks.js'
import type { StateHost } from './state-host.js'
import { Op, SystemTable, type CollectionKind } from './store.js'
import type { Transaction } from './transaction.js'
import type { Batch, Writer } from './writer.js'

/** Lock names that no encoded key can have. */
export const WHOLE_COLLECTION = ''
export const QUEUE_HEAD = '<'
export const QUEUE_TAIL = '>'
const SPECIAL_LOCKS: Record<string, string> = {
  [WHOLE_COLLECTION]: 'the whole collection',
  [QUEUE_HEAD]: 'the head',
  [QUEUE_TAIL]: 'the tail',
}

const ADVISED_COLLECTIONS = 1_000
const LONG_TRANSACTION_MS = 30_000
const FREQUENT_DEADLOCKS = 5
const RECENT_MS = 60_000
const KEPT_DEADLOCKS = 20
const TRACKED_KEYS = 1_000
const SHOWN = 200

/** The transactions of one primary, with their locks. It ends with the epoch. */
export class Transactions {
  readonly locks: LockTable
  readonly open = new ChurnMap<number, Transaction>()
  /** Why writes were revoked. */
  revocation?: RipstopError
  lastId = 0

  /** Includes collections whose creation has not committed yet. */
  private readonly kinds = new Map<string, CollectionKind | undefined>()
  private readonly freeItems = new Map<string, FreeItems>()
  private readonly deadlocks: DeadlockView[] = []
  private readonly waitCounts = new Map<string, { collection: string; key: string; waits: number; at: number }>()

  constructor(
    private readonly host: StateHost,
    readonly writer: Writer,
  ) {
    this.locks = new LockTable(host.clock, {
      describeKey: describeLockKey,
      onWait: (lock) => this.countWait(lock),
      onTimeout: () => host.counters.lockTimeouts++,
      onDeadlock: (deadlock, message) => this.recordDeadlock(deadlock, message),
    })
  }

  kindOf(name: string): CollectionKind | undefined {
    return this.kinds.has(name) ? this.kinds.get(name) : this.host.store.tables.get(name)?.kind
  }

  /** It takes effect for all later writes, since they follow it in the log, so nobody waits for it. */
  create(name: string, kind: CollectionKind, batch = this.writer.begin()): void {
    this.kinds.set(name, kind)
    batch.add(Op.create, name, kind)
  }

  /** `batch` removes the collection. */
  forget(name: string, batch: Batch): void {
    this.kinds.set(name, undefined)
    batch.after(() => {
      if (!this.kinds.get(name)) this.kinds.delete(name)
      this.freeItems.delete(name)
    })
  }

  freeItemsOf(name: string): FreeItems {
    let items = this.freeItems.get(name)
    if (!items) this.freeItems.set(name, (items = new FreeItems(this.host.store.rows(name).clone())))
    return items
  }

  /** Commits already in the log go on; every other transaction is aborted. */
  revoke(reason: RipstopError): void {
    this.revocation ??= reason
    for (const transaction of this.open.values()) transaction.fail(reason)
  }

  abort(id: number): void {
    const transaction = this.open.get(id)
    if (!transaction?.isOpen) throw new RipstopError('notFound', `Transaction ${id} has ended, or is committing`)
    transaction.fail(
      new RipstopError('transactionFaulted', 'An operator aborted this transaction', { isTransient: false }),
    )
  }

  tick(now: number): void {
    this.adviseOnCollections()
    const { maxTransactionAgeMs } = this.host.settings
    for (const transaction of this.open.values()) {
      if (transaction.isIdle) continue
      const ageMs = now - transaction.startedAt
      // They are in order of age.
      if (ageMs < Math.min(LONG_TRANSACTION_MS, maxTransactionAgeMs)) break
      const name = `Transaction ${transaction.id} (${transaction.origin})`
      if (ageMs >= maxTransactionAgeMs) {
        const message = `${name} was aborted: it stayed open for longer than maxTransactionAgeMs (${maxTransactionAgeMs})`
        transaction.fail(new RipstopError('transactionFaulted', message, { isTransient: false }))
      }
      this.host.advise(
        'Long transactions',
        `${name} has been open for over ${LONG_TRANSACTION_MS / 1_000} s. Do slow work outside transactions`,
      )
    }
  }

  view(): Omit<PartitionLocks, 'partition'> {
    const waits = this.locks.waits(SHOWN)
    const involved = new Set(
      waits.flatMap((wait) => [wait.waiter, ...wait.blockers.map((blocker) => blocker.transaction)]),
    )
    const recent = this.host.clock.now() - RECENT_MS
    return {
      transactions: [...this.open.values()]
        .filter(({ id }, index) => index < SHOWN || involved.has(id))
        .map(({ id, origin, startedAt, held }) => ({
          id,
          origin,
          startedAt,
          locksHeld: held.filter(({ key }) => key !== WHOLE_COLLECTION).length,
        })),
      waits,
      hotKeys: [...this.waitCounts.values()]
        .filter(({ at }) => at > recent)
        .sort((a, b) => b.waits - a.waits)
        .slice(0, 10)
        .map(({ collection, key, waits: count }) => ({ collection, key: describeLockKey(key), waits: count })),
      deadlocks: this.deadlocks.toReversed(),
    }
  }

  private adviseOnCollections(): void {
    const { tables } = this.host.store
    if (tables.size <= ADVISED_COLLECTIONS) return
    if (tables.size - Object.values(SystemTable).filter((id) => tables.has(id)).length <= ADVISED_COLLECTIONS) return
    this.host.advise(
      'Many collections',
      `This partition has over ${ADVISED_COLLECTIONS} collections. Use a few large ones, with tuple keys`,
    )
  }

  private countWait({ collection, key }: Lock): void {
    this.host.counters.lockWaits++
    const { waitCounts } = this
    const name = `${collection}\0${key}`
    const waits = (waitCounts.get(name)?.waits ?? 0) + 1
    waitCounts.set(name, { collection, key, waits, at: this.host.clock.now() })
    if (waitCounts.size <= TRACKED_KEYS) return
    // Halving every count keeps the hot keys and sheds the long tail.
    for (const [other, count] of waitCounts) if ((count.waits >>= 1) === 0) waitCounts.delete(other)
  }

  private recordDeadlock(deadlock: DeadlockView, message: string): void {
    const { host, deadlocks } = this
    host.counters.deadlocks++
    // Events are never dropped, so a storm of deadlocks gives one a second; the counters have them all.
    const isNews = Math.floor(deadlock.at / 1_000) !== Math.floor((deadlocks.at(-1)?.at ?? 0) / 1_000)
    if (isNews) host.emit({ type: 'deadlock', severity: 'warning', message })
    if (deadlocks.push(deadlock) > KEPT_DEADLOCKS) deadlocks.shift()
    if ((deadlocks.at(-FREQUENT_DEADLOCKS)?.at ?? 0) < deadlock.at - RECENT_MS) return
    const origins = [...new Set(deadlock.cycle.map(({ origin }) => origin))].sort().join(' and ')
    host.advise(
      'Frequent deadlocks',
      `Transactions of ${origins} keep deadlocking. Take keys in one order everywhere, and read with { lock: 'update' } what you will write`,
    )
  }
}

function describeLockKey(key: string): string {
  return SPECIAL_LOCKS[key] ?? formatKey(decodeKey(key))
}
