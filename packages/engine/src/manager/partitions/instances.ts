import type { ReplicaRef } from '../../backend.js'
import type { PartitionRecord } from '../../membership/records.js'
import type { ManagerContext } from '../context.js'
import { placeReplicas } from './placement.js'
import { tidy } from './replica-sets.js'

/** The next step towards the instances that a stateless service asks for, if there is one now. */
export function adjustInstances(context: ManagerContext, record: PartitionRecord): PartitionRecord | undefined {
  const { view } = context
  const target = view.targetOf(record)
  const available = view.servingNodes(record)
  const isReady = (instance: ReplicaRef): boolean => view.isReady(record, instance)
  const live = record.members.filter((instance) => view.isLive(record, instance))
  const staying = live
    .filter(({ id, node }) => available.includes(node) && id !== record.eviction?.replica)
    .slice(0, target)
  const added = placeReplicas(context, record, staying, target - staying.length)
  const unwanted = live.filter((instance) => !staying.includes(instance))
  // The last instance that serves stays until another does.
  const isNeeded = unwanted.some(isReady) && !staying.some(isReady) && target > 0
  const leaving = isNeeded ? [] : unwanted
  const closing = record.previousMembers ?? []
  const stillClosing = closing.filter((instance) => view.reportOf(instance)?.presence === 'present')
  if (
    live.length === record.members.length &&
    added.length + leaving.length === 0 &&
    stillClosing.length === closing.length
  ) {
    return tidy(record)
  }
  const previousMembers = [...stillClosing, ...leaving]
  return {
    ...record,
    members: [...live.filter((instance) => !leaving.includes(instance)), ...added],
    previousMembers: previousMembers.length > 0 ? previousMembers : undefined,
  }
}
