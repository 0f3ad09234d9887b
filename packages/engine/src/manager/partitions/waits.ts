import type { Wait } from '@ripstop/core'
import { replicasOf, type PartitionRecord } from '../../membership/records.js'
import type { ManagerContext } from '../context.js'
import { quorumShortfall } from './quorum.js'

export type Obstacle = Omit<Wait, 'since'> & { since?: number }

/** What keeps a partition from serving, if anything does. */
export function whyNotServing({ view, map, records }: ManagerContext, record: PartitionRecord): Obstacle | undefined {
  if (view.isServing(record)) return undefined
  const { id, primary, members, recovery } = record
  if (records.failure) return { for: `the cluster's records to be stored. ${records.failure.message}` }
  const shortfall = quorumShortfall(view, record)
  if (shortfall) {
    const recover = `\`ripstop recover ${id} --yes\` goes on with the best copy left, and may lose writes`
    const { count, nodes } = shortfall
    if (nodes.length < count)
      return { for: `an operator: too many copies of ${id} are lost`, wayOut: `Restore a backup. Or ${recover}` }
    return {
      for: `${count} of ${nodes.join(', ')} to come back, for a quorum of ${id}`,
      wayOut: `Start them. Or ${recover}`,
    }
  }
  const isStateless = view.serviceOf(record).kind === 'stateless'
  const needed = isStateless ? 1 : view.minOf(record)
  if (members.length === 0 && view.availableNodes(record).length < needed) {
    const wayOut = "Start, activate or add nodes, or change the service's placement or load"
    return { for: `${needed} ${needed === 1 ? 'node' : 'nodes'} that can take ${id}`, wayOut }
  }
  if (members.length === 0) return { for: `the first replicas of ${id} to be made` }
  const replica = isStateless ? members[0] : primary
  if (!replica) return { for: `a primary of ${id} to be elected (${record.cause})` }
  if (record.successor !== undefined)
    return view.reportOf(replica)?.waiting ?? { for: `${replica.node} to hand over ${id} (${record.cause})` }
  if (!isStateless && !view.leaderOf(record)) return { for: `${replica.node} to reach a quorum of ${id}` }
  if (record.seed) return { for: `${replica.node} to load the backup of ${id}` }
  if (recovery?.isRebuilt === false) return { for: `${id} to have enough copies again` }
  if (!map.releaseFor(record, replica.node))
    return { for: `code that ${id} may run`, wayOut: 'Its version is quarantined. Deploy another' }
  return view.reportOf(replica)?.waiting ?? { for: `${id} to open on ${replica.node}` }
}

/** What keeps it from having every replica in place and ready, if anything does. */
export function whyNotWhole(context: ManagerContext, record: PartitionRecord): Obstacle | undefined {
  const { view } = context
  if (view.isWhole(record)) return undefined
  const unready = replicasOf(record).find((replica) => !view.isReady(record, replica))
  return (
    whyNotServing(context, record) ??
    view.reportOf(unready)?.waiting ?? {
      for: unready
        ? `the replica of ${record.id} on ${unready.node} to be ready`
        : `the replica set of ${record.id} to change`,
    }
  )
}

export function firstObstacle(
  records: Iterable<PartitionRecord>,
  obstacleOf: (record: PartitionRecord) => Obstacle | undefined,
): Obstacle | undefined {
  for (const record of records) {
    const obstacle = obstacleOf(record)
    if (obstacle) return obstacle
  }
  return undefined
}
