import { decodeFrozen, type Encoded } from '@ripstop/core'
import type { ConcurrentQueue, OperationOptions, Queue, Transaction as Tx } from '@ripstop/sdk'
import { countSnapshot, decodeStored, scanSnapshot, type CollectionSource } from './dictionary.js'
import type { FreeItems } from './free-items.js'
import { justAfter } from './key-ranges.js'
import { encodeForStorage } from './state-host.js'
import { Transaction, type Collection } from './transaction.js'
import { QUEUE_HEAD, QUEUE_TAIL, WHOLE_COLLECTION } from './transactions.js'

/** How far one transaction has got in one queue. */
interface Cursor {
  lastDequeued?: string
  /** Its own items, which come after all committed ones. */
  enqueued: [string, Encoded][]
  ownDequeued: number
}

const cursors = new WeakMap<Transaction, Map<string, Cursor>>()

export class ReliableQueue implements Queue<unknown>, Collection {
  readonly kind = 'queue'

  constructor(
    private readonly source: CollectionSource,
    readonly name: string,
  ) {}

  async enqueue(tx: Tx, value: unknown, options?: OperationOptions): Promise<void> {
    const transaction = Transaction.of(tx, this.source.host)
    const encoded = encodeForStorage(this.source.host, value, `${this.name}: item`)
    return transaction.locked(this, QUEUE_TAIL, 'exclusive', options, () => {
      const key = transaction.checkWritable().writer.nextOrder()
      transaction.write(this, key, encoded)
      this.cursorOf(transaction).enqueued.push([key, encoded])
    })
  }

  async dequeue(tx: Tx, options?: OperationOptions): Promise<unknown> {
    const transaction = Transaction.of(tx, this.source.host)
    transaction.checkWritable()
    return transaction.serially(async () => {
      const cursor = this.cursorOf(transaction)
      const item = await this.head(transaction, cursor, options)
      if (!item) return undefined
      transaction.write(this, item[0], undefined)
      if (item === cursor.enqueued[cursor.ownDequeued]) cursor.ownDequeued++
      else cursor.lastDequeued = item[0]
      return decodeFrozen(item[1])
    })
  }

  async peek(tx: Tx, options?: OperationOptions): Promise<unknown> {
    const transaction = Transaction.of(tx, this.source.host)
    const item = await transaction.serially(() => this.head(transaction, this.cursorOf(transaction), options))
    return decodeStored(item?.[1])
  }

  async count(tx: Tx): Promise<number> {
    return countSnapshot(Transaction.of(tx, this.source.host), this)
  }

  async *values(tx: Tx): AsyncGenerator {
    const rows = scanSnapshot(Transaction.of(tx, this.source.host), this, {}, false, Infinity)
    for await (const [, value] of rows) yield decodeFrozen(value)
  }

  private async head(
    tx: Transaction,
    cursor: Cursor,
    options: OperationOptions | undefined,
  ): Promise<[string, Encoded] | undefined> {
    const next = (): [string, Encoded] | undefined =>
      tx.committedRows(this.name).first(justAfter(cursor.lastDequeued ?? ''))
    await tx.lock(this, QUEUE_HEAD, 'update', options)
    tx.checkKind(this)
    // Having seen the end, it must keep others from adding to it.
    if (!next()) await tx.lock(this, QUEUE_TAIL, 'update', options)
    return next() ?? cursor.enqueued[cursor.ownDequeued]
  }

  private cursorOf(tx: Transaction): Cursor {
    const queues = cursors.get(tx) ?? new Map<string, Cursor>()
    const cursor = queues.get(this.name) ?? { enqueued: [], ownDequeued: 0 }
    cursors.set(tx, queues.set(this.name, cursor))
    return cursor
  }
}

export class ReliableConcurrentQueue implements ConcurrentQueue<unknown>, Collection {
  readonly kind = 'concurrentQueue'

  constructor(
    private readonly source: CollectionSource,
    readonly name: string,
  ) {}

  async enqueue(tx: Tx, value: unknown, options?: OperationOptions): Promise<void> {
    const transaction = Transaction.of(tx, this.source.host)
    const encoded = encodeForStorage(this.source.host, value, `${this.name}: item`)
    const primary = transaction.checkWritable()
    return transaction.locked(this, WHOLE_COLLECTION, 'shared', options, () => {
      const key = primary.writer.nextOrder()
      const items = primary.freeItemsOf(this.name)
      transaction.write(this, key, encoded)
      transaction.atEnd((isCommitted) => isCommitted && items.add(key))
    })
  }

  async dequeue(tx: Tx, options?: OperationOptions): Promise<unknown> {
    const transaction = Transaction.of(tx, this.source.host)
    const { clock } = this.source.host
    const primary = transaction.checkWritable()
    const deadline = clock.monotonic() + transaction.timeoutOf(options)
    return transaction.serially(async () => {
      for (let isLastTry = false; ;) {
        await transaction.lock(this, WHOLE_COLLECTION, 'shared', options)
        transaction.checkOpen()
        transaction.checkKind(this)
        const items = primary.freeItemsOf(this.name)
        const key = items.firstKey()
        if (key !== undefined) {
          const item = transaction.committedRows(this.name).get(key) as Encoded
          transaction.write(this, key, undefined)
          items.take(key)
          transaction.atEnd((isCommitted) => isCommitted || items.add(key))
          return decodeFrozen(item)
        }
        if (isLastTry) return undefined
        isLastTry = !(await this.waitForItem(transaction, items, deadline - clock.monotonic(), options?.signal))
      }
    })
  }

  async count(): Promise<number> {
    const primary = this.source.primary()
    return Promise.resolve((primary?.freeItemsOf(this.name) ?? this.source.host.store.rows(this.name)).size)
  }

  /** False if the time ran out. */
  private async waitForItem(
    tx: Transaction,
    items: FreeItems,
    timeoutMs: number,
    signal: AbortSignal | undefined,
  ): Promise<boolean> {
    let wake!: (isInTime: boolean) => void
    const woken = new Promise<boolean>((resolve) => (wake = resolve))
    const wakeInTime = (): void => wake(true)
    const timer = this.source.host.clock.setTimer(timeoutMs, () => wake(false))
    const stopWaiting = items.wait(wakeInTime)
    signal?.addEventListener('abort', wakeInTime)
    tx.atEnd(wakeInTime)
    const isInTime = await tx.whileIdle(woken)
    timer.cancel()
    stopWaiting()
    signal?.removeEventListener('abort', wakeInTime)
    // If it was woken for an item that it can no longer take, the next waiter gets the chance.
    if (!tx.isOpen || signal?.aborted) items.wakeOne()
    return isInTime
  }
}
