import { setImmediate } from 'node:timers/promises'
import { mergeFrames } from '@ripstop/core'
import type { ChaosRun, MetricsFrame } from '@ripstop/core'
import type { MetricsQuery } from '../api/inputs.js'
import type { Prisma } from '../generated/client.js'
import type { Database } from './database.js'
import { deleteInSteps, serially, STEP_ROWS } from './rows.js'

const MINUTE_MS = 60_000
const HOUR_MS = 60 * MINUTE_MS

/** Frames older than `ageMs` are merged to one for each `stepMs`. */
const COARSENING = [
  { ageMs: HOUR_MS, stepMs: 30_000 },
  { ageMs: 24 * HOUR_MS, stepMs: 10 * MINUTE_MS },
]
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

  /** Merges old frames and deletes the oldest. Those of Chaos runs stay whole for as long as their run is listed. */
  async prune(now: number, before: number, chaosRuns: ChaosRun[]): Promise<void> {
    const outsideChaos = chaosRuns.map(({ startedAt, endedAt = now }) => ({
      OR: [{ at: { lt: startedAt - CHAOS_MARGIN_MS } }, { at: { gt: endedAt + CHAOS_MARGIN_MS } }],
    }))
    await deleteInSteps<Prisma.MetricsFrameWhereInput>(this.database.metricsFrame, {
      AND: outsideChaos,
      at: { lt: before },
    })
    for (const { ageMs, stepMs } of COARSENING) {
      const end = Math.floor((now - ageMs) / stepMs) * stepMs
      let group: { step: number; ids: number[]; frame?: MetricsFrame } = { step: NaN, ids: [] }
      for await (const { id, frame } of this.read({ AND: outsideChaos, stepMs: { lt: stepMs }, at: { lt: end } })) {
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

  private async *read(where: Prisma.MetricsFrameWhereInput): AsyncGenerator<{ id: number; frame: MetricsFrame }> {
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
