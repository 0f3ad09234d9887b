import { setImmediate } from 'node:timers/promises'
import { mergeFrames } from '@ripstop/core'
import type { ChaosRun, MetricsFrame } from '@ripstop/core'
import type { MetricsQuery } from '../api/inputs.js'
import type { Prisma } from '../generated/client.js'
import { bytesOf, type Database } from './database.js'
import { deleteInSteps, serially, STEP_ROWS } from './rows.js'

type Where = Prisma.MetricsFrameWhereInput

const MINUTE_MS = 60_000
const HOUR_MS = 60 * MINUTE_MS

/** Frames older than `ageMs` are merged to one for each `stepMs`. */
const COARSENING = [
  { ageMs: 15 * MINUTE_MS, stepMs: 10_000 },
  { ageMs: HOUR_MS, stepMs: MINUTE_MS },
  { ageMs: 12 * HOUR_MS, stepMs: 10 * MINUTE_MS },
  { ageMs: 7 * 24 * HOUR_MS, stepMs: HOUR_MS },
]
/** While room is short, frames are merged this many times sooner. */
const HASTES = [1, 2, 4, 8, 16, 32, 64]
/** A Chaos run is plotted with a little of the calm before and after it. */
const CHAOS_MARGIN_MS = MINUTE_MS
/** Reached only while the database cannot be written. */
const MAX_UNWRITTEN = 3_600

export class MetricsHistory {
  private readonly unwritten: MetricsFrame[] = []
  private readonly inTurn = serially()

  constructor(private readonly database: Database) {}

  add(frame: MetricsFrame): void {
    if (this.unwritten.length < MAX_UNWRITTEN) this.unwritten.push(frame)
  }

  flush(): Promise<void> {
    return this.inTurn(async () => {
      if (this.unwritten.length === 0) return
      const data = this.unwritten.map((frame) => ({ at: frame.at, stepMs: 0, json: JSON.stringify(frame) }))
      await this.database.metricsFrame.createMany({ data })
      this.unwritten.splice(0, data.length)
    })
  }

  query({ from, to = Date.now(), points = 300, app }: MetricsQuery): Promise<MetricsFrame[]> {
    // Whole seconds from the epoch, so that the points stay put while a live range slides.
    const stepMs = Math.max(1, Math.round((to - from) / points / 1_000)) * 1_000
    const steps = new Map<number, MetricsFrame>()
    const add = (frame: MetricsFrame): void => {
      const step = stepMs === 1_000 ? frame.at : Math.floor(frame.at / stepMs)
      steps.set(step, mergeFrames(steps.get(step), app === undefined ? frame : onlyOf(app, frame)))
    }
    return this.inTurn(async () => {
      for await (const { frame } of this.read({ at: { gte: from, lte: to } })) add(frame)
      for (const frame of this.unwritten) if (frame.at >= from && frame.at <= to) add(frame)
      return [...steps.values()].sort((a, b) => a.at - b.at)
    })
  }

  /**
   * Deletes the frames from before `before`, and merges old ones. Those of Chaos runs stay whole for as long as their run
   * is listed. To fit in `maxBytes` it gives up detail first, theirs too, and only then the oldest frames.
   */
  async prune(now: number, before: number, chaosRuns: ChaosRun[], maxBytes: number): Promise<void> {
    const table = this.database.metricsFrame
    const outsideChaos = chaosRuns.map(({ startedAt, endedAt = now }): Where => ({
      OR: [{ at: { lt: startedAt - CHAOS_MARGIN_MS } }, { at: { gt: endedAt + CHAOS_MARGIN_MS } }],
    }))
    await deleteInSteps<Where>(table, { AND: outsideChaos, at: { lt: before } })
    await this.coarsen(now, 1, outsideChaos)
    for (const haste of HASTES) {
      if ((await this.bytes()) <= maxBytes) return
      await this.coarsen(now, haste)
    }
    const excess = Math.ceil((1 - maxBytes / (await this.bytes())) * (await table.count()))
    if (excess <= 0) return
    const last = await table.findFirst({ orderBy: { at: 'asc' }, select: { at: true }, skip: excess - 1 })
    if (last) await deleteInSteps<Where>(table, { at: { lte: last.at } })
  }

  bytes(): Promise<number> {
    return bytesOf(this.database, 'MetricsFrame')
  }

  private async coarsen(now: number, haste: number, only: Where[] = []): Promise<void> {
    // The longest step first, so that a frame is merged once.
    for (const { ageMs, stepMs } of COARSENING.toReversed()) {
      const end = Math.floor((now - ageMs / haste) / stepMs) * stepMs
      let group: { step: number; ids: number[]; frame?: MetricsFrame } = { step: NaN, ids: [] }
      for await (const { id, frame } of this.read({ AND: only, stepMs: { lt: stepMs }, at: { lt: end } })) {
        const step = Math.floor(frame.at / stepMs)
        if (step !== group.step) {
          await this.replace(group, stepMs)
          group = { step, ids: [] }
        }
        group.ids.push(id)
        group.frame = mergeFrames(group.frame, frame)
      }
      await this.replace(group, stepMs)
    }
  }

  private async replace({ ids, frame }: { ids: number[]; frame?: MetricsFrame }, stepMs: number): Promise<void> {
    if (!frame) return
    const table = this.database.metricsFrame
    await this.inTurn(() =>
      this.database.$transaction([
        table.deleteMany({ where: { id: { in: ids } } }),
        table.create({ data: { at: frame.at, stepMs, json: JSON.stringify(frame) } }),
      ]),
    )
    await setImmediate()
  }

  private async *read(where: Where): AsyncGenerator<{ id: number; frame: MetricsFrame }> {
    for (let after = -1; ; await setImmediate()) {
      const rows = await this.database.metricsFrame.findMany({
        where: { AND: [where, { at: { gt: after } }] },
        orderBy: { at: 'asc' },
        take: STEP_ROWS,
      })
      for (const { id, at, json } of rows) {
        after = at
        yield { id, frame: JSON.parse(json) as MetricsFrame }
      }
      if (rows.length < STEP_ROWS) return
    }
  }
}

function onlyOf(app: string, frame: MetricsFrame): MetricsFrame {
  const isOfApp = (sample: { app: string }): boolean => sample.app === app
  return { ...frame, services: frame.services.filter(isOfApp), policies: frame.policies.filter(isOfApp) }
}
