import type { ReplicaRef } from '../../backend.js'
import { LIFECYCLE_SOURCE } from '../../lifecycle/hooks.js'
import { hasReplicaOn, type PartitionRecord } from '../../membership/records.js'
import type { ManagerContext } from '../context.js'
import { currentReports } from '../health.js'
import { cheapest, crowding, spareNodes } from './placement.js'
import { amountOf } from './room.js'

/** In one round. A replica's move copies its state, so few run at once. */
const MAX_PRIMARY_MOVES = 128
const MAX_REPLICA_MOVES = 16

/**
 * Evens out replicas and primaries: first within each service, and then over all. Every move strictly narrows a gap,
 * so moves cannot undo each other.
 */
export function balance(context: ManagerContext): void {
  const { map, view, records, clock } = context
  for (const record of map.partitions.values()) if (record.exemptNodes) endExemptions(context, record)
  const all = [...map.partitions.values()]
  let replicaMoves = all.filter(({ eviction }) => eviction).length
  let primaryMoves = 0
  for (const record of all) {
    if (map.apps.get(record.app)?.upgrade || (record.pinnedUntil ?? 0) > clock.now() || !view.isWhole(record)) continue
    const successor = primaryMoves < MAX_PRIMARY_MOVES ? findPrimaryMove(context, record) : undefined
    const eviction = !successor && replicaMoves < MAX_REPLICA_MOVES ? findReplicaMove(context, record) : undefined
    if (successor) primaryMoves++
    if (eviction) replicaMoves++
    if (successor || eviction)
      records.put('partitions', record.id, { ...record, successor: successor?.id, eviction, cause: 'balancing' })
  }
}

/** A move that ignored constraints lasts while it is left alone, and its replica is there. */
function endExemptions({ records, clock }: ManagerContext, record: PartitionRecord): void {
  const { exemptNodes = [], pinnedUntil = 0, eviction } = record
  const kept = exemptNodes.filter(
    (node) => pinnedUntil > clock.now() && (hasReplicaOn(record, node) || node === eviction?.to),
  )
  if (kept.length < exemptNodes.length)
    records.put('partitions', record.id, { ...record, exemptNodes: kept.length > 0 ? kept : undefined })
}

function findPrimaryMove(context: ManagerContext, record: PartitionRecord): ReplicaRef | undefined {
  const { loads, view } = context
  if (!record.primary || view.isPaused(record.primary.node)) return undefined
  const from = loads.of('primaries', record.primary.node, record)
  const available = view.availableNodes(record).map(({ name }) => name)
  const lighter = record.members.filter(
    (member) =>
      available.includes(member.node) &&
      isSteady(context, member.node) &&
      narrowsGap(from, loads.of('primaries', member.node, record)) &&
      !hasFailedLately(context, member),
  )
  return cheapest(lighter, ({ node }) => loads.of('primaries', node, record))
}

function findReplicaMove(context: ManagerContext, record: PartitionRecord): PartitionRecord['eviction'] {
  const { loads, view } = context
  const spare = spareNodes(context, record).filter(({ name }) => isSteady(context, name))
  // Moving a primary's own replica is the last choice, as it takes a handover too.
  const isPrimary = ({ id }: ReplicaRef): number => Number(id === record.primary?.id)
  const movable = record.members
    .filter(({ node }) => !view.isPaused(node))
    .toSorted((a, b) => isPrimary(a) - isPrimary(b))
  for (const replica of movable) {
    const others = record.members.filter((member) => member !== replica)
    const [faults, upgrades] = crowding(context, replica.node, others)
    const from = loads.of('replicas', replica.node, record)
    const mustLeave = overloads(context, record, replica.node)
    const better = spare.filter(({ name }) => {
      if (mustLeave) return true
      const [newFaults, newUpgrades] = crowding(context, name, others)
      const change = newFaults - faults || newUpgrades - upgrades
      return change < 0 || (change === 0 && narrowsGap(from, loads.of('replicas', name, record)))
    })
    const to = cheapest(better, ({ name }) => [
      ...crowding(context, name, others),
      ...loads.of('replicas', name, record),
    ])
    if (to) return { replica: replica.id, to: to.name }
  }
  return undefined
}

/** As after a node came back with less capacity, or a rollback to a heavier version. Moves under way count as done. */
function overloads({ map, view, loads }: ManagerContext, record: PartitionRecord, name: string): boolean {
  const node = map.nodes.get(name)
  const load = node?.capacities && view.serviceOf(record).load
  if (!node || !load) return false
  const usage = view.room.usageOf(node, undefined, (place) => loads.of('replicas', name, place)[0])
  return usage.some((entry) => entry.used > entry.capacity && amountOf(load, entry.name) > 0)
}

function narrowsGap([fromService, fromAll]: [number, number], [toService, toAll]: [number, number]): boolean {
  return fromService - toService >= 2 || (fromService - toService === 1 && fromAll - toAll >= 2)
}

/** It may be ready as a secondary, and yet fail again as primary. */
function hasFailedLately({ view, clock }: ManagerContext, replica: ReplicaRef): boolean {
  const reports = currentReports(view.reportOf(replica)?.health ?? [], clock.now())
  return reports.some(({ source, state }) => source === LIFECYCLE_SOURCE && state === 'error')
}

/** A node that has only just come up may be about to go down again. */
function isSteady({ roster, clock, settings }: ManagerContext, node: string): boolean {
  return clock.monotonic() - roster.of(node).changedAt >= settings.balanceIntervalMs
}
