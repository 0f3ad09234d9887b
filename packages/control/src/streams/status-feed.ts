import { messageOf } from '@ripstop/core'
import type { ClusterQueries, ClusterStatus } from '@ripstop/core'
import type { StatusFrame } from './protocol.js'

/** Lag and disk use drift without notice, so a watched status is also read this often. */
const IDLE_REFRESH_MS = 1_000
const LEAST_PAUSE_MS = 40
const SILENCE_MS = 3_000

export interface StatusListener {
  /** `partial` is missing when partitions have come or gone. */
  onFrame(whole: StatusFrame, partial?: StatusFrame): void
  onEngine(state: { isAvailable: boolean; reason?: string }): void
}

/** Reads the status while someone watches, one read at a time, and works out which partitions changed. */
export class StatusFeed {
  private sequence = 0
  private partitions = new Map<string, string>()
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
    this.timer = setTimeout(() => {
      this.isBusy = false
      if (this.isStale) this.refresh()
      else this.timer = setTimeout(() => this.refresh(), IDLE_REFRESH_MS).unref()
    }, LEAST_PAUSE_MS).unref()
  }

  /** An outage is repeated with each read, so that a newcomer hears of it too. */
  private report(reason: string | undefined): void {
    if (reason !== undefined || this.unavailableReason !== undefined) {
      this.listener.onEngine({ isAvailable: reason === undefined, reason })
    }
    this.unavailableReason = reason
  }

  private publish(status: ClusterStatus): void {
    const previous = this.partitions
    const current = new Map<string, string>()
    const apps = status.apps.map((app) => ({
      ...app,
      services: app.services.map((service) => ({
        ...service,
        partitions: service.partitions.filter((partition) => {
          const json = JSON.stringify(partition)
          current.set(partition.id, json)
          return json !== previous.get(partition.id)
        }),
      })),
    }))
    this.partitions = current
    const isSameSet = current.size === previous.size && [...current.keys()].every((id) => previous.has(id))
    const sequence = ++this.sequence
    this.listener.onFrame(
      { sequence, status, isPartial: false },
      isSameSet ? { sequence, status: { ...status, apps }, isPartial: true } : undefined,
    )
  }
}
