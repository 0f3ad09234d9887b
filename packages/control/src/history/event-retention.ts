import type { ClusterEvent } from '@ripstop/core'
import type { Prisma } from '../generated/client.js'
import { bytesOf, type Database } from './database.js'
import { SEVERITIES, STILL_OPEN } from './event-history.js'
import { deleteInSteps } from './rows.js'

type Where = Prisma.EventWhereInput

/** The steps of failovers and upgrades that went well. In a storm they are 95% of all events. */
const ROUTINE_TYPES: ClusterEvent['type'][] = ['role', 'hookStarted', 'hookEnded', 'cancellation', 'reconfiguration']
const ROUTINE: Where = { type: { in: ROUTINE_TYPES }, severity: SEVERITIES.info }

/** Spares a role or hook that was in force at `time`, which a timeline from then on opens with. */
function overBefore(time: number): Where {
  return { OR: [{ spanEnd: null }, { spanEnd: { lt: time } }] }
}

const OVER = overBefore(STILL_OPEN)

/**
 * Deletes the events from before `before`, and then enough others for the rest to fit in `maxBytes`. Routine ones go
 * first, so that a storm does not wipe out the story of the days before it. But the newest events always have half of
 * the room, so that the latest failover can be followed step by step.
 */
export async function pruneEvents(database: Database, before: number, maxBytes: number): Promise<void> {
  const table = database.event
  // The newest row stays, since ids continue from it after a restart.
  const newestId = (await table.findFirst({ orderBy: { id: 'desc' }, select: { id: true } }))?.id ?? 0
  await deleteInSteps<Where>(table, { ...overBefore(before), at: { lt: before }, id: { lt: newestId } })

  // Rows differ in size, so their average is only a guess at how many fit.
  for (let deleted = Infinity; deleted > 0;) {
    const bytes = await bytesOf(database, 'Event')
    if (bytes <= maxBytes) return
    const fitting = Math.floor((maxBytes / bytes) * (await table.count()))
    // What is still in force is not counted: in a big cluster it alone could take all the room.
    const excess = (await table.count({ where: OVER })) - fitting
    const oldRoutine: Where = { ...ROUTINE, id: { lt: newestId - Math.floor(fitting / 2) } }
    const routineCount = Math.min(excess, await table.count({ where: { ...OVER, ...oldRoutine } }))
    deleted = await deleteOldest(database, oldRoutine, routineCount)
    deleted += await deleteOldest(database, { id: { lt: newestId } }, excess - routineCount)
  }
}

async function deleteOldest({ event: table }: Database, where: Where, count: number): Promise<number> {
  if (count <= 0) return 0
  const last = await table.findFirst({
    where: { ...OVER, ...where },
    orderBy: { id: 'asc' },
    select: { id: true, at: true },
    skip: count - 1,
  })
  return last ? deleteInSteps<Where>(table, { AND: [where, overBefore(last.at), { id: { lte: last.id } }] }) : 0
}
