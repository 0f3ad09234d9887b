import { wireError, type WireError } from '@ripstop/core'
import type { Front } from '../routing/front.js'

/** The requests that a gateway holds may add up to this many of the largest. */
const LARGEST_REQUESTS_HELD = 32
const OVERLOAD_RETRY_AFTER_MS = 100

/** Counts the calls and bytes that the gateway holds, and turns away what would pass a limit. */
export class Admission {
  private calls = 0
  private bytes = 0
  private isDraining = false
  private readonly idleWaiters: (() => void)[] = []
  private readonly tooManyCalls: WireError

  constructor(private readonly front: Front) {
    this.tooManyCalls = overloaded(`maxCallsInFlight (${front.settings.maxCallsInFlight}) calls`)
  }

  checkOpen(): WireError | undefined {
    if (this.isDraining) return wireError('unavailable', 'The gateway is shutting down')
    return this.front.isReady() ? undefined : wireError('unavailable', 'The cluster is not ready yet')
  }

  checkRoom(): WireError | undefined {
    return this.calls < this.front.settings.maxCallsInFlight ? undefined : this.tooManyCalls
  }

  /** Unless it refuses, `leave` must follow. */
  enter(bytes: number): WireError | undefined {
    const refusal = this.checkRoom() ?? this.grow(0, bytes)
    if (!refusal) this.calls++
    return refusal
  }

  /** For a request whose size shows only as it arrives. */
  grow(fromBytes: number, toBytes: number): WireError | undefined {
    const { maxRequestBytes } = this.front.settings
    if (toBytes > maxRequestBytes) {
      return wireError('tooLarge', `The request is larger than maxRequestBytes (${maxRequestBytes})`)
    }
    if (this.bytes + toBytes - fromBytes > maxRequestBytes * LARGEST_REQUESTS_HELD) {
      return overloaded(`${LARGEST_REQUESTS_HELD} times maxRequestBytes (${maxRequestBytes}) of requests`)
    }
    this.bytes += toBytes - fromBytes
    return undefined
  }

  leave(bytes: number): void {
    this.bytes -= bytes
    if (--this.calls === 0 && this.isDraining) for (const resolve of this.idleWaiters.splice(0)) resolve()
  }

  /** Closes the door, and resolves when the last call has left. */
  drain(): Promise<void> {
    this.isDraining = true
    return this.calls === 0 ? Promise.resolve() : new Promise((resolve) => this.idleWaiters.push(resolve))
  }
}

function overloaded(held: string): WireError {
  return wireError('overloaded', `The gateway already holds ${held}`, OVERLOAD_RETRY_AFTER_MS)
}
