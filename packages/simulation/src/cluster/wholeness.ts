import type { ClusterStatus, PartitionStatus, ServiceStatus } from '@ripstop/core'

export function partitionsOf(status: ClusterStatus): { service: ServiceStatus; partition: PartitionStatus }[] {
  return status.apps.flatMap(({ services }) =>
    services.flatMap((service) => service.partitions.map((partition) => ({ service, partition }))),
  )
}

/** The first thing that keeps the cluster from having every node up and every copy in place. */
export function whyNotWhole(status: ClusterStatus): string | undefined {
  const down = status.nodes.find((node) => node.status === 'down')
  if (down) return `${down.name} is down`
  const activeNodes = status.nodes.filter(({ activation }) => activation === 'active').length
  for (const { service, partition } of partitionsOf(status)) {
    const { id, replicas, waiting } = partition
    if (partition.status !== 'ready')
      return `${id} is ${partition.status}${waiting ? `, waiting for ${waiting.for}` : ''}`
    const lagging = replicas.find(({ state, role }) => state !== 'ready' || role === 'idleSecondary')
    if (lagging) return `${id} on ${lagging.node} is ${lagging.role}, ${lagging.state}`
    const isConstrained = Object.keys(service.placement).length > 0
    const wanted = service.kind === 'stateless' || isConstrained ? 1 : Math.min(service.replicas.target, activeNodes)
    if (replicas.length < wanted) return `${id} has ${replicas.length} of ${wanted} replicas`
  }
  return undefined
}
