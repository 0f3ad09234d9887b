import type { HealthEntity, HealthPolicy, HealthReport, HealthState, ServiceHealthPolicy } from '@ripstop/core'
import type { ReplicaRef } from '../backend.js'
import type { StoredHealthReport } from '../membership/protocol.js'
import { replicasOf, type AppRecord, type NodeRecord, type PartitionRecord } from '../membership/records.js'
import type { ManagerContext } from './context.js'
import { quorumShortfall } from './partitions/quorum.js'
import { whyNotServing } from './partitions/waits.js'
import { storedReportsOf, type EntityName } from './watches.js'

const RANK: Record<HealthState, number> = { ok: 0, warning: 1, error: 2 }

/** Where the reports of an app's entities come from. An upgrade's gate sees fewer of them than an operator does. */
export interface ReportSource {
  ofApp(app: AppRecord): HealthReport[]
  ofPartition(record: PartitionRecord): HealthReport[]
  ofReplica(record: PartitionRecord, replica: ReplicaRef): HealthReport[]
  fromOutside(entity: EntityName): HealthReport[]
}

/** A report that was not renewed in time goes, or else counts as an error. */
export function currentReports(reports: StoredHealthReport[], now: number): HealthReport[] {
  return reports.flatMap(({ removeWhenExpired, app: _app, sequenceNumber: _number, ...report }): HealthReport[] => {
    if (report.expiresAt === undefined || report.expiresAt > now) return [report]
    const description = `This report was not renewed in time. It said: ${report.description || report.state}`
    return removeWhenExpired ? [] : [{ ...report, state: 'error', description, since: report.expiresAt }]
  })
}

export function outsideReportsOf({ map, clock }: ManagerContext, entity: EntityName): HealthReport[] {
  const stored = storedReportsOf(map, entity)
  return stored.length === 0 ? [] : currentReports(stored, clock.now())
}

/** Children of one kind, and the share of them that may be in error. */
type Group = [children: HealthEntity[], maxUnhealthyPercent: number | undefined]

/** An entity is as bad as its worst report, or as a group of its children: in error if too many are, else in warning. */
function judge(
  source: ReportSource,
  { kind, id }: EntityName,
  own: HealthReport[],
  groups: Group[] = [],
  policy: HealthPolicy = {},
): HealthEntity {
  const reports = [...own, ...source.fromOutside({ kind, id })]
  const entity: HealthEntity = { kind, id, state: 'ok', reports, reasons: [], children: [] }
  for (const [children, maxUnhealthyPercent = 0] of groups) {
    entity.children = entity.children.concat(children)
    const unwell = children.filter(({ state }) => state !== 'ok')
    const inError = unwell.filter(({ state }) => state === 'error')
    const worstChild = inError[0] ?? unwell[0]
    const state = inError.length > Math.ceil((children.length * maxUnhealthyPercent) / 100) ? 'error' : 'warning'
    if (!worstChild || RANK[state] <= RANK[entity.state]) continue
    entity.state = state
    entity.reasons = [
      `${id}: ${worstChild.kind} ${worstChild.id} is in ${worstChild.state}${andOthers(unwell.length - 1)}`,
      ...worstChild.reasons,
    ]
  }
  for (const report of reports) {
    const state = report.state === 'warning' && policy.considerWarningAsError ? 'error' : report.state
    if (RANK[state] <= RANK[entity.state]) continue
    entity.state = state
    entity.reasons = [`${id}: ${report.description || `${report.property} is in ${report.state}`}`]
  }
  return entity
}

function andOthers(count: number): string {
  return count === 0 ? '' : `, and ${count} more ${count === 1 ? 'is' : 'are'} not ok`
}

export function evaluateApp(
  { map }: ManagerContext,
  app: AppRecord,
  source: ReportSource,
  release = app.release,
): HealthEntity {
  const policy = map.release(release)?.manifest.healthPolicy ?? {}
  const percent = (service: string, name: keyof ServiceHealthPolicy): number | undefined =>
    policy.services?.[service]?.[name] ?? policy[name]
  const partitionsByService = new Map(app.services.map(({ name }): [string, HealthEntity[]] => [name, []]))
  for (const record of map.partitionsOf(app.name)) {
    const { id, service } = record
    const replicas = replicasOf(record).map((replica) =>
      judge(source, { kind: 'replica', id: `${id}@${replica.node}` }, source.ofReplica(record, replica), [], policy),
    )
    const group: Group = [replicas, percent(service, 'maxUnhealthyReplicasPercent')]
    const partition = judge(source, { kind: 'partition', id }, source.ofPartition(record), [group], policy)
    partitionsByService.get(service)?.push(partition)
  }
  const services = [...partitionsByService].map(([name, partitions]) => {
    const group: Group = [partitions, percent(name, 'maxUnhealthyPartitionsPercent')]
    return judge(source, { kind: 'service', id: `${app.name}/${name}` }, [], [group], policy)
  })
  const group: Group = [services, policy.maxUnhealthyServicesPercent]
  return judge(source, { kind: 'app', id: app.name }, source.ofApp(app), [group], policy)
}

/** The health tree: what nodes and apps report, and what the manager sees for itself. */
export class Health implements ReportSource {
  /** Set by the host: reports about the cluster as a whole, such as of its database. */
  clusterReports: HealthReport[] = []
  /** When each partition that is not well was first seen so. */
  private readonly troubledSince = new Map<string, number>()
  private readonly overloadedSince = new Map<string, number>()

  constructor(private readonly context: ManagerContext) {}

  evaluate(): HealthEntity {
    const { context } = this
    const { map, records, settings } = context
    for (const id of this.troubledSince.keys()) if (!map.partitions.has(id)) this.troubledSince.delete(id)
    const nodes = [...map.nodes.values()].map((node) => judge(this, { kind: 'node', id: node.name }, this.ofNode(node)))
    const apps = [...map.apps.values()].map((app) => evaluateApp(context, app, this))
    const { failure } = records
    const own = failure
      ? [systemReport('Metadata', 'error', `Nothing can fail over or change. ${failure.message}`, failure.since)]
      : []
    const groups: Group[] = [
      [nodes, settings.maxUnhealthyNodesPercent],
      [apps, settings.maxUnhealthyAppsPercent],
    ]
    return judge(this, { kind: 'cluster', id: 'cluster' }, [...own, ...this.clusterReports], groups)
  }

  fromOutside(entity: EntityName): HealthReport[] {
    return outsideReportsOf(this.context, entity)
  }

  /** For a partition that is not well. */
  since(record: PartitionRecord): number {
    const since = this.troubledSince.get(record.id) ?? this.context.clock.now()
    this.troubledSince.set(record.id, since)
    return since
  }

  /** Called whenever a partition may have changed, so that `since` is not left to when someone looks. */
  observe(record: PartitionRecord): void {
    if (this.context.view.isWhole(record)) this.troubledSince.delete(record.id)
    else this.since(record)
  }

  ofApp({ name, release: id, deployedAt }: AppRecord): HealthReport[] {
    const { map, roster, clock } = this.context
    const release = map.release(id)
    const reports = [...map.nodes.keys()].flatMap((node) => {
      const own = roster.isUp(node) ? roster.of(node).health.filter(({ app }) => app === name) : []
      return currentReports(own, clock.now()).map((report) => ({
        ...report,
        property: `${report.property} on ${node}`,
      }))
    })
    if (release?.quarantine === undefined) return reports
    const description = `Version ${release.manifest.version} is quarantined: ${release.quarantine}. Deploy a version that works`
    return [systemReport('Quarantine', 'error', description, release.crashes.at(-1) ?? deployedAt), ...reports]
  }

  ofPartition(record: PartitionRecord): HealthReport[] {
    const { view } = this.context
    const report = (property: string, state: HealthState, description: string): HealthReport[] => [
      systemReport(property, state, description, this.since(record)),
    ]
    const count = record.members.filter((member) => view.isLive(record, member)).length
    const target = view.targetOf(record)
    const isStateless = view.serviceOf(record).kind === 'stateless'
    const isUnplaced = count === 0 && view.availableNodes(record).length < view.minOf(record)
    if (quorumShortfall(view, record) || isUnplaced) {
      const obstacle = whyNotServing(this.context, record)
      return report(
        isUnplaced ? 'Placement' : 'Quorum',
        'error',
        `It waits for ${obstacle?.for}. ${obstacle?.wayOut ?? ''}`.trim(),
      )
    }
    if (count >= target) return []
    const isBelowMin = !isStateless && record.members.length > 0 && count < view.minOf(record)
    const down = replicasOf(record)
      .filter((replica) => !view.isLive(record, replica))
      .map(({ node }) => node)
    const hasRoom = view.eligibleNodes(record).filter((node) => !view.room.shortageFor(record, node)).length >= target
    const reason =
      down.length > 0 ? `none on ${down.join(', ')}` : hasRoom ? 'more are being placed' : 'too few nodes can take one'
    const description = `It has ${count} of ${target} ${isStateless ? 'instances' : 'replicas'} up: ${reason}`
    return report('Replicas', isBelowMin ? 'error' : 'warning', description)
  }

  ofReplica(_record: PartitionRecord, replica: ReplicaRef): HealthReport[] {
    return currentReports(this.context.view.reportOf(replica)?.health ?? [], this.context.clock.now())
  }

  private ofNode(node: NodeRecord): HealthReport[] {
    const { roster, view, clock } = this.context
    const { status, reason, since, health } = roster.of(node.name)
    if (status === 'down') return [systemReport('State', 'error', `${node.name} is down: ${reason}`, since)]
    const own = health.filter(({ app }) => app === undefined)
    const reports = currentReports(own, clock.now())
    const over = node.capacities && view.room.usageOf(node).find(({ used, capacity }) => used > capacity)
    if (!over) {
      this.overloadedSince.delete(node.name)
      return reports
    }
    const overSince = this.overloadedSince.get(node.name) ?? clock.now()
    this.overloadedSince.set(node.name, overSince)
    const description = `Its replicas take ${over.used} ${over.name}, and it has ${over.capacity}. They move once other nodes have room`
    return [...reports, systemReport('Capacity', 'warning', description, overSince)]
  }
}

export function systemReport(property: string, state: HealthState, description: string, since: number): HealthReport {
  return { source: 'System.Manager', property, state, description, since }
}

/** Leaves out the partitions and replicas that have nothing to show. */
export function withoutHealthy(entity: HealthEntity): HealthEntity {
  const isShown = ({ kind, state, reports, children }: HealthEntity): boolean =>
    (kind !== 'partition' && kind !== 'replica') || state !== 'ok' || reports.length > 0 || children.length > 0
  return { ...entity, children: entity.children.map(withoutHealthy).filter(isShown) }
}
