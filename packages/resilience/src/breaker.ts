import type { BreakerState, Clock, PolicySettings } from '@ripstop/core'
import { RecentTimes } from './recent-times.js'

type BreakerSettings = PolicySettings['breaker']

/** One stay in a state. An attempt's result counts only while the phase that admitted it lasts. */
export type Phase =
  | { state: 'closed'; failures: RecentTimes }
  | { state: 'open'; since: number }
  | { state: 'halfOpen'; isProbing: boolean; successes: number }

/** `ignored` says nothing of the dependency's health: the attempt was cancelled, or its error was not transient. */
export type Verdict = 'success' | 'failure' | 'ignored'

/** A circuit breaker. Its settings come with each question, so they can change while it keeps its state. */
export class Breaker {
  private phase: Phase = closed()
  private forcedState: 'open' | 'closed' | undefined

  constructor(
    private readonly clock: Clock,
    private readonly onChange: (state: BreakerState) => void,
  ) {}

  get isForced(): boolean {
    return this.forcedState !== undefined
  }

  state(settings: BreakerSettings): BreakerState {
    if (this.phase.state !== 'closed' && !this.isForced) {
      if (!settings) this.enter(closed())
      else if (this.probeInMs(settings) === 0) this.enter({ state: 'halfOpen', isProbing: false, successes: 0 })
    }
    return this.phase.state
  }

  /** Undefined unless the breaker is open and will probe by itself. */
  probeInMs(settings: BreakerSettings): number | undefined {
    if (this.phase.state !== 'open' || this.isForced || !settings) return undefined
    return Math.max(0, Math.ceil(this.phase.since + settings.probeAfterMs - this.clock.monotonic()))
  }

  /** Gives the phase to hand back to `record`, or undefined if the attempt is turned away. */
  admit(settings: BreakerSettings): Phase | undefined {
    this.state(settings)
    const { phase } = this
    if (phase.state === 'closed') return phase
    if (phase.state === 'open' || phase.isProbing) return undefined
    phase.isProbing = true
    return phase
  }

  record(phase: Phase, verdict: Verdict, settings: BreakerSettings): void {
    if (phase !== this.phase) return
    if (phase.state === 'halfOpen') {
      phase.isProbing = false
      if (verdict === 'failure') this.open()
      else if (verdict === 'success' && ++phase.successes >= (settings?.successesToClose ?? 1)) this.enter(closed())
    } else if (phase.state === 'closed' && verdict === 'failure' && settings && !this.isForced) {
      const now = this.clock.monotonic()
      phase.failures.add(now)
      if (phase.failures.countAfter(now - settings.windowMs) >= settings.failures) this.open()
    }
  }

  /** Holds the breaker in a state. Once released, it starts afresh, closed. */
  force(state: 'open' | 'closed' | undefined): void {
    if (state === this.forcedState) return
    this.forcedState = state
    if (state === 'open') this.open()
    else this.enter(closed())
  }

  private open(): void {
    this.enter({ state: 'open', since: this.clock.monotonic() })
  }

  private enter(phase: Phase): void {
    const isChange = phase.state !== this.phase.state
    this.phase = phase
    if (isChange) this.onChange(phase.state)
  }
}

function closed(): Phase {
  return { state: 'closed', failures: new RecentTimes() }
}
