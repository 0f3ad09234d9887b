import type { AttemptTrace, BreakerState, Clock, OperationTrace, Random } from '@ripstop/core'
import { LazyTimers } from './attempt.js'
import { Breaker } from './breaker.js'
import { RetryBudget } from './budget.js'
import type { Attempt, FailedAttempt } from './types.js'

/** Why a transient failure was not retried. */
export type StopReason = 'attempts' | 'deadline' | 'budget' | 'breaker' | 'retriedBelow' | 'mayHaveApplied'

export interface PolicyObserver {
  /** `next` is the wait before the retry, or why there is none; undefined if the failure is not transient. */
  attemptFailed(failure: FailedAttempt, next: number | StopReason | undefined): void
  /** `attempts` is given only if one of them failed. `rejected` means by the breaker. */
  operationEnded(outcome: OperationTrace['outcome'], elapsedMs: number, attempts: AttemptTrace[] | undefined): void
  breakerChanged(state: BreakerState): void
}

export interface DependencyOptions {
  name: string
  clock: Clock
  random: Random
  fetch: typeof fetch
  observer?: PolicyObserver
  /** Runs inside each attempt, before the work, to delay or fail it. */
  injectFault?(attempt: Attempt): Promise<void> | undefined
}

/** What all operations against one dependency share, whatever their settings. */
export interface Dependency extends DependencyOptions {
  budget: RetryBudget
  breaker: Breaker
  timers: LazyTimers
}

export function createDependency(options: DependencyOptions): Dependency {
  const { clock, observer } = options
  return {
    ...options,
    budget: new RetryBudget(clock),
    breaker: new Breaker(clock, (state) => observer?.breakerChanged(state)),
    timers: new LazyTimers(clock),
  }
}
