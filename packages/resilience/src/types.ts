import type { FailureCause, PolicySettings } from '@ripstop/core'

export interface Classification {
  /** Only transient failures are retried, count towards the breaker and reach a fallback. */
  isTransient: boolean
  cause: FailureCause
  /** Replaces the backoff. */
  retryAfterMs?: number
}

export interface FailedAttempt extends Classification {
  /** Counts from 1. */
  attempt: number
  error: unknown
  /** Since the first attempt began. */
  elapsedMs: number
}

export interface PolicyOptions extends PolicySettings {
  /** Gives what to change in the default classification. `true` and `false` stand for `isTransient`. */
  classifier?(error: unknown, byDefault: Classification): Partial<Classification> | boolean | undefined
  /** Supplies the result when a transient failure is given up on, or the breaker is open. */
  fallback?(error: unknown): unknown
  /** Called before each wait. An error that it throws ends the operation. */
  onRetry?(retry: FailedAttempt & { delayMs: number }): void
}

export interface Attempt {
  /** Counts from 1. */
  readonly attempt: number
  /** Aborts when the attempt times out or is cancelled. A nested policy that is given it inherits its deadline. */
  readonly signal: AbortSignal
}

export interface ExecuteOptions<Fallback> {
  /** Ends the operation at once, in an attempt or between two, with the signal's reason. */
  signal?: AbortSignal
  /** Replaces the policy's fallback for this operation. */
  fallback?(error: unknown): Fallback | PromiseLike<Fallback>
}

export interface PolicyHandle {
  /** `work` may run several times, so it must be safe to repeat. */
  execute<Result, Fallback = never>(
    work: (attempt: Attempt) => Result | PromiseLike<Result>,
    options?: ExecuteOptions<Fallback>,
  ): Promise<Result | Fallback>
  /**
   * Like `fetch`, it resolves to the last response whatever its status. A POST or PATCH that may have been applied is
   * retried only with an `Idempotency-Key` header.
   */
  fetch(input: string | URL | Request, init?: RequestInit): Promise<Response>
}

/** The call, turn or `run` on whose behalf a policy works. */
export interface PolicyScope {
  /** Made on first use, so it is read only when an operation starts. */
  readonly signal: AbortSignal
  /** Wall time. */
  readonly deadlineAt: number | undefined
  /** The W3C trace context, which `fetch` passes on. */
  readonly traceparent?: string | undefined
  /** Awaited before each attempt. */
  gate(): Promise<void> | undefined
}
