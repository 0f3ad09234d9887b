import type { ReplicaRef } from '../../backend.js'
import { includes, replicasOf, type PartitionRecord } from '../../membership/records.js'
import type { ManagerContext } from '../context.js'
import { cheapest, crowding, pickSuccessor, placeReplicas, spareNodes } from './placement.js'

/** The next step that brings a partition with a primary nearer to what its service asks for, if there is one now. */
export function adjustReplicaSet(context: ManagerContext, record: PartitionRecord): PartitionRecord | undefined {
  const { view } = context
  const leader = view.leaderOf(record)
  if (!leader || record.successor !== undefined) return undefined
  const primary = record.primary as ReplicaRef
  if (!record.previousMembers) {
    return (
      finishPreparing(context, record) ??
      moveUnfitPrimary(context, record) ??
      adjustLearners(context, record) ??
      changeMembers(context, record, leader.caughtUp) ??
      tidy(record)
    )
  }
  // The primary's own copy counts in every commit, so it cannot lead a set that it has left.
  if (!includes(record.members, primary.id)) {
    const successor = record.members.find((member) => view.isLive(record, member))
    return (
      successor && { ...record, successor: successor.id, cause: `the replica on ${primary.node} is being replaced` }
    )
  }
  return leader.settledSetVersion === record.setVersion ? { ...record, previousMembers: undefined } : undefined
}

function finishPreparing({ view }: ManagerContext, record: PartitionRecord): PartitionRecord | undefined {
  const { recovery, seed, members } = record
  const isPrepared = view.reportOf(record.primary)?.preparedEpoch === record.epoch
  if (seed) return isPrepared ? { ...record, seed: undefined } : undefined
  if (!recovery) return undefined
  if (recovery.isRebuilt) return isPrepared ? { ...record, recovery: undefined } : undefined
  if (members.length < Math.min(view.minOf(record), view.availableNodes(record).length)) return undefined
  return { ...record, recovery: recovery.isDataLost ? { ...recovery, isRebuilt: true } : undefined }
}

function moveUnfitPrimary(context: ManagerContext, record: PartitionRecord): PartitionRecord | undefined {
  const { view, map } = context
  const { id, node } = record.primary as ReplicaRef
  const isAvailable = view.servingNodes(record).includes(node)
  if (isAvailable && record.eviction?.replica !== id) return undefined
  const successor = pickSuccessor(context, record)
  const { activation } = map.requireNode(node)
  const reason =
    activation === 'active' || view.isPaused(node) ? 'no longer meets the placement constraints' : 'is being drained'
  if (successor) return { ...record, successor: successor.id, cause: isAvailable ? record.cause : `${node} ${reason}` }
  // With no secondary that could take over, the replica itself has to move.
  const hasOther = record.members.some((member) => view.availableNodes(record).some(({ name }) => name === member.node))
  if (hasOther || record.eviction || spareNodes(context, record).length === 0) return undefined
  return { ...record, eviction: { replica: id }, cause: `${node} ${reason}` }
}

/** It is to be replaced, or dropped. */
function isUnwanted(
  { view, roster, clock, settings }: ManagerContext,
  record: PartitionRecord,
  replica: ReplicaRef,
): boolean {
  if (view.isLost(record, replica) || replica.id === record.eviction?.replica) return true
  if (!view.eligibleNodes(record).some(({ name }) => name === replica.node)) return true
  const { status, changedAt, isDead } = roster.of(replica.node)
  if (status === 'up') return false
  return (
    (isDead && !view.serviceOf(record).persisted) || clock.monotonic() - changedAt >= settings.replaceReplicaAfterMs
  )
}

function adjustLearners(context: ManagerContext, record: PartitionRecord): PartitionRecord | undefined {
  const isWanted = (replica: ReplicaRef): boolean => !isUnwanted(context, record, replica)
  const members = record.members.filter(isWanted)
  const room = Math.max(0, context.view.targetOf(record) - members.length)
  const learners = record.learners.filter(isWanted).slice(0, room)
  if (learners.length < record.learners.length) return { ...record, learners }
  const added = placeReplicas(context, record, [...members, ...learners], room - learners.length)
  if (added.length > 0) return { ...record, learners: [...learners, ...added] }
  const hasNowhereToGo = room > 0 && learners.length === 0 && record.eviction !== undefined
  return hasNowhereToGo ? { ...record, eviction: undefined } : undefined
}

function changeMembers(
  context: ManagerContext,
  record: PartitionRecord,
  caughtUp: number[],
): PartitionRecord | undefined {
  const { view, loads } = context
  const primary = record.primary as ReplicaRef
  const isLive = (replica: ReplicaRef): boolean => view.isLive(record, replica)
  const [target, min] = [view.targetOf(record), view.minOf(record)]
  const unwanted = record.members.filter((member) => isUnwanted(context, record, member))
  const joining = record.learners.filter((learner) => caughtUp.includes(learner.id) && isLive(learner))
  let members = [...record.members.filter((member) => !unwanted.includes(member)), ...joining]

  while (members.length > target) {
    const others = members.filter(({ id }) => id !== primary.id)
    const surplus = cheapest(others, (member) => [
      isLive(member),
      ...[...crowding(context, member.node, members), ...loads.of('replicas', member.node, record)].map(
        (cost) => -cost,
      ),
    ])
    members = members.filter((member) => member !== surplus)
  }
  // One that still works stays until its replacement is in, and the primary until it has handed over.
  const room = Math.min(target, view.eligibleNodes(record).length || target)
  if (includes(unwanted, primary.id)) members.push(primary)
  for (const member of unwanted.filter(isLive))
    if (member.id !== primary.id && members.length < room) members.push(member)
  // Below the minimum, a dead member keeps its place, so that a commit never needs fewer copies.
  for (const member of unwanted) if (!isLive(member) && members.length < min) members.push(member)
  // Above it, one that is down stops counting, so that the rest survive another failure. It may catch up later.
  const down = members.filter((member) => !isLive(member) && !unwanted.includes(member))
  const resting = down.slice(0, Math.max(0, members.length - min))
  members = members.filter((member) => !resting.includes(member))

  if (members.length === record.members.length && members.every(({ id }) => includes(record.members, id)))
    return undefined
  const learners = [...record.learners.filter((learner) => !joining.includes(learner)), ...resting]
  return { ...record, members, previousMembers: record.members, setVersion: record.setVersion + 1, learners }
}

/** Forgets what was asked of replicas that have left. */
export function tidy(record: PartitionRecord): PartitionRecord | undefined {
  const { eviction, erased, restarts } = record
  const named = replicasOf(record)
  if (eviction && !includes(record.members, eviction.replica)) return { ...record, eviction: undefined }
  if (erased && !erased.some((id) => includes(named, id))) return { ...record, erased: undefined }
  const kept = Object.entries(restarts ?? {}).filter(([id]) => includes(named, Number(id)))
  if (kept.length === Object.keys(restarts ?? {}).length) return undefined
  return { ...record, restarts: Object.fromEntries(kept) }
}
