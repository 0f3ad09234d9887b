import type { AppStatus, ClusterStatus, PartitionStatus, ReplicaStatus, ServiceStatus, Upgrade } from '@ripstop/core'

export interface LocatedPartition {
  app: AppStatus
  service: ServiceStatus
  partition: PartitionStatus
}

export function allPartitions(status: Pick<ClusterStatus, 'apps'>): LocatedPartition[] {
  return status.apps.flatMap((app) =>
    app.services.flatMap((service) => service.partitions.map((partition) => ({ app, service, partition }))),
  )
}

export function findPartition(status: ClusterStatus, id: string | undefined): LocatedPartition | undefined {
  return allPartitions(status).find(({ partition }) => partition.id === id)
}

export function primaryOf(partition: PartitionStatus): ReplicaStatus | undefined {
  return partition.replicas.find((replica) => replica.role === 'primary' && replica.state !== 'down')
}

/** The keys that a partition owns, unless they are hashes, whose ranges tell a person nothing. */
export function keysOf(service: ServiceStatus, partition: PartitionStatus): string | undefined {
  return service.kind === 'actor' || service.scheme.scheme === 'hash' ? undefined : partition.keys
}

export function isUpgrading(upgrade: Upgrade | undefined): upgrade is Upgrade {
  return upgrade !== undefined && upgrade.state !== 'completed' && upgrade.state !== 'rolledBack'
}

/** Orders `node-2` before `node-10`. */
export const compareNames: (a: string, b: string) => number = new Intl.Collator('en', { numeric: true }).compare
