import type { Key, ReadonlyDeep } from '@ripstop/core'
import type { Send } from './proxies.js'

export interface OperationOptions {
  /** Read with `update` what you will write: two shared readers that both write deadlock. */
  lock?: 'shared' | 'update'
  /** How long to wait for a lock or an item. 4 s by default, and never infinite. */
  timeoutMs?: number
  signal?: AbortSignal
}

export interface Transaction {
  /** A durable one-way message that commits with this transaction. */
  readonly send: Send
}

export interface ExplicitTransaction extends Transaction, AsyncDisposable {
  commit(): Promise<void>
  abort(): void
}

/** A value to store: a fresh one, or one that was read. */
export type Storable<V> = V | ReadonlyDeep<V>

export interface Range<K> {
  /** Inclusive. */
  from?: K
  /** Exclusive. */
  to?: K
  /** The start of a string key, or the first parts of a tuple key. */
  prefix?: Key
  reverse?: boolean
  limit?: number
}

export type DictionaryChange<K, V> =
  | { type: 'add' | 'update'; key: K; value: ReadonlyDeep<V> }
  | { type: 'remove'; key: K }
  | { type: 'clear' }
  /** The whole state was replaced: forget all that came before. */
  | { type: 'rebuild' }

export interface Dictionary<K extends Key, V> {
  get(tx: Transaction, key: K, options?: OperationOptions): Promise<ReadonlyDeep<V> | undefined>
  has(tx: Transaction, key: K, options?: OperationOptions): Promise<boolean>
  set(tx: Transaction, key: K, value: Storable<V>, options?: OperationOptions): Promise<void>
  /** Throws `duplicateKey` if the key is present. */
  add(tx: Transaction, key: K, value: Storable<V>, options?: OperationOptions): Promise<void>
  tryAdd(tx: Transaction, key: K, value: Storable<V>, options?: OperationOptions): Promise<boolean>
  getOrAdd(
    tx: Transaction,
    key: K,
    value: Storable<V> | ((key: K) => Storable<V>),
    options?: OperationOptions,
  ): Promise<ReadonlyDeep<V>>
  /** Gives the value now stored. */
  addOrUpdate(
    tx: Transaction,
    key: K,
    value: Storable<V> | ((key: K) => Storable<V>),
    update: (key: K, current: ReadonlyDeep<V>) => Storable<V>,
    options?: OperationOptions,
  ): Promise<ReadonlyDeep<V>>
  /** Writes `value` only if the stored value deeply equals `expected`. */
  tryUpdate(
    tx: Transaction,
    key: K,
    value: Storable<V>,
    expected: Storable<V>,
    options?: OperationOptions,
  ): Promise<boolean>
  /** Gives the value that was removed. */
  delete(tx: Transaction, key: K, options?: OperationOptions): Promise<ReadonlyDeep<V> | undefined>
  /** Reads the transaction's snapshot and its own writes, and takes no lock. So does `entries`. */
  count(tx: Transaction): Promise<number>
  entries(tx: Transaction, range?: Range<K>): AsyncIterable<[K, ReadonlyDeep<V>]>
  /** Takes no transaction, and cannot be undone. */
  clear(options?: OperationOptions): Promise<void>
  /** Called as each committed change is applied on this replica. Gives a function that unsubscribes. */
  onChange(listener: (change: DictionaryChange<K, V>) => void): () => void
}

/** Strictly first in, first out: one transaction enqueues and one dequeues at a time. */
export interface Queue<V> {
  enqueue(tx: Transaction, value: Storable<V>, options?: OperationOptions): Promise<void>
  dequeue(tx: Transaction, options?: OperationOptions): Promise<ReadonlyDeep<V> | undefined>
  peek(tx: Transaction, options?: OperationOptions): Promise<ReadonlyDeep<V> | undefined>
  count(tx: Transaction): Promise<number>
  values(tx: Transaction): AsyncIterable<ReadonlyDeep<V>>
}

/** Any number of transactions at once, in best-effort order. */
export interface ConcurrentQueue<V> {
  enqueue(tx: Transaction, value: Storable<V>, options?: OperationOptions): Promise<void>
  /** Waits up to `timeoutMs` for an item. */
  dequeue(tx: Transaction, options?: OperationOptions): Promise<ReadonlyDeep<V> | undefined>
  /** Committed items that no transaction has taken. It belongs to no transaction, so `tx` is optional. */
  count(tx?: Transaction): Promise<number>
}

export type StateChange =
  { type: 'committed' | 'rebuild' } | { type: 'collectionAdded' | 'collectionRemoved'; name: string }

export interface StateManager {
  dictionary<K extends Key = string, V = unknown>(name: string): Promise<Dictionary<K, V>>
  queue<V = unknown>(name: string): Promise<Queue<V>>
  concurrentQueue<V = unknown>(name: string): Promise<ConcurrentQueue<V>>
  /** Deletes a collection and all that it holds. */
  remove(name: string, options?: OperationOptions): Promise<void>
  /**
   * Commits on return and aborts on throw. `work` may run again, or be skipped on a retried call: use its result,
   * not its side effects.
   */
  transact<Result>(work: (tx: Transaction) => Result | Promise<Result>): Promise<Result>
  begin(): ExplicitTransaction
  onChange(listener: (change: StateChange) => void): () => void
}
