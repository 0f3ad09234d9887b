import { setImmediate } from 'node:timers/promises'
import type { ClusterEvent, Page } from '@ripstop/core'
import type { EventQuery, TimelineQuery } from '../api/inputs.js'
import type { StoredEvent, Timeline } from '../api/records.js'
import type { Event as EventRow, Prisma } from '../generated/client.js'
import type { Database } from './database.js'
import { likeHint, mentions, readPage, serially, STEP_ROWS, storable } from './rows.js'

export const SEVERITIES = { info: 0, warning: 1, error: 2 }
export const STILL_OPEN = Number.MAX_SAFE_INTEGER
/** A row costs far more to insert than to read. */
const WRITE_STEP_ROWS = 100
/** Reached only while the database cannot be written. */
const MAX_UNWRITTEN = 100_000

/** Names the role or hook that an event starts or ends. */
function spanOf(event: ClusterEvent): string | undefined {
  const lane = `${event.partition}@${event.node}`
  if (event.type === 'role') return lane
  return event.type === 'hookStarted' || event.type === 'hookEnded' ? `${lane}#${event.span}` : undefined
}

interface Range {
  first: number
  last: number
  times?: Prisma.EventWhereInput
}

function idsPast(pastId: number | undefined, { first, last }: Range, isForward: boolean): Prisma.IntFilter {
  if (pastId === undefined) return { gte: first, lte: last }
  return isForward ? { gte: Math.max(first, pastId + 1), lte: last } : { gte: first, lte: Math.min(last, pastId - 1) }
}

function toEvent({ json }: { json: string }): StoredEvent {
  return JSON.parse(json) as StoredEvent
}

/**
 * Stores each role and started hook with the time that it ended. So a timeline finds what was in force at any moment
 * with one indexed query, and retention spares what is still in force.
 */
export class EventHistory {
  private readonly unwritten = new Map<number, EventRow>()
  private readonly unwrittenEnds = new Map<number, number[]>()
  private readonly openSpans = new Map<string, { id: number; node?: string }>()
  private readonly inTurn = serially()
  private lastId = 0

  private constructor(private readonly database: Database) {}

  static async open(database: Database): Promise<EventHistory> {
    const history = new EventHistory(database)
    history.lastId = (await database.event.findFirst({ orderBy: { id: 'desc' } }))?.id ?? 0
    for (const row of await database.event.findMany({ where: { spanEnd: STILL_OPEN }, select: { json: true } })) {
      const event = toEvent(row)
      history.openSpans.set(spanOf(event) as string, { id: event.id, node: event.node })
    }
    return history
  }

  add(arrived: ClusterEvent): StoredEvent {
    const event = { ...arrived, id: ++this.lastId }
    const { id, at, type, app, partition, node } = event
    const span = spanOf(event)
    if (span !== undefined) this.endSpan(span, at)
    if (type === 'nodeDown' || type === 'engineStarted') {
      for (const [name, open] of this.openSpans) {
        if (type === 'engineStarted' || open.node === node) this.endSpan(name, at)
      }
    }
    if (this.unwritten.size >= MAX_UNWRITTEN) return event

    const isStart = span !== undefined && (type === 'hookStarted' || (type === 'role' && event.role !== 'none'))
    if (isStart) this.openSpans.set(span, { id, node })
    this.unwritten.set(id, {
      id,
      at,
      type,
      severity: SEVERITIES[event.severity ?? 'info'],
      app: app ?? partition?.split('/')[0] ?? null,
      service: partition?.slice(0, partition.lastIndexOf('/')) ?? null,
      partition: partition ?? null,
      node: node ?? null,
      message: storable(event.message),
      spanEnd: isStart ? STILL_OPEN : null,
      json: JSON.stringify(event),
    })
    return event
  }

  private endSpan(name: string, at: number): void {
    const open = this.openSpans.get(name)
    if (!open) return
    this.openSpans.delete(name)
    const row = this.unwritten.get(open.id)
    if (row) row.spanEnd = at
    else if (this.unwrittenEnds.has(at)) this.unwrittenEnds.get(at)?.push(open.id)
    else this.unwrittenEnds.set(at, [open.id])
  }

  /** What cannot be written stays queued for the next flush. */
  flush(): Promise<void> {
    return this.inTurn(async () => {
      const queued = [...this.unwritten.values()]
      for (let start = 0; start < queued.length; start += WRITE_STEP_ROWS) {
        const rows = queued.slice(start, start + WRITE_STEP_ROWS)
        // Taken off first, so that a span that ends meanwhile is queued as an update.
        for (const row of rows) this.unwritten.delete(row.id)
        await this.database.event.createMany({ data: rows }).catch((error: unknown) => {
          for (const row of rows) this.unwritten.set(row.id, row)
          throw error
        })
        await setImmediate()
      }
      for (const [spanEnd, ids] of [...this.unwrittenEnds]) {
        while (ids.length > 0) {
          const step = ids.slice(0, STEP_ROWS)
          await this.database.event.updateMany({ where: { id: { in: step } }, data: { spanEnd } })
          ids.splice(0, step.length)
          await setImmediate()
        }
        this.unwrittenEnds.delete(spanEnd)
      }
    })
  }

  async query(query: EventQuery): Promise<Page<StoredEvent>> {
    const { app, service, partition, node, types, severity, search, withoutRoutineHooks } = query
    const where: Prisma.EventWhereInput = {
      app,
      service,
      partition,
      node,
      NOT: withoutRoutineHooks ? { type: { in: ['hookStarted', 'hookEnded'] }, severity: SEVERITIES.info } : undefined,
      type: types?.length ? { in: types } : undefined,
      severity: severity && { gte: SEVERITIES[severity] },
      message: likeHint(search),
    }
    return this.read(where, query, (row) => mentions(search, row.message))
  }

  async timeline(query: TimelineQuery): Promise<Timeline> {
    const { from, to, app, service, partition, partitions, node, limit = 5_000 } = query
    const ofApp = app ?? partition?.split('/')[0]
    // A service may be named with or without its app.
    const lanes = {
      app,
      partition: partition ?? (partitions && { in: partitions }),
      node,
      service: service?.includes('/') ? service : service && `${app}/${service}`,
    }
    const around: Prisma.EventWhereInput[] = [
      { type: { in: ['nodeDown', 'nodeUp'] }, node },
      { type: { in: ['engineStarted', 'fault', 'chaos'] } },
      { type: 'upgrade', app: ofApp },
    ]
    const isFiltered = Object.values(lanes).some((name) => name !== undefined)
    const page = await this.read(isFiltered ? { OR: [lanes, ...around] } : {}, { from, to, limit })
    const events = page.items.reverse()
    const oldest = page.nextCursor === undefined ? undefined : events[0]
    const start = oldest?.at ?? from
    const opening = await this.database.event.findMany({
      where: { ...lanes, spanEnd: { gte: start }, ...(oldest ? { id: { lt: oldest.id } } : { at: { lt: from } }) },
      select: { json: true },
    })
    return {
      opening: opening.map(toEvent).sort((a, b) => a.id - b.id),
      events,
      from: start,
      isTruncated: oldest !== undefined,
    }
  }

  private async read(
    where: Prisma.EventWhereInput,
    page: Pick<EventQuery, 'from' | 'to' | 'cursor' | 'limit' | 'order'>,
    isWanted?: (row: { message: string }) => boolean,
  ): Promise<Page<StoredEvent>> {
    // A full disk must not hide the stored history. The periodic flush reports the failure.
    await this.flush().catch(() => undefined)
    const range = await this.rangeOf(page)
    const isForward = page.order === 'oldestFirst'
    const { items, nextCursor } = await readPage<Pick<EventRow, 'id' | 'message' | 'json'>>(
      page,
      (pastId, take) =>
        this.database.event.findMany({
          where: { ...where, ...range.times, id: idsPast(pastId, range, isForward) },
          orderBy: { id: isForward ? 'asc' : 'desc' },
          select: { id: true, message: true, json: true },
          take,
        }),
      isWanted,
    )
    return { items: items.map(toEvent), nextCursor }
  }

  /** Bounds the ids of a time range too. Otherwise SQLite would sort the whole range by id for each step of a page. */
  private async rangeOf({ from, to }: Pick<EventQuery, 'from' | 'to'>): Promise<Range> {
    if (from === undefined && to === undefined) return { first: 0, last: this.lastId }
    const times = { at: { gte: from, lte: to } }
    const { _min, _max } = await this.database.event.aggregate({ where: times, _min: { id: true }, _max: { id: true } })
    return { first: _min.id ?? 0, last: _max.id ?? 0, times }
  }
}
