import { endOfPrefix } from '@ripstop/core'
import sortedBtree from 'sorted-btree'

// Node's loader gives the whole CommonJS export, where test runners unwrap its default.
export const BTree = sortedBtree.default ?? (sortedBtree as unknown as typeof sortedBtree.default)
export type BTree<K, V> = InstanceType<typeof BTree<K, V>>

/** Encoded keys and values. A clone costs nothing, which is what makes snapshots cheap. */
export type Rows = BTree<string, string>

export function compareText(a: string, b: string): number {
  return a < b ? -1 : a === b ? 0 : 1
}

export function createRows(): Rows {
  return new BTree<string, string>(undefined, compareText)
}

/** `from` is inclusive and `to` exclusive. */
export interface KeyRange {
  from?: string
  to?: string
}

export function prefixRange(prefix: string): KeyRange {
  return { from: prefix, to: endOfPrefix(prefix) }
}

export function intersect(a: KeyRange, b: KeyRange): KeyRange {
  const from = a.from === undefined || (b.from !== undefined && b.from > a.from) ? b.from : a.from
  const to = a.to === undefined || (b.to !== undefined && b.to < a.to) ? b.to : a.to
  return { from, to }
}

/** The least key above `key`. */
export function justAfter(key: string): string {
  return `${key}\0`
}

/** The rows must not change meanwhile; scan a clone if they can. */
export function* scan(rows: Rows, { from, to }: KeyRange = {}, isReverse = false): Generator<[string, string]> {
  for (const row of isReverse ? rows.entriesReversed(to, undefined, true) : rows.entries(from)) {
    if (isReverse ? from !== undefined && row[0] < from : to !== undefined && row[0] >= to) return
    yield row
  }
}
