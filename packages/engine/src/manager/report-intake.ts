import { isDeepStrictEqual } from 'node:util'
import type { Heartbeat, ReplicaReport, StoredHealthReport } from '../membership/protocol.js'
import { includes, replicasOf, type PartitionRecord } from '../membership/records.js'
import type { ManagerContext } from './context.js'
import { currentReports } from './health.js'
import type { Presence } from './roster.js'
import { placeOf, storedReportsOf } from './watches.js'

/** Keeps the view in step with what nodes report, and with the replicas that the records name. */
export class ReportIntake {
  /** When the next health report lapses, which changes the status though nobody reports anything. The first tick finds it. */
  private nextExpiry = 0

  constructor(
    private readonly context: ManagerContext,
    private readonly touch: (partition: string) => void,
  ) {}

  take(node: string, { replicas, health, samples }: Heartbeat, presence: Presence): void {
    const { context } = this
    this.tick()
    for (const report of replicas) this.takeReplica(node, report)
    if (!isDeepStrictEqual(health, presence.health)) {
      this.announceHealth(presence.health, health, { node })
      presence.health = health
      context.markStatusChanged()
    }
    if (!samples) return
    // These drift all the time, so they are no news: whoever watches reads the status again now and then.
    presence.diskBytes = samples.diskBytes
    for (const [id, sequence, lag] of samples.progress) {
      if (context.view.reports.has(id) || context.view.progress.has(id))
        context.view.progress.set(id, { sequence, lag })
    }
  }

  forgetNode(name: string): void {
    const { reports } = this.context.view
    for (const [id, { node }] of reports) if (node === name) reports.delete(id)
  }

  forgetDropped(old: PartitionRecord, next: PartitionRecord | undefined): void {
    const { reports, progress } = this.context.view
    const kept = next ? replicasOf(next) : []
    for (const { id } of replicasOf(old)) {
      if (includes(kept, id)) continue
      reports.delete(id)
      progress.delete(id)
    }
  }

  tick(): void {
    const { clock, view, roster, map } = this.context
    const now = clock.now()
    if (now < this.nextExpiry) return
    const beforeLapse = this.nextExpiry - 1
    this.nextExpiry = Infinity
    for (const { health, node, partition } of view.reports.values())
      this.announceHealth(health, health, { app: map.partitions.get(partition)?.app, partition, node }, beforeLapse)
    for (const node of map.nodes.keys()) {
      const { health } = roster.of(node)
      this.announceHealth(health, health, { node }, beforeLapse)
    }
    for (const watch of map.watches.values()) {
      const reports = storedReportsOf(map, watch)
      this.announceHealth(reports, reports, { ...placeOf(watch), entity: watch.id }, beforeLapse)
    }
    this.context.markStatusChanged()
  }

  private takeReplica(node: string, report: ReplicaReport): void {
    const { map, view } = this.context
    const record = map.partitions.get(report.partition)
    if (!record || !includes(replicasOf(record), report.id)) return
    const place = { app: record.app, partition: record.id, node }
    this.announceHealth(view.reports.get(report.id)?.health ?? [], report.health, place)
    view.reports.set(report.id, { ...report, node })
    this.touch(record.id)
    this.context.markStatusChanged()
  }

  announceHealth(
    before: StoredHealthReport[],
    after: StoredHealthReport[],
    place: { app?: string; partition?: string; node?: string; entity?: string },
    beforeAt = this.context.clock.now(),
  ): void {
    if (before.length + after.length === 0) return
    const now = this.context.clock.now()
    const entity = place.entity ?? [place.partition, place.node].filter(Boolean).join('@')
    const keyOf = ({ app, source, property }: StoredHealthReport): string => `${app}/${source}/${property}`
    const earlier = new Map(asOf(before, beforeAt).map((report) => [keyOf(report), report]))
    const announce = ({ app = place.app, property, state, description }: StoredHealthReport, ok = 'ok again'): void => {
      const message = `${entity}, ${property}: ${state === 'ok' ? ok : description || state}`
      this.context.emit({
        type: 'health',
        entity,
        property,
        state,
        severity: state === 'ok' ? 'info' : state,
        ...place,
        app,
        message,
      })
    }
    for (const report of asOf(after, now)) {
      if (report.state !== (earlier.get(keyOf(report))?.state ?? 'ok')) announce(report)
      earlier.delete(keyOf(report))
    }
    // Its cause may be over, or may have moved on with the primary.
    for (const gone of earlier.values())
      if (gone.state !== 'ok') announce({ ...gone, state: 'ok' }, 'no longer reported')
    for (const { expiresAt = Infinity } of after)
      if (expiresAt > now) this.nextExpiry = Math.min(this.nextExpiry, expiresAt)
  }
}

function asOf(reports: StoredHealthReport[], at: number): StoredHealthReport[] {
  return reports.flatMap((report) => currentReports([report], at).map((current) => ({ ...current, app: report.app })))
}
