import {
  sumShares,
  telemetryBatch,
  type Clock,
  type EventInput,
  type LogLine,
  type TelemetryBatch,
} from '@ripstop/core'
import { MANAGER, type Heartbeat, type Samples } from '../membership/protocol.js'
import type { Presence } from './roster.js'

const BATCH_MS = 50
const FRAME_MS = 1_000
/** How long a frame waits for the shares of the other nodes. */
const GATHER_MS = 300
const MAX_LOGS_PER_BATCH = 1_000
const MAX_BACKLOG = 10_000

/** Hands batches to subscribers, and keeps them for the first one. */
export class TelemetryFeed {
  private readonly listeners = new Set<(batch: TelemetryBatch) => void>()
  private backlog?: TelemetryBatch[] = []

  subscribe(listener: (batch: TelemetryBatch) => void): () => void {
    const backlog = this.backlog ?? []
    this.backlog = undefined
    this.listeners.add(listener)
    for (const batch of backlog) listener(batch)
    return () => void this.listeners.delete(listener)
  }

  publish(batch: TelemetryBatch): void {
    if (this.backlog && this.backlog.push(batch) > MAX_BACKLOG) this.backlog.shift()
    for (const listener of this.listeners) listener(batch)
  }
}

/** Gathers what every part has to tell into a few batches a second. */
export class TelemetryHub {
  private batch?: TelemetryBatch
  private lastEvent = 0
  private shares: Samples[] = []
  private lastFrameAt = 0

  constructor(
    private readonly clock: Clock,
    private readonly term: number,
    private readonly feed: TelemetryFeed,
  ) {}

  emit(event: EventInput): void {
    const numbering = { source: MANAGER, incarnation: this.term, sequence: ++this.lastEvent, at: this.clock.now() }
    this.open().events.push({ ...event, ...numbering })
  }

  log(line: LogLine): void {
    const batch = this.open()
    if (batch.logs.length < MAX_LOGS_PER_BATCH) batch.logs.push(line)
    else batch.droppedLogs++
  }

  markStatusChanged(): void {
    this.open().isStatusChanged = true
  }

  take({ events, logs, droppedLogs, spans, samples }: Heartbeat, presence: Presence): void {
    for (const event of events) {
      if (event.sequence <= presence.lastEvent) continue
      presence.lastEvent = event.sequence
      this.open().events.push(event)
    }
    for (const line of logs) this.log(line)
    if (droppedLogs > 0) this.open().droppedLogs += droppedLogs
    if (spans.length > 0) this.open().spans.push(...spans)
    if (samples && this.shares.push(samples) === 1) this.clock.setTimer(GATHER_MS, () => this.closeFrame())
  }

  flush(): void {
    const { batch } = this
    this.batch = undefined
    if (batch) this.feed.publish(batch)
  }

  private closeFrame(): void {
    const at = Math.max(...this.shares.map((share) => share.at))
    // Shares that come late count towards the next frame.
    if (at === this.lastFrameAt) return void this.clock.setTimer(FRAME_MS - GATHER_MS, () => this.closeFrame())
    // After a stall, one frame holds the counts of several seconds.
    const durationMs = at > this.lastFrameAt && at - this.lastFrameAt < 60 * FRAME_MS ? at - this.lastFrameAt : FRAME_MS
    this.lastFrameAt = at
    this.open().frames.push({ at, durationMs, ...sumShares(this.shares.splice(0)) })
  }

  private open(): TelemetryBatch {
    if (this.batch) return this.batch
    this.clock.setTimer(BATCH_MS, () => this.flush())
    return (this.batch = telemetryBatch())
  }
}
