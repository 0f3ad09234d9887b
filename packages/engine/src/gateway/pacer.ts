import { wireError, type Clock, type WireError } from '@ripstop/core'
import { Fifo } from '../fifo.js'
import type { CallOutcome, CallRequest, Front } from '../routing/front.js'

const SLICE_MS = 3
/** Much of a call's work comes in later turns, where the slice's clock does not see it. */
const SLICE_CALLS = 512
/** With this many calls started, more would only queue inside a busy engine, so it starts no more than it has ended. */
const CROWD = 2_048
const LEAST_SLICE_CALLS = 64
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
  private slice: { endsAt: number; callsLeft: number } | undefined
  private lastSlice = { startedAt: -Infinity, endedCalls: 0 }
  private running = 0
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
    if (this.waiting.size === 0 && this.takeFromSlice(now)) this.start(request, done)
    else this.waiting.push({ since: now, request, done })
  }

  noteConnection(): void {
    this.hasAccepted = true
  }

  private start(request: CallRequest, done: Done): void {
    this.running++
    this.front.call(request, (outcome) => {
      this.running--
      this.lastSlice.endedCalls++
      done(outcome)
    })
  }

  private takeFromSlice(now: number): boolean {
    if (!this.slice) {
      const { startedAt, endedCalls } = this.lastSlice
      const isCrowded = this.running > CROWD && now - startedAt > SLICE_MS
      const callsLeft = Math.min(SLICE_CALLS, isCrowded ? Math.max(endedCalls, LEAST_SLICE_CALLS) : Infinity)
      this.slice = { endsAt: now + SLICE_MS, callsLeft }
      this.lastSlice = { startedAt: now, endedCalls: 0 }
      this.clock.defer(() => void this.startNextSlice())
    }
    return now < this.slice.endsAt && --this.slice.callsLeft >= 0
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
      if (request.timeoutMs > 0) this.start(request, done)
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
