import type {
  AppStatus,
  HealthEntity,
  HealthState,
  NodeStatus,
  PartitionStatus,
  ReplicaStatus,
  Upgrade,
} from '@ripstop/core'
import type { ReplicaRef } from '../backend.js'
import {
  hasReplicaOn,
  includes,
  intentOf,
  parametersOf,
  replicasOf,
  type AppRecord,
  type NodeRecord,
  type PartitionRecord,
  type ReleaseRecord,
} from '../membership/records.js'
import { describeKeys } from '../routing/partitioning.js'
import type { ManagerContext } from './context.js'
import type { Health } from './health.js'
import { quorumShortfall } from './partitions/quorum.js'
import { whyNotServing } from './partitions/waits.js'

/** One look at the nodes and apps, as operators see them. */
export class StatusReader {
  readonly clusterHealth: HealthState
  private readonly states = new Map<string, HealthState>()

  constructor(
    private readonly context: ManagerContext,
    private readonly health: Health,
  ) {
    const index = ({ kind, id, state, children }: HealthEntity): void => {
      if (state !== 'ok') this.states.set(`${kind} ${id}`, state)
      children.forEach(index)
    }
    const tree = health.evaluate()
    this.clusterHealth = tree.state
    index(tree)
  }

  node(node: NodeRecord): NodeStatus {
    const { name, faultDomain, upgradeDomain, properties, activation } = node
    const { map, roster, view } = this.context
    const { status, since, diskBytes } = roster.of(name)
    const records = [...map.partitions.values()]
    const replicas = records.filter((record) => hasReplicaOn(record, name)).length
    const intent = intentOf(node)
    const isDrained =
      intent === 'remove-data'
        ? replicas === 0
        : intent === 'restart' && !records.some((record) => servesOn(this.context, record, name))
    return {
      name,
      status: status === 'up' ? 'up' : 'down',
      since,
      activation: intent === 'pause' ? 'paused' : isDrained ? 'drained' : activation,
      intent,
      capacities: node.capacities && view.room.usageOf(node),
      faultDomain,
      upgradeDomain,
      properties,
      health: this.stateOf('node', name),
      replicas,
      primaries: records.filter(({ primary }) => primary?.node === name).length,
      diskBytes,
    }
  }

  app(app: AppRecord, upgrade: Upgrade | undefined): AppStatus {
    const { map } = this.context
    const release = map.release(app.release) as ReleaseRecord
    const quarantined = [...map.releases.values()].filter(
      (other) => other.app === app.name && other.quarantine !== undefined,
    )
    return {
      name: app.name,
      version: release.manifest.version,
      previousVersion: map.release(app.previousRelease)?.manifest.version,
      health: this.stateOf('app', app.name),
      deployedAt: app.deployedAt,
      parameters: parametersOf(release),
      secretNames: Object.keys(release.secrets),
      quarantined: [...new Set(quarantined.map(({ manifest }) => manifest.version))],
      upgrade,
      services: app.services.map(({ partitions: scheme, ...service }) => ({
        ...service,
        scheme,
        health: this.stateOf('service', `${app.name}/${service.name}`),
        partitions: map
          .partitionsOf(app.name, service.name)
          .sort((a, b) => a.index - b.index)
          .map((record) => this.partition(record, release.manifest.version)),
      })),
    }
  }

  private partition(record: PartitionRecord, appVersion: string): PartitionStatus {
    const { view } = this.context
    const { id, epoch, index } = record
    const obstacle = whyNotServing(this.context, record)
    const mustReturn = quorumShortfall(view, record)
    const { kind, partitions } = view.serviceOf(record)
    return {
      id,
      status: mustReturn ? 'quorumLoss' : obstacle ? 'reconfiguring' : 'ready',
      health: this.stateOf('partition', id),
      epoch,
      keys: kind === 'stateless' ? undefined : describeKeys(partitions, index),
      waiting: obstacle && { since: this.health.since(record), ...obstacle },
      mustReturn,
      // A lost replica and its replacement may share a node for a moment, and the later is the replacement.
      replicas: [...new Map(replicasOf(record).map((replica) => [replica.node, replica])).values()].map((replica) =>
        this.replica(record, replica, appVersion),
      ),
    }
  }

  private replica(record: PartitionRecord, replica: ReplicaRef, appVersion: string): ReplicaStatus {
    const { view, map } = this.context
    const isLive = view.isLive(record, replica)
    const report = isLive ? view.reportOf(replica) : undefined
    const release = map.release(report?.release) ?? map.releaseFor(record, replica.node)
    // What a deposed primary last said of itself is out of date.
    const isDeposed = report?.role === 'primary' && record.primary?.id !== replica.id
    let state = isLive ? (report?.state ?? 'opening') : 'down'
    if (isLive && includes(record.learners, replica.id)) state = 'inBuild'
    else if (isLive && (isDeposed || !includes(record.members, replica.id))) state = 'closing'
    return {
      node: replica.node,
      role: isDeposed ? 'activeSecondary' : (report?.role ?? 'none'),
      state,
      version: release?.manifest.version ?? appVersion,
      health: this.stateOf('replica', `${record.id}@${replica.node}`),
      ...(view.progress.get(replica.id) ?? { sequence: report?.log?.lastSequence ?? 0, lag: 0 }),
      listeners: report?.listeners ?? {},
      waiting: report?.waiting,
    }
  }

  private stateOf(kind: HealthEntity['kind'], id: string): HealthState {
    return this.states.get(`${kind} ${id}`) ?? 'ok'
  }
}

/** Whether calls to the partition may run on the node. */
export function servesOn({ view }: ManagerContext, record: PartitionRecord, node: string): boolean {
  if (view.serviceOf(record).kind !== 'stateless') return record.primary?.node === node
  return hasReplicaOn(record, node)
}
