import { messageOf } from '@ripstop/core'
import type { ClusterQueries, ClusterStatus } from '@ripstop/core'
import type { StatusFrame } from './protocol.js'
import { StatusChanges } from './status-changes.js'

/** Lag and disk use drift without notice, so a watched status is also read this often. */
const IDLE_REFRESH_MS = 1_000
const LEAST_PAUSE_MS = 40
/** A read costs the engine about 0.02 ms a partition. These keep that to 0.5% of its time, and to 8% in an upheaval. */
const IDLE_REFRESH_MS_PER_PARTITION = 4
const UPHEAVAL_PAUSE_MS_PER_PARTITION = 0.25
/** One failover takes fewer reads in a row than this. */
const UPHEAVAL_FROM_READS = 6
const SILENCE_MS = 3_000

export interface StatusListener {
  /** `partial` is missing when partitions have come or gone. */
  onFrame(whole: StatusFrame, partial?: StatusFrame): void
  onEngine(state: { isAvailable: boolean; reason?: string }): void
}

/** Reads the status while someone watches, one read at a time, and the less often the more a read costs. */
export class StatusFeed {
  private sequence = 0
  private readonly changes = new StatusChanges()
  private readsInARow = 0
  private timer?: NodeJS.Timeout
  private isBusy = false
  private isStale = false
  private unavailableReason?: string

  constructor(
    private readonly api: Pick<ClusterQueries, 'status'>,
    private readonly isWatched: () => boolean,
    private readonly listener: StatusListener,
  ) {}

  refresh(): void {
    this.isStale = true
    if (!this.isBusy && this.isWatched()) void this.read()
  }

  private async read(): Promise<void> {
    clearTimeout(this.timer)
    this.isBusy = true
    this.isStale = false
    const silence = setTimeout(() => this.report('The engine is not answering'), SILENCE_MS).unref()
    try {
      this.publish(await this.api.status())
      this.report(undefined)
    } catch (error) {
      this.report(messageOf(error))
    }
    clearTimeout(silence)
    const isUpheaval = ++this.readsInARow >= UPHEAVAL_FROM_READS
    this.wait(LEAST_PAUSE_MS, isUpheaval ? UPHEAVAL_PAUSE_MS_PER_PARTITION : 0, () => {
      this.isBusy = false
      if (this.isStale) return this.refresh()
      this.readsInARow = 0
      this.wait(IDLE_REFRESH_MS, IDLE_REFRESH_MS_PER_PARTITION, () => this.refresh())
    })
  }

  private wait(leastMs: number, msPerPartition: number, then: () => void): void {
    this.timer = setTimeout(then, Math.max(leastMs, msPerPartition * this.changes.partitionCount)).unref()
  }

  /** An outage is repeated with each read, so that a newcomer hears of it too. */
  private report(reason: string | undefined): void {
    if (reason !== undefined || this.unavailableReason !== undefined) {
      this.listener.onEngine({ isAvailable: reason === undefined, reason })
    }
    this.unavailableReason = reason
  }

  private publish(status: ClusterStatus): void {
    const sequence = ++this.sequence
    const changed = this.changes.advanceTo(status)
    this.listener.onFrame({ sequence, status, isPartial: false }, changed && { sequence, isPartial: true, ...changed })
  }
}
