import type { SpreadPage } from '@ripstop/core'
import { Option } from 'commander'
import { note } from '../../terminal/output.js'
import { wholeNumberIn } from '../parsers.js'

export const MAX_PAGE = 10_000
const DEFAULT_PAGE = 50

export function limitOption(description: string, least = 1): Option {
  return new Option('-n, --limit <count>', description).argParser(wholeNumberIn(least, MAX_PAGE)).default(DEFAULT_PAGE)
}

export function noteNextPage(cursor: string | undefined): void {
  if (cursor !== undefined) note(`There are more: add --cursor=${cursor}`)
}

export async function readAll<Item>(read: (cursor: string | undefined) => Promise<SpreadPage<Item>>): Promise<Item[]> {
  const items: Item[] = []
  let cursor: string | undefined
  do {
    const page = await read(cursor)
    noteLeftOut(page.leftOut)
    items.push(...page.items)
    cursor = page.nextCursor
  } while (cursor !== undefined)
  return items
}

export function noteLeftOut(partitions: string[] | undefined): void {
  if (partitions) note(`Left out, for lack of a quorum: ${partitions.join(', ')}. See "ripstop status".`)
}
