import {
  BUILT_IN_POLICIES,
  RipstopError,
  sleep,
  suggestName,
  type BreakerState,
  type FaultRule,
  type NodePolicyState,
  type PolicyOverride,
  type PolicySample,
  type PolicySettings,
  type Random,
  type RetryOptions,
  type WireError,
} from '@ripstop/core'
import {
  classifyError,
  createDependency,
  createHandle,
  policySettingsOf,
  type Attempt,
  type Dependency,
  type PolicyHandle,
  type PolicyOptions,
  type PolicyScope,
} from '@ripstop/resilience'
import { PolicyMonitor, type PolicyReporting } from './policy-monitor.js'

export type { PolicyScope }

type BuiltInName = keyof typeof BUILT_IN_POLICIES
type DefinedPolicies = Record<string, PolicyOptions>

interface PolicyOnNode {
  dependency: Dependency
  monitor: PolicyMonitor
  /** Of the release that used it last. The gauges follow its settings. */
  defined: DefinedPolicies
}

const DEFAULT_SLOW_MS = 1_000

/** One app's policies on one node. Releases that run side by side bring their own settings, and share all state. */
export class AppPolicies {
  private readonly policies = new Map<string, PolicyOnNode>()
  private overrides = new Map<string, PolicyOverride>()
  private rules: FaultRule[] = []
  private effective = new WeakMap<DefinedPolicies, Map<string, PolicyOptions>>()

  constructor(private readonly deps: PolicyReporting & { random: Random; fetch: typeof fetch }) {}

  configure(overrides: Record<string, PolicyOverride>, rules: FaultRule[]): void {
    this.overrides = new Map(Object.entries(overrides))
    this.rules = rules.filter((rule) => rule.app === this.deps.app)
    this.effective = new WeakMap()
    for (const [name, { forcedBreaker }] of this.overrides) if (forcedBreaker) this.policy(name)
    for (const [name, { dependency }] of this.policies)
      dependency.breaker.force(this.overrides.get(name)?.forcedBreaker)
  }

  handle(name: string, defined: DefinedPolicies, scope: PolicyScope): PolicyHandle {
    if (!Object.hasOwn(defined, name) && !Object.hasOwn(BUILT_IN_POLICIES, name)) {
      const suggestion = suggestName(String(name), Object.keys(defined))
      const hint = suggestion ? `Did you mean "${suggestion}"?` : 'Add it to the policies of defineApp'
      throw new RipstopError('notFound', `The app "${this.deps.app}" has no policy "${name}". ${hint}`)
    }
    const policy = this.policy(name)
    policy.defined = defined
    return createHandle(policy.dependency, () => this.optionsOf(name, defined), scope)
  }

  retryOf(name: BuiltInName, defined: DefinedPolicies): RetryOptions {
    return this.optionsOf(name, defined).retry!
  }

  /** `elapsedMs` counts from the start of the first attempt. Without `retryInMs`, the operation is over. */
  recordAttempt(
    name: BuiltInName,
    attempt: { number: number; elapsedMs: number; error?: WireError; retryInMs?: number },
  ): void {
    const { monitor } = this.policy(name)
    const { number, elapsedMs, error, retryInMs } = attempt
    if (error) {
      const classification = classifyError(error)
      // Sends and reminders retry every error. A transaction that ends on its own error has merely been aborted.
      const isGivenUp = name !== 'transact' || classification.isTransient
      const stop = error.retriesExhausted ? 'retriedBelow' : 'attempts'
      monitor.attemptFailed(
        { ...classification, attempt: number, error, elapsedMs },
        retryInMs ?? (isGivenUp ? stop : undefined),
      )
    }
    if (retryInMs === undefined) monitor.operationEnded(error ? 'failed' : 'succeeded', elapsedMs, undefined)
  }

  injectedFault(service: string, method: string): FaultRule | undefined {
    if (this.rules.length === 0) return undefined
    return this.roll(
      (target) => 'service' in target && target.service === service && (target.method ?? method) === method,
    )
  }

  /** To be called once a second: alerts are raised and cleared here. */
  takeSamples(): PolicySample[] {
    return [...this.policies].map(([name, policy]) => {
      const { breaker, budgetLeft } = this.gaugesOf(name, policy)
      return policy.monitor.takeSample(breaker, budgetLeft)
    })
  }

  states(): NodePolicyState[] {
    return [...this.policies].map(([name, policy]) => ({
      policy: name,
      node: this.deps.node,
      ...this.gaugesOf(name, policy),
      traces: [...policy.monitor.traces],
    }))
  }

  private gaugesOf(
    name: string,
    { dependency, defined }: PolicyOnNode,
  ): { breaker?: BreakerState; budgetLeft?: number } {
    const options = this.optionsOf(name, defined)
    const breaker = dependency.breaker.state(options.breaker)
    return {
      ...((options.breaker || dependency.breaker.isForced) && { breaker }),
      ...(options.budget && { budgetLeft: dependency.budget.left(options.budget) }),
    }
  }

  private policy(name: string): PolicyOnNode {
    let policy = this.policies.get(name)
    if (!policy) {
      const { clock, random, fetch } = this.deps
      const monitor = new PolicyMonitor(name, this.deps)
      const injectFault = (attempt: Attempt): Promise<void> | undefined => this.injectIntoAttempt(name, attempt)
      const dependency = createDependency({ name, clock, random, fetch, observer: monitor, injectFault })
      this.policies.set(name, (policy = { dependency, monitor, defined: {} }))
    }
    return policy
  }

  private optionsOf(name: string, defined: DefinedPolicies): PolicyOptions {
    let byName = this.effective.get(defined)
    if (!byName) this.effective.set(defined, (byName = new Map()))
    let options = byName.get(name)
    if (!options) {
      const builtIn: PolicySettings = Object.hasOwn(BUILT_IN_POLICIES, name)
        ? BUILT_IN_POLICIES[name as BuiltInName]
        : {}
      const own = Object.hasOwn(defined, name) ? defined[name]! : {}
      const override = policySettingsOf(this.overrides.get(name)?.settings ?? {})
      byName.set(name, (options = { ...own, retry: own.retry ?? builtIn.retry, ...override }))
    }
    return options
  }

  private roll(isAimedHere: (target: FaultRule['target']) => boolean): FaultRule | undefined {
    return this.rules.find((rule) => isAimedHere(rule.target) && this.deps.random() < rule.share)
  }

  private injectIntoAttempt(name: string, attempt: Attempt): Promise<void> | undefined {
    const rule = this.roll((target) => 'policy' in target && target.policy === name)
    switch (rule?.effect) {
      case undefined:
        return undefined
      case 'fail':
        throw new RipstopError('unavailable', `A fault rule failed this attempt under policy "${name}"`)
      case 'throttle':
        throw new RipstopError('overloaded', `A fault rule throttled this attempt under policy "${name}"`, {
          retryAfterMs: rule.delayMs,
        })
      case 'hang':
        // The attempt's timeout ends it.
        return new Promise(() => {})
      case 'slow':
        return sleep(this.deps.clock, rule.delayMs ?? DEFAULT_SLOW_MS, attempt.signal)
    }
  }
}
