import { RipstopError, type Page, type PageInput } from '@ripstop/core'

const DEFAULT_PAGE_SIZE = 100
export const MAX_PAGE_SIZE = 10_000

export function pageSize({ limit = DEFAULT_PAGE_SIZE }: PageInput): number {
  if (Number.isInteger(limit) && limit >= 1 && limit <= MAX_PAGE_SIZE) return limit
  throw new RipstopError('invalidArgument', `limit is a whole number from 1 to ${MAX_PAGE_SIZE}, not ${limit}`)
}

/** How to read a listing that is spread over partitions. */
export interface Listing<Item> {
  read(partition: string, page: PageInput): Promise<Page<Item>>
  /** The first pages of many partitions at once, with at most `maxItems` from each node. Any may be missing. */
  survey(partitions: string[], maxItems: number): Promise<Map<string, Page<Item>>>
}

/** Pages through several partitions in turn. The cursor is a partition's index and that partition's own cursor. */
export async function pageAcross<Item>(
  partitions: string[],
  page: PageInput,
  listing: Listing<Item>,
): Promise<Page<Item>> {
  const limit = pageSize(page)
  const match = /^(\d+)\.([\w-]*)$/.exec(page.cursor ?? '0.')
  if (!match) throw new RipstopError('invalidArgument', 'That cursor did not come from this listing')
  let cursor = match[2] || undefined
  let items: Item[] = []
  let surveyed: Map<string, Page<Item>> | undefined
  for (let index = Number(match[1]); index < partitions.length; index++, cursor = undefined) {
    const room = limit - items.length
    if (room === 0) return { items, nextCursor: `${index}.` }
    const partition = partitions[index] as string
    // Partitions with few items or none would take a round trip each. What a survey reads in vain is kept small.
    if (cursor === undefined)
      surveyed ??= await listing.survey(partitions.slice(index), Math.min(room, DEFAULT_PAGE_SIZE))
    let part = surveyed?.get(partition)
    if (!part || part.nextCursor !== undefined || part.items.length > room)
      part = await listing.read(partition, { cursor, limit: room })
    items = items.concat(part.items)
    if (part.nextCursor !== undefined) return { items, nextCursor: `${index}.${part.nextCursor}` }
  }
  return { items }
}
