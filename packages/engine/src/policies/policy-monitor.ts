import {
  messageOf,
  type AttemptTrace,
  type BreakerState,
  type Clock,
  type EventInput,
  type HealthState,
  type LogLine,
  type OperationTrace,
  type PolicySample,
} from '@ripstop/core'
import type { FailedAttempt, PolicyObserver, StopReason } from '@ripstop/resilience'
import { Alerts } from './alerts.js'

export interface PolicyReporting {
  app: string
  node: string
  clock: Clock
  emit(event: EventInput): void
  log(line: Omit<LogLine, 'at'>): void
  reportHealth(property: string, state: HealthState, description: string): void
}

const MAX_TRACES = 20

const STOP_REASONS: Record<StopReason, string> = {
  attempts: 'no attempts are left',
  deadline: 'the wait would pass the deadline',
  budget: 'the retry budget is spent',
  breaker: 'the breaker is open',
  retriedBelow: 'a layer below has retried it already',
  mayHaveApplied: 'the request may have been applied, and is not safe to send again',
}

const BREAKER_CHANGES: Record<BreakerState, string> = {
  open: 'opened',
  halfOpen: 'is ready to let a probe through',
  closed: 'closed',
}

/** Turns what one policy does on one node into metrics, traces, logs, events and health reports. */
export class PolicyMonitor implements PolicyObserver {
  /** Newest first. */
  readonly traces: OperationTrace[] = []
  private readonly alerts: Alerts
  private sample: PolicySample
  private transientFailures = 0
  private tracesMade = 0

  constructor(
    private readonly policy: string,
    private readonly reporting: PolicyReporting,
  ) {
    this.sample = emptySample(reporting.app, policy)
    this.alerts = new Alerts((kind, description) => {
      const text = `Policy "${policy}" on ${reporting.node}: ${description ?? `${kind} back to normal`}`
      reporting.reportHealth(`Policy ${policy}: ${kind}`, description === undefined ? 'ok' : 'warning', text)
    })
  }

  attemptFailed({ attempt, cause, error, elapsedMs }: FailedAttempt, next: number | StopReason | undefined): void {
    const { sample } = this
    sample.attempts++
    sample.failures[cause]++
    if (next === undefined) return
    this.transientFailures++
    if (typeof next === 'number') sample.retries++
    else if (next === 'budget') sample.deniedByBudget++
    const sequel =
      typeof next === 'number' ? `retrying in ${Math.round(next)} ms` : `giving up, since ${STOP_REASONS[next]}`
    this.reporting.log({
      level: 'warn',
      app: this.reporting.app,
      node: this.reporting.node,
      message: `Policy "${this.policy}": attempt ${attempt} failed (${cause}); ${sequel}: ${messageOf(error)}`,
      data: JSON.stringify({ policy: this.policy, attempt, cause, elapsedMs: Math.round(elapsedMs) }),
    })
  }

  operationEnded(outcome: OperationTrace['outcome'], elapsedMs: number, attempts: AttemptTrace[] | undefined): void {
    const { sample } = this
    sample.operations++
    if (outcome === 'succeeded') {
      sample.attempts++
      sample.timeToSuccessSumMs += elapsedMs
    } else sample.failedOperations++
    if (outcome === 'rejected') sample.rejectedByBreaker++
    // A run of bare rejections would push out the traces that show why the breaker opened.
    const isFirstRejection = outcome === 'rejected' && this.traces[0]?.outcome !== 'rejected'
    if (!attempts && !isFirstRejection) return
    const { node, clock } = this.reporting
    const id = `${node}/${this.policy}/${++this.tracesMade}`
    const startedAt = clock.now() - elapsedMs
    this.traces.unshift({ id, node, startedAt, durationMs: elapsedMs, outcome, attempts: attempts ?? [] })
    if (this.traces.length > MAX_TRACES) this.traces.pop()
  }

  breakerChanged(state: BreakerState): void {
    const { app, node } = this.reporting
    const message = `The breaker of policy "${this.policy}" on ${node} ${BREAKER_CHANGES[state]}`
    const severity = state === 'open' ? 'warning' : 'info'
    this.reporting.emit({ type: 'breaker', policy: this.policy, state, app, node, severity, message })
  }

  /** Gives the counts since the last call, and raises or clears alerts. */
  takeSample(breaker: BreakerState | undefined, budgetLeft: number | undefined): PolicySample {
    const { sample, transientFailures } = this
    this.sample = emptySample(this.reporting.app, this.policy)
    this.transientFailures = 0
    const { attempts, retries, timeToSuccessSumMs } = sample
    const successes = sample.operations - sample.failedOperations
    this.alerts.addSecond({ attempts, transientFailures, retries, successes, timeToSuccessSumMs })
    this.alerts.set('breaker', breaker === 'open' ? 'the breaker is open, so calls fail without an attempt' : undefined)
    if (breaker !== undefined) sample.breaker = breaker
    if (budgetLeft !== undefined) sample.budgetLeft = budgetLeft
    return sample
  }
}

function emptySample(app: string, policy: string): PolicySample {
  return {
    app,
    policy,
    operations: 0,
    failedOperations: 0,
    attempts: 0,
    retries: 0,
    failures: { throttled: 0, timeout: 0, connection: 0, unavailable: 0, other: 0 },
    rejectedByBreaker: 0,
    deniedByBudget: 0,
    timeToSuccessSumMs: 0,
  }
}
