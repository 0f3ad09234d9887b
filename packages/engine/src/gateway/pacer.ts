import { wireError, type Clock, type Settings, type WireError } from '@ripstop/core'
import { Fifo } from '../fifo.js'

const SLICE_MS = 3
/** A shorter queue that is old comes of one slow call or a pause, and not of too many calls. */
const LEAST_OVERLOAD_CALLS = 256

/**
 * Starts plain HTTP calls a few milliseconds' worth at a time. Node accepts one connection in each turn of its event
 * loop, so with long turns the excess of an overload would wait in the kernel, where nobody can refuse it.
 */
export class Pacer {
  private readonly waiting = new Fifo<{ since: number; start(): void }>()
  private sliceEndsAt: number | undefined

  constructor(
    private readonly clock: Clock,
    private readonly settings: Settings,
  ) {}

  /** Set while a new call would wait too long. */
  checkBacklog(): WireError | undefined {
    const { waiting, clock } = this
    const { maxQueueMs } = this.settings
    if (waiting.size < LEAST_OVERLOAD_CALLS || clock.monotonic() - waiting.peek()!.since < maxQueueMs) return undefined
    return wireError('overloaded', `Calls already wait longer than maxQueueMs (${maxQueueMs}) to start`, maxQueueMs)
  }

  run(start: () => void): void {
    if (this.waiting.size === 0 && this.hasTimeLeft()) start()
    else this.waiting.push({ since: this.clock.monotonic(), start })
  }

  private hasTimeLeft(): boolean {
    const now = this.clock.monotonic()
    if (this.sliceEndsAt === undefined) {
      this.sliceEndsAt = now + SLICE_MS
      this.clock.defer(() => void this.startNextSlice())
    }
    return now < this.sliceEndsAt
  }

  private async startNextSlice(): Promise<void> {
    this.sliceEndsAt = undefined
    while (this.waiting.size > 0 && this.hasTimeLeft()) {
      this.waiting.shift()!.start()
      // Lets the call run, so that its time counts against the slice.
      await Promise.resolve()
    }
  }
}
