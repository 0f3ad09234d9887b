import { setImmediate } from 'node:timers/promises'
import type { Page } from '@ripstop/core'

/** The SQLite driver is synchronous, so long work goes in steps of this many rows, with requests served between. */
export const STEP_ROWS = 500

/** SQLite's text ends at a NUL, and holds no lone surrogate. */
export function storable(text: string): string {
  return text.toWellFormed().replaceAll('\0', '\ufffd')
}

export function mentions(search: string | undefined, ...texts: (string | null | undefined)[]): boolean {
  const wanted = search?.trim().toLowerCase()
  return !wanted || texts.some((text) => text?.toLowerCase().includes(wanted))
}

/**
 * A LIKE pattern that every text with `search` in it matches. LIKE takes `%` and `_` for wildcards and knows only
 * ASCII letters' case, so it narrows the rows down and `mentions` decides.
 */
export function likeHint(search: string | undefined): { contains: string } | undefined {
  const contains = search?.trim().replaceAll(/[^\w -]/gu, '%')
  return contains ? { contains: contains.slice(0, 200) } : undefined
}

/** `read` gives rows in the page's order, starting just past an id. */
export async function readPage<Row extends { id: number }>(
  { cursor, limit = 100 }: { cursor?: string; limit?: number },
  read: (pastId: number | undefined, take: number) => Promise<Row[]>,
  isWanted: (row: Row) => boolean = () => true,
): Promise<Page<Row>> {
  const items: Row[] = []
  let pastId = cursor === undefined ? undefined : Number(cursor)
  for (let take = Math.min(limit + 1, STEP_ROWS); ; take = STEP_ROWS) {
    const rows = await read(pastId, take)
    items.push(...rows.filter(isWanted))
    if (items.length > limit) return { items: items.slice(0, limit), nextCursor: String(items[limit - 1]?.id) }
    if (rows.length < take) return { items }
    pastId = rows.at(-1)?.id
    await setImmediate()
  }
}

interface Table<Where> {
  findMany(query: { where: Where; select: { id: true }; take: number }): Promise<{ id: number }[]>
  deleteMany(query: { where: { id: { in: number[] } } }): Promise<unknown>
}

/** Gives the number of rows that it deleted. */
export async function deleteInSteps<Where>(table: Table<Where>, where: Where): Promise<number> {
  for (let deleted = 0; ; await setImmediate()) {
    const rows = await table.findMany({ where, select: { id: true }, take: STEP_ROWS })
    if (rows.length === 0) return deleted
    await table.deleteMany({ where: { id: { in: rows.map(({ id }) => id) } } })
    deleted += rows.length
  }
}

/** Runs tasks one at a time, in order. A failure goes to its own caller alone. */
export function serially(): <Result>(task: () => Promise<Result>) => Promise<Result> {
  let last: Promise<unknown> = Promise.resolve()
  return (task) => {
    const result = last.then(task)
    last = result.catch(() => undefined)
    return result
  }
}
