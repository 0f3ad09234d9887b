import type { BreakerState, FailureCause } from './api/policies.js'
import type { MetricsFrame, PolicySample, ServiceSample } from './api/telemetry.js'

export const SERVICE_COUNTS = [
  'calls',
  'errors',
  'commits',
  'lockWaits',
  'lockTimeouts',
  'deadlocks',
  'activations',
  'deactivations',
  'remindersFired',
] as const satisfies (keyof ServiceSample)[]

export const POLICY_COUNTS = [
  'operations',
  'failedOperations',
  'attempts',
  'retries',
  'rejectedByBreaker',
  'deniedByBudget',
] as const satisfies (keyof PolicySample)[]

export const BREAKER_OPENNESS: Record<BreakerState, number> = { closed: 0, halfOpen: 1, open: 2 }

/** Counts add up. Gauges keep their worst value, so that a spike survives. */
export function mergeFrames(earlier: MetricsFrame | undefined, later: MetricsFrame): MetricsFrame {
  if (!earlier) return later
  return {
    at: later.at,
    durationMs: earlier.durationMs + later.durationMs,
    services: mergeByName([...earlier.services, ...later.services], (s) => `${s.app}/${s.service}`, mergeServices),
    policies: mergeByName([...earlier.policies, ...later.policies], (s) => `${s.app}/${s.policy}`, mergePolicies),
  }
}

/** The shares that several nodes have of one frame. Their gauges add up too. */
export function sumShares(
  shares: Pick<MetricsFrame, 'services' | 'policies'>[],
): Pick<MetricsFrame, 'services' | 'policies'> {
  const sumServices = (a: ServiceSample, b: ServiceSample): ServiceSample => ({
    ...mergeServices(a, b),
    activeActors: a.activeActors + b.activeActors,
    queuedCalls: a.queuedCalls + b.queuedCalls,
  })
  return {
    services: mergeByName(
      shares.flatMap(({ services }) => services),
      (s) => `${s.app}/${s.service}`,
      sumServices,
    ),
    policies: mergeByName(
      shares.flatMap(({ policies }) => policies),
      (s) => `${s.app}/${s.policy}`,
      mergePolicies,
    ),
  }
}

function mergeByName<Sample>(
  samples: Sample[],
  nameOf: (sample: Sample) => string,
  merge: (a: Sample, b: Sample) => Sample,
): Sample[] {
  const merged = new Map<string, Sample>()
  for (const sample of samples) {
    const name = nameOf(sample)
    const known = merged.get(name)
    merged.set(name, known ? merge(known, sample) : sample)
  }
  return [...merged.values()]
}

function mergeServices(a: ServiceSample, b: ServiceSample): ServiceSample {
  const merged = { ...b }
  for (const count of SERVICE_COUNTS) merged[count] += a[count]
  merged.latencySumMs += a.latencySumMs
  const longest = a.latencyBuckets.length > b.latencyBuckets.length ? a : b
  merged.latencyBuckets = longest.latencyBuckets.map(
    (_, index) => (a.latencyBuckets[index] ?? 0) + (b.latencyBuckets[index] ?? 0),
  )
  merged.activeActors = Math.max(a.activeActors, b.activeActors)
  merged.queuedCalls = Math.max(a.queuedCalls, b.queuedCalls)
  return merged
}

function mergePolicies(a: PolicySample, b: PolicySample): PolicySample {
  const merged = { ...b, failures: { ...b.failures } }
  for (const count of POLICY_COUNTS) merged[count] += a[count]
  merged.timeToSuccessSumMs += a.timeToSuccessSumMs
  for (const cause of Object.keys(a.failures) as FailureCause[]) merged.failures[cause] += a.failures[cause]
  if (a.budgetLeft !== undefined) merged.budgetLeft = Math.min(a.budgetLeft, b.budgetLeft ?? Infinity)
  if (a.breaker && BREAKER_OPENNESS[a.breaker] >= BREAKER_OPENNESS[b.breaker ?? 'closed']) merged.breaker = a.breaker
  return merged
}
