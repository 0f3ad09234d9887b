import { systemClock, type BreakerState, type Clock, type Random } from '@ripstop/core'
import { createDependency, type Dependency } from './dependency.js'
import { fetchUnderPolicy } from './fetch.js'
import { Operation } from './operation.js'
import type { PolicyHandle, PolicyOptions, PolicyScope } from './types.js'
import { checkPolicy } from './validation.js'

export interface PolicyEnvironment {
  /** Appears in error messages. */
  name?: string
  clock?: Clock
  random?: Random
  fetch?: typeof fetch
  onBreakerChange?(state: BreakerState): void
}

export interface Policy extends PolicyHandle {
  readonly breakerState: BreakerState
  /** Undefined without a budget. */
  readonly budgetLeft: number | undefined
  /** Replaces the options for operations that start from now on. The budget and the breaker keep their state. */
  configure(options: PolicyOptions): void
  /** Holds the breaker open or closed; `undefined` releases it. */
  forceBreaker(state: 'open' | 'closed' | undefined): void
}

/** Make one for each dependency and share it: the budget and the breaker count all of its operations. */
export function createPolicy(options: PolicyOptions, environment: PolicyEnvironment = {}): Policy {
  const { name = 'default', clock = systemClock, random = Math.random } = environment
  checkPolicy(name, options)
  const dependency = createDependency({
    name,
    clock,
    random,
    fetch: environment.fetch ?? ((input, init) => fetch(input, init)),
    observer: environment.onBreakerChange && {
      attemptFailed() {},
      operationEnded() {},
      // Deferred, so that a listener that throws or calls back in cannot leave an operation half ended.
      breakerChanged: (state) => queueMicrotask(() => environment.onBreakerChange?.(state)),
    },
  })
  return {
    ...createHandle(dependency, () => options),
    get breakerState() {
      return dependency.breaker.state(options.breaker)
    },
    get budgetLeft() {
      return dependency.budget.left(options.budget)
    },
    configure(next) {
      checkPolicy(name, next)
      options = next
    },
    forceBreaker: (state) => dependency.breaker.force(state),
  }
}

/** `currentOptions` is asked as each operation starts, so a handle that is kept sees later changes. */
export function createHandle(
  dependency: Dependency,
  currentOptions: () => PolicyOptions,
  scope?: PolicyScope,
): PolicyHandle {
  return {
    execute: (work, options) =>
      new Operation(dependency, currentOptions(), scope, work, options).start() as Promise<never>,
    fetch: (input, init) => fetchUnderPolicy(dependency, currentOptions(), scope, input, init),
  }
}
