import type { ParameterValue, Placement, PropertyConstraint } from '@ripstop/core'
import type { LogStatus, ReplicaRef } from '../backend.js'
import type { ClusterMap } from '../membership/cluster-map.js'
import type { ReplicaReport } from '../membership/protocol.js'
import { intentOf, type NodeRecord, type PartitionRecord, type ServiceRecord } from '../membership/records.js'
import { Room } from './partitions/room.js'
import type { Roster } from './roster.js'

/** What the records ask for, joined with what the nodes say that they have. */
export class View {
  /** The latest of each replica, from its node's present incarnation. A replica without one is unknown. */
  readonly reports = new Map<number, ReplicaReport & { node: string }>()
  readonly progress = new Map<number, { sequence: number; lag: number }>()
  readonly room: Room

  constructor(
    private readonly map: ClusterMap,
    private readonly roster: Roster,
    private readonly isPostgres: boolean,
  ) {
    this.room = new Room(map)
  }

  serviceOf(record: PartitionRecord): ServiceRecord {
    return this.map.serviceOf(record) as ServiceRecord
  }

  /** The database holds its log, so its replicas are only caches, and any one of them will do. */
  hasSharedLog(record: PartitionRecord): boolean {
    return this.isPostgres && this.serviceOf(record).persisted
  }

  /** Nothing from a node that is down. */
  reportOf(replica: ReplicaRef | undefined): ReplicaReport | undefined {
    return replica && this.roster.isUp(replica.node) ? this.reports.get(replica.id) : undefined
  }

  /** Its copy will never come back. */
  isLost(record: PartitionRecord, { id, node }: ReplicaRef): boolean {
    const presence = this.reports.get(id)?.presence ?? 'present'
    return presence !== 'present' || !this.map.nodes.has(node) || (record.erased?.includes(id) ?? false)
  }

  isLive(record: PartitionRecord, replica: ReplicaRef): boolean {
    return this.roster.isUp(replica.node) && !this.isLost(record, replica) && !record.stopped?.includes(replica.id)
  }

  /** Its code is open in its role, and it has done every restart that was asked of it. */
  isReady(record: PartitionRecord, replica: ReplicaRef): boolean {
    const report = this.reportOf(replica)
    const isRestarted = (report?.restarts ?? 0) >= (record.restarts?.[replica.id] ?? 0)
    return report?.state === 'ready' && isRestarted && this.isLive(record, replica)
  }

  /** Of the primary, once it has taken over the log in this epoch. */
  leaderOf(record: PartitionRecord): LogStatus['leader'] {
    const log = this.reportOf(record.primary)?.log
    return log?.epoch === record.epoch ? log.leader : undefined
  }

  isServing(record: PartitionRecord): boolean {
    const { primary, members, successor } = record
    if (this.serviceOf(record).kind === 'stateless') return members.some((instance) => this.isReady(record, instance))
    if (!primary || successor !== undefined || !this.leaderOf(record)) return false
    return this.isReady(record, primary) && this.reportOf(primary)?.role === 'primary'
  }

  /** Serving, with every replica in place and ready, and no change under way. */
  isWhole(record: PartitionRecord): boolean {
    const { members, previousMembers, learners, eviction } = record
    if (previousMembers || eviction || learners.length > 0 || !this.isServing(record)) return false
    const hasEnough = members.length >= Math.min(this.targetOf(record), this.availableNodes(record).length)
    return hasEnough && members.every((member) => this.isReady(record, member))
  }

  /** Where its replicas may stay. */
  eligibleNodes(record: PartitionRecord): NodeRecord[] {
    const { placement } = this.serviceOf(record)
    return [...this.map.nodes.values()].filter(
      (node) =>
        node.activation !== 'removing' &&
        intentOf(node) !== 'remove-data' &&
        (satisfies(node, placement) || record.exemptNodes?.includes(node.name)),
    )
  }

  /** Where new replicas and primaries may go. */
  availableNodes(record: PartitionRecord): NodeRecord[] {
    return this.eligibleNodes(record).filter(
      (node) => node.activation === 'active' && this.roster.isUp(node.name) && !this.room.shortageFor(record, node),
    )
  }

  isPaused(name: string): boolean {
    const node = this.map.nodes.get(name)
    return node !== undefined && intentOf(node) === 'pause'
  }

  /** Where its primary and instances may stay: a paused node takes nothing new, but keeps what it has. */
  servingNodes(record: PartitionRecord): string[] {
    const available = this.availableNodes(record).map(({ name }) => name)
    const paused = record.members.filter(
      (member) =>
        this.isPaused(member.node) &&
        this.isLive(record, member) &&
        this.eligibleNodes(record).some(({ name }) => name === member.node),
    )
    return [...available, ...paused.map(({ node }) => node)]
  }

  targetOf(record: PartitionRecord): number {
    const { kind, instances, replicas } = this.serviceOf(record)
    if (kind !== 'stateless') return replicas.target
    return instances === -1 ? this.servingNodes(record).length : instances
  }

  /** A cluster cannot be asked for more copies than it has nodes. */
  minOf(record: PartitionRecord): number {
    if (this.hasSharedLog(record)) return 1
    return Math.max(1, Math.min(this.serviceOf(record).replicas.min, this.eligibleNodes(record).length))
  }
}

export function satisfies(node: NodeRecord, placement: Placement): boolean {
  for (const property in placement) {
    const { name, faultDomain, upgradeDomain } = node
    const properties = new Map(Object.entries({ ...node.properties, name, faultDomain, upgradeDomain }))
    const value = properties.get(property)
    if (value === undefined || !matches(value, placement[property] as PropertyConstraint)) return false
  }
  return true
}

/** A property that came from a command line is text, so values are compared as text. */
function matches(value: ParameterValue, constraint: PropertyConstraint): boolean {
  if (typeof constraint !== 'object') return String(value) === String(constraint)
  if (Array.isArray(constraint)) return constraint.some((option: ParameterValue) => matches(value, option))
  const { not, min, max } = constraint as Exclude<PropertyConstraint, ParameterValue | readonly ParameterValue[]>
  if (not !== undefined && matches(value, not)) return false
  return (min === undefined || Number(value) >= min) && (max === undefined || Number(value) <= max)
}
