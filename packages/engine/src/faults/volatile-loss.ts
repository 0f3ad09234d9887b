import type { Fault } from '@ripstop/core'
import type { ManagerContext, NodeHost } from '../manager/context.js'
import { VOLATILE_PATIENCE_LEASES } from '../manager/partitions/elections.js'
import { votersOf } from '../manager/partitions/quorum.js'
import { majorityOf } from '../storage/node-folders.js'

/** Says what volatile state a fault would erase, if any, by stopping nodes or by cutting them off for long. */
export function describeVolatileLoss(
  { map, view, settings }: ManagerContext,
  host: NodeHost,
  fault: Fault,
  durationMs = Infinity,
): string | undefined {
  const isLong = durationMs >= VOLATILE_PATIENCE_LEASES * settings.leaseMs
  const taken =
    fault.kind === 'stop-node' || fault.kind === 'restart-node' ? [fault.node] : isLong ? cutOffBy(fault) : []
  const cutOff = [...host.conditions.faults.values()].flatMap(cutOffBy)
  const [first, ...others] = [...map.partitions.values()].filter((record) => {
    const { kind, persisted, keepsNoState } = view.serviceOf(record)
    if (kind === 'stateless' || persisted || keepsNoState) return false
    const copies = votersOf(record).filter((copy) => host.isNodeRunning(copy.node) && !view.isLost(record, copy))
    const left = copies.filter(({ node }) => !taken.includes(node) && !cutOff.includes(node))
    // The copies that are left must meet every write quorum.
    const { length } = record.members
    return copies.some(({ node }) => taken.includes(node)) && left.length <= length - majorityOf(length)
  })
  if (!first) return undefined
  const more = others.length > 0 ? ` and ${others.length} more` : ''
  return `This erases the state of ${first.id}${more}: it is volatile, and needs its copy in the memory of ${taken.join(' or ')}`
}

function cutOffBy(fault: Fault): string[] {
  return fault.kind === 'isolate-node' ? [fault.node] : fault.kind === 'network-partition' ? fault.nodes : []
}
