import type { Clock } from '@ripstop/core'
import type { StoredHealthReport } from './protocol.js'

const MAX_REPORTS = 100

/** The health reports of one replica or node. A report replaces the one with the same source and property. */
export class HealthBoard {
  private readonly reports = new Map<string, StoredHealthReport>()

  constructor(
    private readonly clock: Clock,
    private readonly onChange: () => void,
  ) {}

  list(): StoredHealthReport[] {
    return [...this.reports.values()]
  }

  set(report: Omit<StoredHealthReport, 'since' | 'expiresAt'>, ttlMs?: number): void {
    const now = this.clock.now()
    const key = `${report.app}/${report.source}/${report.property}`
    const old = this.reports.get(key)
    const expiresAt = ttlMs === undefined ? undefined : now + ttlMs
    const hasLapsed = old?.expiresAt !== undefined && old.expiresAt < now
    const isSameState = old?.state === report.state && !hasLapsed
    // Advice comes from hot paths. Repeating it matters only once its time is running out.
    if (isSameState && report.source === ADVICE && (old.expiresAt ?? 0) > now + (ttlMs ?? 0) / 2) return
    if (isSameState && old.description === report.description && old.expiresAt === expiresAt) return
    if (!old && this.reports.size >= MAX_REPORTS) this.evictOne()
    this.reports.set(key, { ...report, since: isSameState ? old.since : now, expiresAt })
    this.onChange()
  }

  clear(source: string, property?: string, app?: string): void {
    for (const [key, report] of this.reports) {
      if (report.source !== source || report.app !== app || (property !== undefined && report.property !== property))
        continue
      this.reports.delete(key)
      this.onChange()
    }
  }

  private evictOne(): void {
    const entries = [...this.reports]
    const [key] =
      entries.find(([, { state }]) => state === 'ok') ?? entries.find(([, { source }]) => source === 'app') ?? []
    if (key !== undefined) this.reports.delete(key)
  }
}

export const ADVICE = 'System.Advice'
