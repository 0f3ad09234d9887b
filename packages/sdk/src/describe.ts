import {
  RipstopError,
  type AppManifest,
  type PartitionScheme,
  type ReplicaCounts,
  type ServiceManifest,
} from '@ripstop/core'
import { policySettingsOf } from '@ripstop/resilience'
import type { Actor, App, Partitioning, Service } from './definitions.js'

const DEFAULT_REPLICAS = 3
const DEFAULT_ACTOR_PARTITIONS = 8
const SINGLE: ReplicaCounts = { target: 1, min: 1 }

/** The manifest of a bundle's default export, with every default filled in. */
export function describeApp(value: unknown): AppManifest {
  if ((value as App | undefined)?.kind !== 'app') {
    const problem =
      value === undefined ? 'The app has no default export' : 'The default export was not made by defineApp'
    throw new RipstopError(
      'invalidApp',
      `${problem}. End the file with: export default defineApp({ name, version, ... })`,
    )
  }
  const { name, version, parameters, policies, healthPolicy, actors, services } = value as App
  return {
    name,
    version,
    parameters,
    policies: Object.fromEntries(
      Object.entries(policies).map(([policy, options]) => [policy, policySettingsOf(options)]),
    ),
    healthPolicy,
    services: [...services, ...actors].map(describeService),
  }
}

function describeService(definition: Service | Actor): ServiceManifest {
  const { name, kind, methods, options } = definition
  const common = {
    name,
    kind,
    methods: Object.keys(methods as object),
    placement: options.placement ?? {},
    ...(options.load && { load: options.load }),
    instances: 0,
  }
  switch (definition.kind) {
    case 'stateless':
      return {
        ...common,
        partitions: { scheme: 'singleton' },
        replicas: SINGLE,
        persisted: false,
        instances: definition.options.instances ?? -1,
      }
    case 'stateful': {
      const { partitions = { scheme: 'singleton' }, replicas, persisted = true } = definition.options
      return { ...common, partitions: describeScheme(partitions), replicas: countReplicas(replicas), persisted }
    }
    case 'actor': {
      const { partitions = DEFAULT_ACTOR_PARTITIONS, replicas, persistence = 'persisted' } = definition.options
      return {
        ...common,
        partitions: describeScheme({ scheme: 'uniformInt64', count: partitions }),
        replicas: persistence === 'none' ? SINGLE : countReplicas(replicas),
        persisted: persistence === 'persisted',
        ...(persistence === 'none' && { keepsNoState: true }),
      }
    }
  }
}

function describeScheme(partitions: Partitioning): PartitionScheme {
  if (partitions.scheme === 'hash') return { scheme: 'hash', count: partitions.count }
  if (partitions.scheme === 'named') return { scheme: 'named', names: [...partitions.names] }
  if (partitions.scheme === 'singleton') return { scheme: 'singleton' }
  const { count, low = -(2n ** 63n), high = 2n ** 63n - 1n } = partitions
  return { scheme: 'uniformInt64', count, low: String(low), high: String(high) }
}

function countReplicas({ target, min }: Partial<ReplicaCounts> = {}): ReplicaCounts {
  target ??= Math.max(DEFAULT_REPLICAS, min ?? 0)
  return { target, min: min ?? Math.min(DEFAULT_REPLICAS, target) }
}
