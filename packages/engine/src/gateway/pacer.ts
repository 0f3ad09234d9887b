import { wireError, type Clock, type WireError } from '@ripstop/core'
import { Fifo } from '../fifo.js'
import type { CallOutcome, CallRequest, Front } from '../routing/front.js'

const SLICE_MS = 3
/** Much of a call's work comes in later turns, where the slice's clock does not see it. */
const SLICE_CALLS = 512
/** A shorter queue that is old comes of one slow call or a pause, and not of too many calls. */
const LEAST_OVERLOAD_CALLS = 256

type Done = (outcome: CallOutcome) => void

/**
 * Starts calls a slice at a time, since a call costs far less while it waits here than once it has started. Node also
 * accepts only one connection in each turn of its event loop, so with long turns the excess of an overload would wait
 * in the kernel, where nobody can refuse it.
 */
export class Pacer {
  private readonly waiting = new Fifo<{ since: number; request: CallRequest; done: Done }>()
  private slice: { endsAt: number; calls: number } | undefined
  private hasAccepted = false

  constructor(
    private readonly front: Pick<Front, 'call' | 'settings'>,
    private readonly clock: Clock,
  ) {}

  /** Set while a new call would wait too long. */
  checkBacklog(): WireError | undefined {
    const { waiting, clock } = this
    const { maxQueueMs } = this.front.settings
    if (waiting.size < LEAST_OVERLOAD_CALLS || clock.monotonic() - waiting.peek()!.since < maxQueueMs) return undefined
    return wireError('overloaded', `Calls already wait longer than maxQueueMs (${maxQueueMs}) to start`, maxQueueMs)
  }

  call(request: CallRequest, done: Done): void {
    const now = this.clock.monotonic()
    if (this.waiting.size === 0 && this.takeFromSlice(now)) this.front.call(request, done)
    else this.waiting.push({ since: now, request, done })
  }

  noteConnection(): void {
    this.hasAccepted = true
  }

  private takeFromSlice(now: number): boolean {
    if (!this.slice) {
      this.slice = { endsAt: now + SLICE_MS, calls: 0 }
      this.clock.defer(() => void this.startNextSlice())
    }
    return now < this.slice.endsAt && ++this.slice.calls <= SLICE_CALLS
  }

  private async startNextSlice(): Promise<void> {
    const { waiting, clock, front } = this
    // More connections may be behind the one that was accepted. They get as much time as a slice.
    const isAccepting = this.hasAccepted && clock.monotonic() < this.slice!.endsAt + SLICE_MS
    this.hasAccepted = false
    if (isAccepting) return clock.defer(() => void this.startNextSlice())
    this.slice = undefined
    for (let now; waiting.size > 0 && this.takeFromSlice((now = clock.monotonic()));) {
      const { since, request, done } = waiting.shift()!
      request.timeoutMs = (request.timeoutMs ?? front.settings.callTimeoutMs) - Math.floor(now - since)
      if (request.timeoutMs > 0) front.call(request, done)
      else done({ isOk: false, isThrown: false, error: EXPIRED })
      // Lets the call run, so that its time counts against the slice.
      await Promise.resolve()
    }
  }
}

const EXPIRED = wireError(
  'overloaded',
  'The call did not run: it passed its deadline behind other calls at the gateway',
)
