import { repeat, systemClock } from '@ripstop/core'
import type { ChaosRun, Timer } from '@ripstop/core'
import { AuditLog } from './audit-log.js'
import type { Database } from './database.js'
import { EventHistory } from './event-history.js'
import { pruneEvents } from './event-retention.js'
import { MetricsHistory } from './metrics-history.js'
import { RecentLogs } from './recent-logs.js'

const DAY_MS = 86_400_000
const AUDIT_DAYS = 365
const EVENT_FLUSH_MS = 500
const METRICS_FLUSH_MS = 5_000
const PRUNE_MS = 30_000

export interface HistoryOptions {
  retentionDays: number
  /** For events and metrics together. The audit log is not counted, and never makes way for them. */
  maxBytes: number
  chaosRuns(): Promise<ChaosRun[]>
  onError(this: void, error: unknown): void
}

/** All that the control plane remembers of the cluster, with the upkeep that writes and prunes it. */
export class History {
  readonly metrics: MetricsHistory
  readonly audit: AuditLog
  readonly logs = new RecentLogs()
  private readonly timers: Timer[]
  private pruning?: Promise<void>

  private constructor(
    private readonly database: Database,
    readonly events: EventHistory,
    private readonly options: HistoryOptions,
  ) {
    const { onError } = options
    this.metrics = new MetricsHistory(database)
    this.audit = new AuditLog(database, onError)
    this.timers = [
      repeat(systemClock, EVENT_FLUSH_MS, () => void events.flush().catch(onError)),
      repeat(systemClock, EVENT_FLUSH_MS, () => void this.audit.flush().catch(onError)),
      repeat(systemClock, METRICS_FLUSH_MS, () => void this.metrics.flush().catch(onError)),
      repeat(systemClock, PRUNE_MS, () => {
        this.pruning ??= this.prune(Date.now())
          .catch(onError)
          .finally(() => (this.pruning = undefined))
      }),
    ]
  }

  static async open(database: Database, options: HistoryOptions): Promise<History> {
    return new History(database, await EventHistory.open(database), options)
  }

  async prune(now: number): Promise<void> {
    const { retentionDays, maxBytes } = this.options
    const before = now - retentionDays * DAY_MS
    const maxMetricsBytes = maxBytes / 2
    await pruneEvents(this.database, before, maxBytes - Math.min(await this.metrics.bytes(), maxMetricsBytes))
    await this.audit.prune(now - Math.max(retentionDays, AUDIT_DAYS) * DAY_MS)
    // Last, since it fails while the engine is down.
    await this.metrics.prune(now, before, await this.options.chaosRuns(), maxMetricsBytes)
  }

  async close(): Promise<void> {
    for (const timer of this.timers) timer.cancel()
    await Promise.all([this.pruning, this.events.flush(), this.audit.flush(), this.metrics.flush()]).catch(
      this.options.onError,
    )
  }
}
