import { isDeepStrictEqual } from 'node:util'
import {
  decodeFrozen,
  decodeKey,
  decodeValue,
  encodeKey,
  encodeValue,
  formatKey,
  RipstopError,
  type Encoded,
  type Key,
} from '@ripstop/core'
import type { Dictionary, DictionaryChange, OperationOptions, Range, Transaction as Tx } from '@ripstop/sdk'
import { intersect, prefixRange, type KeyRange } from './key-ranges.js'
import type { Rows } from './rows.js'
import { checkSize, encodeForStorage, type StateHost } from './state-host.js'
import type { StoreChange } from './store.js'
import { Transaction, type Collection } from './transaction.js'
import type { Transactions } from './transactions.js'

/** `select` turns each applied record into what the listener is told. Gives a function that unsubscribes. */
export type Watch = <Change>(
  select: (changes: StoreChange[]) => Iterable<Change>,
  listener: (change: Change) => unknown,
) => () => void

/** What a collection needs from the `ctx.state` that it came from. */
export interface CollectionSource {
  readonly host: StateHost
  /** Runs an operation on a whole collection, in a transaction of its own. */
  clear(collection: Collection, options: OperationOptions | undefined): Promise<void>
  watch: Watch
  /** Set on a primary. */
  primary(): Transactions | undefined
}

export function decodeStored(encoded: Encoded | undefined): unknown {
  return encoded === undefined ? undefined : decodeFrozen(encoded)
}

/** Reads the transaction's snapshot as it is when the loop starts, so the loop may write. */
export async function* scanSnapshot(
  tx: Transaction,
  collection: Collection,
  range: KeyRange,
  isReverse: boolean,
  limit: number,
): AsyncGenerator<[string, Encoded]> {
  const rows = await fromSnapshot(tx, collection, (view) => view.clone())
  let left = limit
  for (const row of rows.scan(range, isReverse)) {
    if (left-- <= 0) return
    tx.checkOpen()
    const wait = tx.readable()
    if (wait) await wait
    yield row
  }
}

export function countSnapshot(tx: Transaction, collection: Collection): Promise<number> {
  return fromSnapshot(tx, collection, ({ size }) => size)
}

async function fromSnapshot<Result>(
  tx: Transaction,
  collection: Collection,
  use: (view: Rows) => Result,
): Promise<Result> {
  return tx.serially(async () => {
    await tx.readable()
    tx.checkKind(collection)
    return use(tx.view(collection.name))
  })
}

export class ReliableDictionary implements Dictionary<Key, unknown>, Collection {
  readonly kind = 'dictionary'

  constructor(
    private readonly source: CollectionSource,
    readonly name: string,
  ) {}

  async get(tx: Tx, key: Key, options?: OperationOptions): Promise<unknown> {
    return this.reading(tx, key, options, decodeStored)
  }

  async has(tx: Tx, key: Key, options?: OperationOptions): Promise<boolean> {
    return this.reading(tx, key, options, (current) => current !== undefined)
  }

  async set(tx: Tx, key: Key, value: unknown, options?: OperationOptions): Promise<void> {
    const transaction = Transaction.of(tx, this.source.host)
    const row = this.encodeKey(key)
    const encoded = this.encodeValue(value)
    return transaction.locked(this, row, 'exclusive', options, () => transaction.write(this, row, encoded))
  }

  async add(tx: Tx, key: Key, value: unknown, options?: OperationOptions): Promise<void> {
    if (await this.tryAdd(tx, key, value, options)) return
    throw new RipstopError('duplicateKey', `"${this.name}" already has the key ${formatKey(key)}`)
  }

  async tryAdd(tx: Tx, key: Key, value: unknown, options?: OperationOptions): Promise<boolean> {
    const encoded = this.encodeValue(value)
    const { before } = await this.changing(tx, key, options, (current) => current ?? encoded)
    return before === undefined
  }

  async getOrAdd(tx: Tx, key: Key, value: unknown, options?: OperationOptions): Promise<unknown> {
    const initial = this.initialValue(key, value)
    const { after } = await this.changing(tx, key, options, (current) => current ?? initial())
    return decodeStored(after)
  }

  async addOrUpdate(
    tx: Tx,
    key: Key,
    value: unknown,
    update: (key: Key, current: unknown) => unknown,
    options?: OperationOptions,
  ): Promise<unknown> {
    const initial = this.initialValue(key, value)
    const { after } = await this.changing(tx, key, options, (current) =>
      current === undefined ? initial() : this.encodeValue(update(key, decodeFrozen(current))),
    )
    return decodeStored(after)
  }

  async tryUpdate(tx: Tx, key: Key, value: unknown, expected: unknown, options?: OperationOptions): Promise<boolean> {
    const encoded = this.encodeValue(value)
    const wanted = encodeValue(expected, 'expected')
    // Equal values differ in their text if their properties were added in another order.
    const matches = (current: Encoded | undefined): boolean =>
      current === wanted || (current !== undefined && isDeepStrictEqual(decodeValue(current), decodeValue(wanted)))
    const { before } = await this.changing(tx, key, options, (current) => (matches(current) ? encoded : current))
    return matches(before)
  }

  async delete(tx: Tx, key: Key, options?: OperationOptions): Promise<unknown> {
    const { before } = await this.changing(tx, key, options, () => undefined)
    return decodeStored(before)
  }

  async count(tx: Tx): Promise<number> {
    return countSnapshot(Transaction.of(tx, this.source.host), this)
  }

  async *entries(
    tx: Tx,
    { from, to, prefix, reverse = false, limit = Infinity }: Range<Key> = {},
  ): AsyncGenerator<[Key, unknown]> {
    if (!(limit >= 0)) throw new RipstopError('invalidArgument', `limit must be 0 or more, not ${limit}`)
    if (prefix !== undefined && typeof prefix !== 'string' && !Array.isArray(prefix)) {
      throw new RipstopError(
        'invalidArgument',
        'prefix is the start of a string key, or the first parts of a tuple key',
      )
    }
    const bounds = { from: from === undefined ? from : encodeKey(from), to: to === undefined ? to : encodeKey(to) }
    const range = prefix === undefined ? bounds : intersect(bounds, prefixRange(encodeKey(prefix)))
    for await (const [key, value] of scanSnapshot(Transaction.of(tx, this.source.host), this, range, reverse, limit)) {
      yield [decodeKey(key), decodeFrozen(value)]
    }
  }

  clear(options?: OperationOptions): Promise<void> {
    return this.source.clear(this, options)
  }

  onChange(listener: (change: DictionaryChange<Key, unknown>) => void): () => void {
    return this.source.watch((changes) => this.ownChanges(changes), listener)
  }

  private *ownChanges(changes: StoreChange[]): Generator<DictionaryChange<Key, unknown>> {
    for (const change of changes) {
      if (change.type === 'rebuild') yield { type: 'rebuild' }
      else if (change.collection !== this.name) continue
      else if (change.type === 'clear') yield { type: 'clear' }
      else if (change.type === 'remove') yield { type: 'remove', key: decodeKey(change.key) }
      else if ('key' in change)
        yield { type: change.type, key: decodeKey(change.key), value: decodeFrozen(change.value) }
    }
  }

  private reading<Result>(
    tx: Tx,
    key: Key,
    options: OperationOptions | undefined,
    use: (current: Encoded | undefined) => Result,
  ): Result | Promise<Result> {
    const transaction = Transaction.of(tx, this.source.host)
    const row = this.encodeKey(key)
    return transaction.locked(this, row, options?.lock ?? 'shared', options, () =>
      use(transaction.read(this.name, row)),
    )
  }

  private async changing(
    tx: Tx,
    key: Key,
    options: OperationOptions | undefined,
    change: (current: Encoded | undefined) => Encoded | undefined,
  ): Promise<{ before: Encoded | undefined; after: Encoded | undefined }> {
    const transaction = Transaction.of(tx, this.source.host)
    const row = this.encodeKey(key)
    return transaction.locked(this, row, 'exclusive', options, () => {
      const before = transaction.read(this.name, row)
      const after = change(before)
      if (after !== before) transaction.write(this, row, after)
      return { before, after }
    })
  }

  /** A plain value is encoded at once, so that changing it while the lock is awaited has no effect. */
  private initialValue(key: Key, value: unknown): () => Encoded {
    if (typeof value === 'function') return () => this.encodeValue(value(key))
    const encoded = this.encodeValue(value)
    return () => encoded
  }

  private encodeKey(key: Key): string {
    const encoded = encodeKey(key)
    checkSize(typeof key === 'string' ? key : encoded, 'The key', this.source.host.settings, 'maxKeyBytes')
    return encoded
  }

  private encodeValue(value: unknown): Encoded {
    return encodeForStorage(this.source.host, value, `${this.name}: value`)
  }
}
