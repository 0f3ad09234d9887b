import type { Activation } from './activation.js'
import type { ActorExecutor } from './actor-executor.js'

const DEFAULT_IDLE_TIMEOUT_MS = 3_600_000
const DEFAULT_SCAN_INTERVAL_MS = 60_000
/** Of the work between two turns of the event loop: a look at an actor costs one, and collecting it twenty. */
const SLICE_COST = 2_000
const COLLECTION_COST = 20

/** Deactivates a primary's idle actors, a slice at a time, so that a million of them cause no pause. */
export class Collector {
  private readonly idleTimeoutMs: number
  private readonly scanIntervalMs: number
  private scanAt: number
  private isScanning = false

  constructor(private readonly executor: ActorExecutor) {
    const {
      idleTimeoutMs = DEFAULT_IDLE_TIMEOUT_MS,
      scanIntervalMs = Math.min(DEFAULT_SCAN_INTERVAL_MS, idleTimeoutMs),
    } = executor.options
    this.idleTimeoutMs = idleTimeoutMs
    this.scanIntervalMs = scanIntervalMs
    this.scanAt = executor.primary.host.clock.now() + scanIntervalMs
  }

  tick(now: number): void {
    if (now < this.scanAt || this.isScanning) return
    this.scanAt = Math.max(this.scanAt + this.scanIntervalMs, now)
    this.isScanning = true
    const isIdle = (activation: Activation): boolean =>
      activation.isActive && now - activation.lastUsedAt >= this.idleTimeoutMs
    const collect = (activation: Activation): boolean => {
      if (!isIdle(activation)) return false
      // A running turn defers it. A timer's turn is no use of the actor, so it is still idle afterwards.
      void this.executor.activator.deactivate(activation, () => isIdle(activation))
      return true
    }
    this.inSlices(collect, () => (this.isScanning = false))
  }

  /** `visit` gives whether it did more than look. */
  inSlices(
    visit: (activation: Activation) => boolean,
    done: () => void,
    remaining = this.executor.activations.values(),
  ): void {
    for (let cost = 0; cost < SLICE_COST;) {
      const next = remaining.next()
      if (next.done) return done()
      cost += visit(next.value) ? COLLECTION_COST : 1
    }
    this.executor.primary.host.clock.defer(() => this.inSlices(visit, done, remaining))
  }
}
