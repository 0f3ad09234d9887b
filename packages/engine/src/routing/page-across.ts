import { RipstopError, type Page, type PageInput } from '@ripstop/core'

const DEFAULT_PAGE_SIZE = 100
export const MAX_PAGE_SIZE = 10_000

export function pageSize({ limit = DEFAULT_PAGE_SIZE }: PageInput): number {
  if (Number.isInteger(limit) && limit >= 1 && limit <= MAX_PAGE_SIZE) return limit
  throw new RipstopError('invalidArgument', `limit is a whole number from 1 to ${MAX_PAGE_SIZE}, not ${limit}`)
}

/** Pages through several partitions in turn. The cursor is a partition's index and that partition's own cursor. */
export async function pageAcross<Item>(
  partitions: string[],
  page: PageInput,
  read: (partition: string, page: PageInput) => Promise<Page<Item>>,
): Promise<Page<Item>> {
  const limit = pageSize(page)
  const match = /^(\d+)\.([\w-]*)$/.exec(page.cursor ?? '0.')
  if (!match) throw new RipstopError('invalidArgument', 'That cursor did not come from this listing')
  let cursor = match[2] || undefined
  let items: Item[] = []
  for (let index = Number(match[1]); index < partitions.length; index++, cursor = undefined) {
    if (items.length === limit) return { items, nextCursor: `${index}.` }
    const part = await read(partitions[index] as string, { cursor, limit: limit - items.length })
    items = items.concat(part.items)
    if (part.nextCursor !== undefined) return { items, nextCursor: `${index}.${part.nextCursor}` }
  }
  return { items }
}
