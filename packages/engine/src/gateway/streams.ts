import { repeat, type Clock, type Timer } from '@ripstop/core'

/** What a stream may hold for a reader that has fallen behind. */
export const MAX_STREAM_BUFFER_BYTES = 8 * 2 ** 20

const CHECK_INTERVAL_MS = 250

/** A connection that outlives one request. */
export interface Stream {
  /** Ends the stream if its token no longer holds. */
  check(): void
  drain(): void
}

export class OpenStreams {
  private readonly streams = new Set<Stream>()
  private timer: Timer | undefined

  constructor(private readonly clock: Clock) {}

  add(stream: Stream): void {
    this.streams.add(stream)
    this.timer ??= repeat(this.clock, CHECK_INTERVAL_MS, () => this.streams.forEach((each) => each.check()))
  }

  remove(stream: Stream): void {
    this.streams.delete(stream)
    if (this.streams.size > 0) return
    this.timer?.cancel()
    this.timer = undefined
  }

  drain(): void {
    for (const stream of this.streams) stream.drain()
  }
}
