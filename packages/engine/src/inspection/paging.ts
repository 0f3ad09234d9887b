import type { Page, PageInput } from '@ripstop/core'
import { pageSize } from '../routing/page-across.js'
import { intersect, justAfter, type KeyRange } from '../state/key-ranges.js'
import type { Rows } from '../state/rows.js'

/** A page of large values ends early, so that reading it never stalls calls for long. */
const PAGE_BYTES = 2 ** 20

/** A row's key as text that is safe in a URL and on a command line. */
export function toRowId(key: string): string {
  return Buffer.from(key).toString('base64url')
}

export function fromRowId(id: string): string {
  return Buffer.from(id, 'base64url').toString()
}

/** `ranges` are in order and do not overlap. The cursor names the last row of the page. */
export function pageRows<Item>(
  rows: Rows,
  ranges: KeyRange[],
  page: PageInput,
  toItem: (key: string, value: string) => Item,
): Page<Item> {
  const limit = pageSize(page)
  const rest = page.cursor === undefined ? {} : { from: justAfter(fromRowId(page.cursor)) }
  const items: Item[] = []
  let bytes = 0
  let lastKey = ''
  for (const range of ranges) {
    for (const [key, value] of rows.scan(intersect(range, rest))) {
      if (items.length === limit || bytes >= PAGE_BYTES) return { items, nextCursor: toRowId(lastKey) }
      items.push(toItem(key, value))
      bytes += value.length
      lastKey = key
    }
  }
  return { items }
}
