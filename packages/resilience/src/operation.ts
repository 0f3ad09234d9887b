import { messageOf, RipstopError, type AttemptTrace, type OperationTrace, type Timer } from '@ripstop/core'
import { unwatchSignal, watchSignal, type Cancellable } from './abort.js'
import { RunningAttempt, timeLeftMs, type Expiring } from './attempt.js'
import { DEFAULT_BASE_MS, retryDelayMs } from './backoff.js'
import type { Phase, Verdict } from './breaker.js'
import { classifyError } from './classify.js'
import type { Dependency, StopReason } from './dependency.js'
import { isExhaustedSince, markExhausted, marksSoFar } from './exhaustion.js'
import type { Attempt, Classification, ExecuteOptions, FailedAttempt, PolicyOptions, PolicyScope } from './types.js'

const DEFAULT_ATTEMPT_TIMEOUT_MS = 30_000
/** With no deadline to judge it by, a longer Retry-After is not waited for. */
const LONGEST_RETRY_AFTER_MS = 300_000
const MAX_TRACED_ATTEMPTS = 32
const MAX_TRACED_MESSAGE_LENGTH = 300

export interface OperationOptions extends ExecuteOptions<unknown> {
  /** False if the attempt that failed with this error may have had an effect that must not happen twice. */
  isRepeatable?(error: unknown): boolean
}

export function attemptTimeoutOf(policy: PolicyOptions): number {
  return policy.attemptTimeoutMs ?? policy.deadlineMs ?? DEFAULT_ATTEMPT_TIMEOUT_MS
}

/** One call under a policy, from its first attempt to its result. */
export class Operation implements Cancellable, Expiring {
  slot = -1
  timer: Timer | undefined
  readonly result: Promise<unknown>
  /** Monotonic, like the other times here. */
  readonly deadline: number
  readonly signals: AbortSignal[] = []
  private resolve!: (value: unknown) => void
  private reject!: (error: unknown) => void
  private readonly startedAt: number
  private isOver = false
  private attempts = 0
  private running: RunningAttempt | undefined
  private admittedIn: Phase | undefined
  private attemptStartedAt = 0
  private marksBefore = 0
  private lastError: unknown
  private trace: AttemptTrace[] | undefined

  constructor(
    private readonly dependency: Dependency,
    private readonly policy: PolicyOptions,
    private readonly scope: PolicyScope | undefined,
    private readonly work: (attempt: Attempt) => unknown,
    private readonly options: OperationOptions | undefined,
  ) {
    this.result = new Promise((resolve, reject) => {
      this.resolve = resolve
      this.reject = reject
    })
    if (scope) this.signals.push(scope.signal)
    if (options?.signal) this.signals.push(options.signal)
    let allowedMs = policy.deadlineMs ?? Infinity
    if (scope?.deadlineAt !== undefined) allowedMs = Math.min(allowedMs, scope.deadlineAt - dependency.clock.now())
    if (options?.signal) allowedMs = Math.min(allowedMs, timeLeftMs(options.signal))
    this.startedAt = dependency.clock.monotonic()
    this.deadline = this.startedAt + allowedMs
  }

  start(): Promise<unknown> {
    for (const signal of this.signals) {
      if (signal.aborted) this.cancel(signal.reason)
      else if (!this.isOver) watchSignal(signal, this)
    }
    if (!this.isOver) this.passGate(this.startedAt)
    return this.result
  }

  cancel(reason: unknown): void {
    if (this.isOver) return
    const { running } = this
    if (running) this.endAttempt('ignored')
    this.fail(reason)
    running?.abort(reason)
  }

  arm(): void {
    const attempt = this.running!
    this.timer = this.dependency.clock.setTimer(attempt.timeLeftMs, () => {
      const allowedMs = Math.round(Math.min(attemptTimeoutOf(this.policy), this.deadline - this.attemptStartedAt))
      const limit = allowedMs < attemptTimeoutOf(this.policy) ? 'all that its deadline left' : 'attemptTimeoutMs'
      const error = new RipstopError(
        'timeout',
        `Attempt ${attempt.attempt} under policy "${this.dependency.name}" did not end within ${allowedMs} ms (${limit})`,
      )
      this.onFailure(attempt, error)
      attempt.abort(error)
    })
  }

  private passGate(now: number): void {
    try {
      const gate = this.scope?.gate()
      if (!gate) return this.attempt(now)
      gate.then(
        () => this.attempt(this.dependency.clock.monotonic()),
        (error: unknown) => this.cancel(error),
      )
    } catch (error) {
      this.cancel(error)
    }
  }

  private attempt(now: number): void {
    if (this.isOver) return
    const { dependency, policy } = this
    if (now >= this.deadline) return this.giveUp(this.attempts > 0 ? this.lastError : this.tooLateError())
    this.admittedIn = dependency.breaker.admit(policy.breaker)
    if (!this.admittedIn) return this.giveUp(this.breakerError(), 'rejected')

    const expiresAt = Math.min(now + attemptTimeoutOf(policy), this.deadline)
    const attempt = (this.running = new RunningAttempt(++this.attempts, dependency.clock, expiresAt))
    this.attemptStartedAt = now
    this.marksBefore = marksSoFar()
    dependency.timers.start(this)
    try {
      const fault = dependency.injectFault?.(attempt)
      const outcome = fault ? fault.then(() => this.running === attempt && this.work(attempt)) : this.work(attempt)
      Promise.resolve(outcome).then(
        (value) => this.onSuccess(attempt, value),
        (error: unknown) => this.onFailure(attempt, error),
      )
    } catch (error) {
      this.onFailure(attempt, error)
    }
  }

  private onSuccess(attempt: RunningAttempt, value: unknown): void {
    if (attempt !== this.running) return
    this.endAttempt('success')
    if (this.trace) this.traceAttempt({})
    this.end('succeeded')
    this.resolve(value)
  }

  private onFailure(attempt: RunningAttempt, error: unknown): void {
    if (attempt !== this.running) return
    try {
      const classification = this.classify(error)
      this.endAttempt(classification.isTransient ? 'failure' : 'ignored')
      const elapsedMs = this.dependency.clock.monotonic() - this.startedAt
      this.afterFailure({ ...classification, attempt: attempt.attempt, error, elapsedMs })
    } catch (hookError) {
      this.cancel(hookError)
    }
  }

  private classify(error: unknown): Classification {
    const byDefault = classifyError(error)
    const change = this.policy.classifier?.(error, byDefault)
    return { ...byDefault, ...(typeof change === 'boolean' ? { isTransient: change } : change) }
  }

  private afterFailure(failure: FailedAttempt): void {
    const { clock, observer } = this.dependency
    const next = failure.isTransient ? this.decide(failure) : undefined
    if (observer) {
      const error = messageOf(failure.error).slice(0, MAX_TRACED_MESSAGE_LENGTH)
      this.traceAttempt({ cause: failure.cause, error, ...(typeof next === 'number' && { waitMs: next }) })
      observer.attemptFailed(failure, next)
    }
    if (next === undefined) return this.fail(failure.error)
    if (next === 'mayHaveApplied') markExhausted(failure.error)
    if (typeof next !== 'number') return this.giveUp(failure.error)
    this.lastError = failure.error
    this.timer = clock.setTimer(next, () => this.passGate(clock.monotonic()))
    this.policy.onRetry?.({ ...failure, delayMs: next })
  }

  /** Gives the wait before the next attempt, or why there will be none. */
  private decide({ error, cause, retryAfterMs }: FailedAttempt): number | StopReason {
    const { dependency, policy } = this
    if (isExhaustedSince(error, this.marksBefore)) return 'retriedBelow'
    if (this.options?.isRepeatable?.(error) === false) return 'mayHaveApplied'
    if (!policy.retry || this.attempts >= policy.retry.maxAttempts) return 'attempts'
    if (dependency.breaker.state(policy.breaker) === 'open') return 'breaker'
    let delayMs = retryDelayMs(policy.retry, this.attempts, dependency.random, retryAfterMs)
    // The dependency is probably still busy with the attempt that timed out.
    if (delayMs === 0 && cause === 'timeout') delayMs = DEFAULT_BASE_MS
    if (delayMs >= this.deadline - dependency.clock.monotonic()) return 'deadline'
    if (this.deadline === Infinity && (retryAfterMs ?? 0) > LONGEST_RETRY_AFTER_MS) return 'deadline'
    return dependency.budget.trySpend(policy.budget) ? delayMs : 'budget'
  }

  private endAttempt(verdict: Verdict): void {
    this.running = undefined
    this.dependency.timers.stop(this)
    this.dependency.breaker.record(this.admittedIn!, verdict, this.policy.breaker)
  }

  private traceAttempt(detail: Partial<AttemptTrace>): void {
    const { clock } = this.dependency
    const durationMs = clock.monotonic() - this.attemptStartedAt
    this.trace ??= []
    // A long trace keeps its start and its latest attempt.
    if (this.trace.length === MAX_TRACED_ATTEMPTS) this.trace.pop()
    this.trace.push({ startedAt: clock.now() - durationMs, durationMs, ...detail })
  }

  private giveUp(error: unknown, outcome: OperationTrace['outcome'] = 'failed'): void {
    // A policy that never retries leaves retrying to the layer above.
    if ((this.policy.retry?.maxAttempts ?? 1) > 1) markExhausted(error)
    this.end(outcome)
    const owner = this.options?.fallback ? this.options : this.policy
    if (owner.fallback) this.resolve(Promise.resolve().then(() => owner.fallback!(error)))
    else this.reject(error)
  }

  private fail(error: unknown): void {
    this.end('failed')
    this.reject(error)
  }

  private end(outcome: OperationTrace['outcome']): void {
    const { clock, observer, timers } = this.dependency
    this.isOver = true
    timers.stop(this)
    for (const signal of this.signals) unwatchSignal(signal, this)
    observer?.operationEnded(outcome, clock.monotonic() - this.startedAt, this.trace)
  }

  private tooLateError(): RipstopError {
    return new RipstopError('timeout', `The deadline passed before policy "${this.dependency.name}" made an attempt`)
  }

  private breakerError(): RipstopError {
    const { name, breaker } = this.dependency
    const retryAfterMs = breaker.probeInMs(this.policy.breaker)
    const detail = breaker.isForced
      ? 'was forced open'
      : retryAfterMs === undefined
        ? 'is waiting for the result of a probe'
        : `is open after repeated failures, and will let a probe through in ${retryAfterMs} ms`
    return new RipstopError('breakerOpen', `The breaker of policy "${name}" ${detail}`, {
      retryAfterMs,
      cause: this.lastError,
    })
  }
}
