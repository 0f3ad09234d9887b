import { BTree } from '../btree.js'
import { compareText, justAfter, type KeyRange } from './key-ranges.js'
import { Page, type Row } from './page.js'

/** A page is split past either of these, unless it has only one row. */
const PAGE_BYTES = 16 * 2 ** 10
const PAGE_ROWS = 128
const SPARSE_ROWS = 8
/** Spares the tree an array for each search. */
const FOUND = [] as unknown as [string, Page]

/** Encoded keys and values, in key order. A clone costs nothing: it shares each page until one of them writes there. */
export class Rows {
  size = 0
  /** Of the keys and values. */
  bytes = 0
  private identity = {}

  /** The first page stays even when it is empty, so that every key has a page. */
  constructor(private readonly pages = new BTree<string, Page>([['', Page.empty('', {})]], compareText)) {}

  clone(): Rows {
    this.identity = {}
    const clone = new Rows(this.pages.clone())
    clone.size = this.size
    clone.bytes = this.bytes
    return clone
  }

  get(key: string): string | undefined {
    const page = this.pageOf(key)
    const found = page.search(key)
    return found < 0 ? undefined : page.valueAt(found)
  }

  set(key: string, value: string): void {
    let page = this.pageOf(key)
    let found = page.search(key)
    if (~found === page.count && isTooMuch(page.count + 1, page.bytes + key.length + value.length)) {
      // Rows that come in key order leave full pages behind them, and not halves.
      page = this.add(Page.empty(justAfter(page.keyAt(page.count - 1)), this.identity, page))
      found = ~0
    } else page = this.own(page)
    this.bytes -= page.bytes
    page.put(found, key, value)
    this.bytes += page.bytes
    if (found < 0) this.size++
    this.splitIfNeeded(page)
  }

  delete(key: string): void {
    const page = this.pageOf(key)
    const found = page.search(key)
    if (found < 0) return
    this.remove(page, found, found + 1)
    if (page.count <= SPARSE_ROWS + 1) this.mergeIfSparse(this.pageOf(key))
  }

  /** From `from` up to, but not including, `to`. */
  deleteRange(from: string, to: string): void {
    for (let page: Page | undefined = this.pageOf(from); page && page.from < to;) {
      const first = page.firstFrom(from)
      const end = page.firstFrom(to)
      const isLast: boolean = end < page.count
      if (first < end) this.remove(page, first, end)
      page = isLast ? undefined : this.pageAfter(page)
    }
  }

  /** The first row whose key is `from` or above. */
  first(from = ''): Row | undefined {
    for (let page: Page | undefined = this.pageOf(from); page; page = this.pageAfter(page)) {
      const index = page.firstFrom(from)
      if (index < page.count) return page.rowAt(index)
    }
    return undefined
  }

  /** The rows must not change meanwhile; scan a clone if they can. */
  *scan({ from = '', to }: KeyRange = {}, isReverse = false): Generator<Row, void> {
    let page: Page | undefined = this.pageOf(isReverse ? (to ?? this.pages.maxKey()!) : from)
    while (page) {
      const first: number = from <= page.from ? 0 : page.firstFrom(from)
      const end: number = to === undefined ? page.count : page.firstFrom(to)
      if (isReverse) {
        for (let index = end - 1; index >= first; index--) yield page.rowAt(index)
        page = first > 0 ? undefined : this.pages.nextLowerPair(page.from)?.[1]
      } else {
        for (let index = first; index < end; index++) yield page.rowAt(index)
        page = end < page.count ? undefined : this.pageAfter(page)
      }
    }
  }

  /** For a snapshot. The rows must not change meanwhile. */
  *filledPages(): Generator<Page, void> {
    for (const page of this.pages.values()) if (page.count > 0) yield page
  }

  /** Takes in what `Page.pack` gave. */
  load(packed: Uint8Array): void {
    const last = this.pageOf(this.pages.maxKey()!)
    const from = last.count === 0 ? last.from : justAfter(last.keyAt(last.count - 1))
    const page = Page.unpack(from, this.identity, packed)
    if (page.keyAt(0) < from) {
      for (let index = 0; index < page.count; index++) this.set(...page.rowAt(index))
      return
    }
    this.add(page)
    this.size += page.count
    this.bytes += page.bytes
  }

  private pageOf(key: string): Page {
    return this.pages.getPairOrNextLower(key, FOUND)![1]
  }

  private pageAfter({ from }: Page): Page | undefined {
    return this.pages.nextHigherPair(from, FOUND)?.[1]
  }

  private own(page: Page): Page {
    return page.owner === this.identity ? page : this.add(page.copyFor(this.identity))
  }

  private add(page: Page): Page {
    this.pages.set(page.from, page)
    return page
  }

  private remove(page: Page, from: number, to: number): void {
    this.size -= to - from
    this.bytes -= page.bytes
    if (to - from === page.count && page.from !== '') return void this.pages.delete(page.from)
    const owned = this.own(page)
    owned.remove(from, to)
    this.bytes += owned.bytes
  }

  /** A page costs far more than a few rows, so one that deletes have left nearly empty joins a neighbour. */
  private mergeIfSparse(page: Page): void {
    if (page.count > SPARSE_ROWS || this.merge(this.pages.nextLowerPair(page.from, FOUND)?.[1], page)) return
    this.merge(page, this.pageAfter(page))
  }

  private merge(earlier: Page | undefined, later: Page | undefined): boolean {
    if (!earlier || !later || isTooMuch(2 * (earlier.count + later.count), 2 * (earlier.bytes + later.bytes)))
      return false
    const rows = Array.from({ length: later.count }, (_, index) => later.rowAt(index))
    this.remove(later, 0, rows.length)
    for (const row of rows) this.set(...row)
    return true
  }

  private splitIfNeeded(page: Page): void {
    while (isTooMuch(page.count, page.bytes)) this.splitIfNeeded(this.add(page.split()))
  }
}

function isTooMuch(count: number, bytes: number): boolean {
  return count > PAGE_ROWS || (count > 1 && bytes > PAGE_BYTES)
}
