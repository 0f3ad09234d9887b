import { RipstopError, type Operation } from '@ripstop/core'
import type { ReplicaRef } from '../../backend.js'
import { includes, type PartitionRecord } from '../../membership/records.js'
import type { ManagerContext } from '../context.js'
import type { Progress } from '../operations.js'
import { pickSuccessor, spareNodes } from '../partitions/placement.js'
import { quorumShortfall } from '../partitions/quorum.js'
import { whyNotServing, whyNotWhole } from '../partitions/waits.js'

export function requireStateful({ map, view }: ManagerContext, id: string): PartitionRecord {
  const record = map.requirePartition(id)
  if (view.serviceOf(record).kind !== 'stateless') return record
  throw new RipstopError('invalidArgument', `${id} is stateless: it has instances, and no primary or secondaries`)
}

export function requireReplica({ map }: ManagerContext, record: PartitionRecord, node: string): ReplicaRef {
  map.requireNode(node)
  const replica = [...record.learners, ...record.members].find((candidate) => candidate.node === node)
  if (replica) return replica
  throw new RipstopError(
    'notFound',
    `${record.id} has no replica on ${node}, only on ${record.members.map((member) => member.node).join(', ')}`,
  )
}

function checkAvailable({ map, view, roster }: ManagerContext, record: PartitionRecord, node: string): void {
  const target = map.requireNode(node)
  if (view.availableNodes(record).some(({ name }) => name === node)) return
  const refuse = (reason: string): never => {
    throw new RipstopError('conflict', `${node} ${reason}`)
  }
  if (!roster.isUp(node)) refuse('is down')
  if (target.activation !== 'active') refuse(view.isPaused(node) ? 'is paused' : 'is drained')
  const shortage = view.room.shortageFor(record, target)
  if (shortage)
    refuse(`has no room for ${record.id}: ${shortage.used} of its ${shortage.capacity} ${shortage.name} are taken`)
  refuse(`does not meet the placement constraints of ${record.service}`)
}

export interface Destination {
  to?: string
  ignoreConstraints?: boolean
}

/** The record as the move sees it. The exemption is stored only if the move is. */
function exempting(record: PartitionRecord, { to, ignoreConstraints }: Destination): PartitionRecord {
  if (!ignoreConstraints) return record
  if (to === undefined) throw new RipstopError('invalidArgument', 'A move that ignores constraints must name its node')
  return { ...record, exemptNodes: [...new Set([...(record.exemptNodes ?? []), to])] }
}

/** Who asked, for the timeline. Balancing leaves an operator's choice alone for a while. */
export type Mover = 'an operator' | 'Chaos'

function putMove(
  { records, clock, settings }: ManagerContext,
  record: PartitionRecord,
  move: Partial<PartitionRecord>,
  by: Mover,
): void {
  const pinnedUntil = by === 'Chaos' ? record.pinnedUntil : clock.now() + settings.operatorMoveHoldMs
  records.put('partitions', record.id, { ...record, ...move, pinnedUntil, cause: `moved by ${by}` })
}

interface Move {
  description: string
  progress: Progress
}

/**
 * A move is planned from where the primary is. Nobody can foresee a handover or an election, so one that is under way
 * is no reason to refuse: the operation waits until the partition has a primary again, and plans then.
 */
async function startMove(
  context: ManagerContext,
  id: string,
  { to }: Destination,
  description: string,
  plan: (primary: ReplicaRef, hasWaited: boolean) => Move,
): Promise<Operation> {
  const { map, view, operations } = context
  const record = requireStateful(context, id)
  const planIfSettled = (latest: PartitionRecord, hasWaited: boolean): Move | undefined =>
    latest.primary && latest.successor === undefined && view.leaderOf(latest)
      ? plan(latest.primary, hasWaited)
      : undefined
  let move = planIfSettled(record, false)
  if (move) return operations.start(move.description, move.progress)
  if (to !== undefined) map.requireNode(to)
  if (quorumShortfall(view, record))
    throw new RipstopError(
      'conflict',
      `${id} is not ready for a move: it waits for ${whyNotServing(context, record)?.for}`,
    )
  return operations.start(description, () => {
    const latest = map.requirePartition(id)
    move ??= planIfSettled(latest, true)
    return move ? move.progress() : whyNotServing(context, latest)
  })
}

const towards = ({ to }: Destination): string => (to === undefined ? '' : ` to ${to}`)

/** A node that has no replica is given one first. */
export function movePrimary(
  context: ManagerContext,
  id: string,
  destination: Destination,
  by: Mover = 'an operator',
): Promise<Operation> {
  const description = `Move the primary of ${id}${towards(destination)}`
  return startMove(context, id, destination, description, ({ node: from }, hasWaited) => {
    if (destination.to !== from) return planPrimaryMove(context, id, from, destination, by)
    if (!hasWaited) throw new RipstopError('conflict', `${from} is already the primary of ${id}`)
    putMove(context, context.map.requirePartition(id), {}, by)
    return { description, progress: () => undefined }
  })
}

function planPrimaryMove(context: ManagerContext, id: string, from: string, destination: Destination, by: Mover): Move {
  const { map } = context
  const first = exempting(map.requirePartition(id), destination)
  const target =
    destination.to ??
    pickSuccessor(context, first)?.node ??
    (first.members.length === 1 ? spareNodes(context, first)[0]?.name : undefined)
  if (target === undefined) throw new RipstopError('conflict', `${id} has no ready secondary to take over`)
  checkAvailable(context, first, target)
  let hasArrived = false
  const steer = (): ReturnType<typeof whyNotServing> => {
    const record = exempting(map.requirePartition(id), destination)
    hasArrived ||= record.primary?.node === target
    if (hasArrived && record.primary?.node !== target)
      throw new Error(`${target} took over, but did not stay primary: ${record.cause}`)
    if (hasArrived || !record.primary || record.successor !== undefined) return whyNotServing(context, record)
    checkAvailable(context, record, target)
    const successor = pickSuccessor(context, record, (node) => node === target)
    const hasReplica = [...record.members, ...record.learners].some(({ node }) => node === target)
    if (successor) putMove(context, record, { successor: successor.id }, by)
    else if (!hasReplica && !record.eviction) {
      const leaving = record.members.find((member) => member.id !== record.primary?.id) ?? record.primary
      putMove(context, record, { eviction: { replica: leaving.id, to: target } }, by)
    }
    return { for: `${id} to be ready on ${target}` }
  }
  steer()
  return { description: `Move the primary of ${id} from ${from} to ${target}`, progress: steer }
}

export function moveSecondary(
  context: ManagerContext,
  id: string,
  from: string,
  destination: Destination,
  by: Mover = 'an operator',
): Promise<Operation> {
  const description = `Move the secondary of ${id} from ${from}${towards(destination)}`
  return startMove(context, id, destination, description, (primary) => {
    if (primary.node === from)
      throw new RipstopError('conflict', `${from} is the primary of ${id}. Move the primary instead`)
    return { description, progress: evictSecondary(context, id, from, destination, by) }
  })
}

function evictSecondary(
  context: ManagerContext,
  id: string,
  from: string,
  destination: Destination,
  by: Mover,
): Progress {
  const { map } = context
  const { to } = destination
  const record = exempting(map.requirePartition(id), destination)
  const replica = requireReplica(context, record, from)
  if (record.eviction || !includes(record.members, replica.id))
    throw new RipstopError('conflict', `A replica of ${id} is being moved or built already`)
  if (to !== undefined) checkAvailable(context, record, to)
  if (!spareNodes(context, record).some(({ name }) => name === (to ?? name))) {
    throw new RipstopError(
      'conflict',
      to === undefined ? `No other node can take a replica of ${id}` : `${to} already has a replica of ${id}`,
    )
  }
  putMove(context, record, { eviction: { replica: replica.id, to } }, by)
  return () => {
    const latest = map.requirePartition(id)
    if (includes(latest.members, replica.id) && !latest.eviction) throw new Error('No node could take the replica')
    return whyNotWhole(context, latest)
  }
}
