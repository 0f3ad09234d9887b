import { MAX_REPLICAS, RipstopError, sleep, type ClusterCommands, type Operation } from '@ripstop/core'
import type { ReplicaRef } from '../../backend.js'
import { includes, type PartitionRecord } from '../../membership/records.js'
import { putApp } from '../apps/services.js'
import type { ManagerContext } from '../context.js'
import { mostAdvanced, type Elections } from '../partitions/elections.js'
import { pickSuccessor, spareNodes } from '../partitions/placement.js'
import { answersOf, quorumShortfall } from '../partitions/quorum.js'
import { firstObstacle, whyNotServing, whyNotWhole } from '../partitions/waits.js'
import { satisfies } from '../view.js'

const BALANCING_POLL_MS = 10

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

function requireServing(context: ManagerContext, record: PartitionRecord): ReplicaRef {
  if (record.primary && record.successor === undefined) return record.primary
  throw new RipstopError(
    'conflict',
    `${record.id} is not ready for a move: it waits for ${whyNotServing(context, record)?.for}`,
  )
}

function isBeingBalanced(context: ManagerContext, id: string): boolean {
  const record = requireStateful(context, id)
  return (
    record.cause === 'balancing' && (record.successor !== undefined || whyNotServing(context, record) !== undefined)
  )
}

/** Nobody asked for the balancer's move or can foresee it, so it is no reason to refuse one. */
async function outwaitBalancing(context: ManagerContext, id: string): Promise<void> {
  const { clock, settings } = context
  const deadline = clock.monotonic() + settings.drainTimeoutMs + 2 * settings.leaseMs
  while (isBeingBalanced(context, id) && clock.monotonic() < deadline) await sleep(clock, BALANCING_POLL_MS)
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

/** A node that has no replica is given one first. */
export async function movePrimary(
  context: ManagerContext,
  id: string,
  destination: Destination,
  by: Mover = 'an operator',
): Promise<Operation> {
  const { map, view, operations } = context
  const { to } = destination
  if (isBeingBalanced(context, id)) await outwaitBalancing(context, id)
  const first = exempting(requireStateful(context, id), destination)
  const from = requireServing(context, first).node
  if (to === from) throw new RipstopError('conflict', `${to} is already the primary of ${id}`)
  const target =
    to ??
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
  if (view.leaderOf(first)) steer()
  return operations.start(`Move the primary of ${id} from ${from} to ${target}`, steer)
}

export async function moveSecondary(
  context: ManagerContext,
  id: string,
  from: string,
  destination: Destination,
  by: Mover = 'an operator',
): Promise<Operation> {
  const { map, operations } = context
  const { to } = destination
  if (isBeingBalanced(context, id)) await outwaitBalancing(context, id)
  const record = exempting(requireStateful(context, id), destination)
  const replica = requireReplica(context, record, from)
  if (requireServing(context, record).id === replica.id)
    throw new RipstopError('conflict', `${from} is the primary of ${id}. Move the primary instead`)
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
  return operations.start(`Move the secondary of ${id} from ${from}${to === undefined ? '' : ` to ${to}`}`, () => {
    const latest = map.requirePartition(id)
    if (includes(latest.members, replica.id) && !latest.eviction) throw new Error('No node could take the replica')
    return whyNotWhole(context, latest)
  })
}

export async function recoverPartition(context: ManagerContext, elections: Elections, id: string): Promise<Operation> {
  const { map, view, records, operations } = context
  const record = requireStateful(context, id)
  if (!quorumShortfall(view, record)) throw new RipstopError('conflict', `${id} is not in quorum loss`)
  const survivor = mostAdvanced(answersOf(view, record))
  if (!survivor && record.members.some((member) => view.isLive(record, member))) {
    throw new RipstopError('unavailable', `The replicas of ${id} that are left have not said yet what they hold`)
  }
  records.put(
    'partitions',
    id,
    elections.restartFrom(record, survivor, true, 'an operator recovered it from quorum loss'),
  )
  return operations.start(`Recover ${id}`, () => whyNotServing(context, map.requirePartition(id)))
}

export async function updateService(
  context: ManagerContext,
  input: Parameters<ClusterCommands['updateService']>[0],
): Promise<Operation> {
  const { map, operations } = context
  const app = map.requireApp(input.app)
  const old = map.requireService(app.name, input.service)
  const { replicas = old.replicas, instances = old.instances, placement = old.placement } = input
  const refuse = (problem: string): never => {
    throw new RipstopError('invalidArgument', problem)
  }
  if (old.kind === 'stateless' ? input.replicas : input.instances !== undefined) {
    refuse(`${old.name} has ${old.kind === 'stateless' ? 'instances, not replicas' : 'replicas, not instances'}`)
  }
  if (replicas.min > replicas.target || replicas.target > MAX_REPLICAS)
    refuse(`The target is from 1 to ${MAX_REPLICAS} replicas, and the minimum is at most the target`)
  if (input.instances === 0) refuse('A service has at least one instance, or -1 for one on each node')
  const service = { ...old, replicas, instances, placement }
  if (![...map.nodes.values()].some((node) => satisfies(node, placement))) refuse('No node meets that placement')
  putApp(context, { ...app, services: app.services.map((other) => (other === old ? service : other)) })
  const description = `Change the replicas, instances or placement of ${app.name}/${old.name}`
  context.emit({
    type: 'app',
    app: app.name,
    message: `The replicas, instances or placement of ${app.name}/${old.name} were changed`,
  })
  return operations.start(description, () =>
    firstObstacle(map.partitionsOf(app.name, old.name), (record) => {
      const eligible = context.view.eligibleNodes(record).map(({ name }) => name)
      const isPlaced =
        record.members.length <= context.view.targetOf(record) &&
        record.members.every(({ node }) => eligible.includes(node))
      return whyNotWhole(context, record) ?? (isPlaced ? undefined : { for: `the replicas of ${record.id} to move` })
    }),
  )
}
