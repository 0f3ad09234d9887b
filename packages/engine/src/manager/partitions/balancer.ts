import type { ReplicaRef } from '../../backend.js'
import { LIFECYCLE_SOURCE } from '../../lifecycle/hooks.js'
import type { PartitionRecord } from '../../membership/records.js'
import type { ManagerContext } from '../context.js'
import { currentReports } from '../health.js'
import { cheapest, crowding, spareNodes } from './placement.js'

/** In one round. A replica's move copies its state, so few run at once. */
const MAX_PRIMARY_MOVES = 128
const MAX_REPLICA_MOVES = 16

/**
 * Evens out replicas and primaries: first within each service, and then over all. Every move strictly narrows a gap,
 * so moves cannot undo each other.
 */
export function balance(context: ManagerContext): void {
  const { map, view, records, clock } = context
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

function findPrimaryMove(context: ManagerContext, record: PartitionRecord): ReplicaRef | undefined {
  const { loads, view } = context
  if (!record.primary) return undefined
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
  const { loads } = context
  const spare = spareNodes(context, record).filter(({ name }) => isSteady(context, name))
  // Moving a primary's own replica is the last choice, as it takes a handover too.
  const isPrimary = ({ id }: ReplicaRef): number => Number(id === record.primary?.id)
  const movable = record.members.toSorted((a, b) => isPrimary(a) - isPrimary(b))
  for (const replica of movable) {
    const others = record.members.filter((member) => member !== replica)
    const [faults, upgrades] = crowding(context, replica.node, others)
    const from = loads.of('replicas', replica.node, record)
    const better = spare.filter(({ name }) => {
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
