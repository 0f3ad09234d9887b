/** One second of one policy on one node. */
export interface Tally {
  attempts: number
  /** Failures that the dependency is to blame for, as opposed to a refused request. */
  transientFailures: number
  retries: number
  successes: number
  timeToSuccessSumMs: number
}

export type AlertKind = 'failure rate' | 'retries' | 'time to success' | 'breaker'

const WINDOW_SECONDS = 30
/** Fewer events than this in the window are chance, not a trend. */
const MIN_EVENTS = 5
const FAILURE_RATE_LIMIT = 0.25
const RETRIES_PER_OPERATION_LIMIT = 0.5
const SLOWDOWN_FACTOR = 3
const MIN_SLOWDOWN_MS = 250
/** The usual time to success forgets the past over about ten minutes. */
const BASELINE_DECAY = 1 - 1 / 600
/** A raised alert holds until its figure falls to this share of the limit, so that it does not flap. */
const CLEAR_SHARE = 0.6

/** Watches the last half minute of a policy for figures that have grown. */
export class Alerts {
  private readonly window: Tally[] = []
  private readonly raised = new Set<AlertKind>()
  private usualSuccesses = 0
  private usualTimeSumMs = 0

  /** `report` gets a description when an alert is raised, and none when it clears. */
  constructor(private readonly report: (kind: AlertKind, description: string | undefined) => void) {}

  addSecond(tally: Tally): void {
    this.window.push(tally)
    if (this.window.length > WINDOW_SECONDS) {
      const aged = this.window.shift()!
      this.usualSuccesses = this.usualSuccesses * BASELINE_DECAY + aged.successes
      this.usualTimeSumMs = this.usualTimeSumMs * BASELINE_DECAY + aged.timeToSuccessSumMs
    }
    const sum = (field: keyof Tally): number => this.window.reduce((total, second) => total + second[field], 0)
    const [attempts, failures, retries, successes] = [
      sum('attempts'),
      sum('transientFailures'),
      sum('retries'),
      sum('successes'),
    ]
    const recently = `in the last ${WINDOW_SECONDS} s`

    this.judge('failure rate', failures, failures / attempts, FAILURE_RATE_LIMIT, () => {
      return `${failures} of ${attempts} attempts failed ${recently}`
    })
    const operations = Math.max(1, attempts - retries)
    this.judge('retries', retries, retries / operations, RETRIES_PER_OPERATION_LIMIT, () => {
      return `operations needed ${(retries / operations).toFixed(1)} retries each ${recently}`
    })
    const meanMs = sum('timeToSuccessSumMs') / successes
    const usualMs = this.usualSuccesses >= MIN_EVENTS ? this.usualTimeSumMs / this.usualSuccesses : Infinity
    this.judge(
      'time to success',
      successes,
      meanMs,
      Math.max(usualMs * SLOWDOWN_FACTOR, usualMs + MIN_SLOWDOWN_MS),
      () => {
        return `success took ${Math.round(meanMs)} ms ${recently}, up from ${Math.round(usualMs)} ms`
      },
    )
  }

  set(kind: AlertKind, description: string | undefined): void {
    if (this.raised.has(kind) === (description !== undefined)) return
    if (description === undefined) this.raised.delete(kind)
    else this.raised.add(kind)
    this.report(kind, description)
  }

  private judge(kind: AlertKind, events: number, figure: number, limit: number, describe: () => string): void {
    const share = this.raised.has(kind) ? CLEAR_SHARE : 1
    this.set(kind, events >= MIN_EVENTS * share && figure >= limit * share ? describe() : undefined)
  }
}
