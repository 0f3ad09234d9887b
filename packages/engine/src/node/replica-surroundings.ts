import {
  RipstopError,
  type Clock,
  type EventInput,
  type LogLine,
  type Random,
  type ServiceSample,
  type Settings,
  type Span,
} from '@ripstop/core'
import type { Context } from '@ripstop/sdk'
import type { ClusterMap } from '../membership/cluster-map.js'
import { ADVICE, HealthBoard } from '../membership/health-board.js'
import type { Link } from '../membership/link.js'
import type { PartitionRecord } from '../membership/records.js'
import type { AppPolicies } from '../policies/app-policies.js'
import { boundsOf } from '../routing/partitioning.js'
import type { Router } from '../routing/router.js'
import type { ReplicaHost } from '../services/replica-host.js'
import type { Lease } from '../state/state-host.js'
import type { Store, StoreChange } from '../state/store.js'
import type { NodeContext } from './node-context.js'

const ADVICE_LIFETIME_MS = 120_000

export interface SurroundingsOptions {
  store: Store
  lease: Lease
  isReadable: () => boolean
  /** Another node that its commits need, and whose disk is nearly full. */
  fullPeer?: () => string | undefined
  onHealthChange: () => void
}

/** The node, as the state and the code of one replica see it. */
export class ReplicaSurroundings implements ReplicaHost {
  readonly node: string
  readonly app: string
  readonly service: string
  readonly partition: Context['partition']
  readonly clock: Clock
  readonly random: Random
  readonly settings: Settings
  readonly map: ClusterMap
  readonly link: Link
  readonly router: Router
  readonly policies: AppPolicies
  readonly health: HealthBoard
  readonly counters: ServiceSample
  readonly store: Store
  readonly lease: Lease
  readonly isReadable: () => boolean
  operationCount = 0
  private readonly fullPeer: SurroundingsOptions['fullPeer']
  private readonly watchers = new Set<(changes: StoreChange[]) => void>()

  constructor(
    private readonly context: NodeContext,
    record: PartitionRecord,
    { store, lease, isReadable, fullPeer, onHealthChange }: SurroundingsOptions,
  ) {
    const { environment, member } = context
    this.node = context.name
    this.app = record.app
    this.service = record.service
    this.partition = describePartition(member.map, record)
    this.clock = environment.clock
    this.random = environment.random
    this.settings = context.settings
    this.map = member.map
    this.link = member.link
    this.router = context.router
    this.policies = context.apps.policiesOf(record.app)
    this.health = new HealthBoard(this.clock, onHealthChange)
    this.counters = member.telemetry.countersOf(record.app, record.service)
    this.store = store
    this.lease = lease
    this.isReadable = isReadable
    this.fullPeer = fullPeer
  }

  emit(event: EventInput): void {
    this.context.member.telemetry.emit({ ...event, ...this.place(), message: this.redact(event.message) })
  }

  log(level: LogLine['level'], message: string, data?: string): void {
    const line = { ...this.place(), level, message: this.redact(message), data: data && this.redact(data) }
    this.context.member.telemetry.log(line)
  }

  span(span: Span): void {
    this.context.member.telemetry.span(span)
  }

  redact(text: string): string {
    return this.context.apps.redact(this.app, text)
  }

  advise(property: string, description: string): void {
    const report = { source: ADVICE, property, description: this.redact(description), removeWhenExpired: true }
    this.health.set({ ...report, state: 'warning' }, ADVICE_LIFETIME_MS)
  }

  refusalOfGrowth(): RipstopError | undefined {
    const { isDiskFull, environment } = this.context
    const fullDisk = isDiskFull ? this.node : this.fullPeer?.()
    if (fullDisk === undefined && !environment.isMemoryLow()) return undefined
    const message = `The ${fullDisk ? 'disk' : 'heap'} of ${fullDisk ?? this.node} is nearly full, so writes that grow state are refused. Reads and deletes still work`
    return new RipstopError('storageFull', message, { retryAfterMs: 1_000 })
  }

  watch(listener: (changes: StoreChange[]) => void): () => void {
    const { watchers, store } = this
    watchers.add(listener)
    store.listener = (changes) => [...watchers].forEach((watcher) => watcher(changes))
    return () => {
      if (watchers.delete(listener) && watchers.size === 0) store.listener = undefined
    }
  }

  private place(): { app: string; partition: string; node: string } {
    return { app: this.app, partition: this.partition.id, node: this.node }
  }
}

function describePartition(map: ClusterMap, record: PartitionRecord): Context['partition'] {
  const { id, index } = record
  const scheme = map.serviceOf(record)?.partitions
  if (scheme?.scheme === 'named') return Object.freeze({ id, index, name: scheme.names[index] })
  return Object.freeze({ id, index, ...(scheme?.scheme === 'uniformInt64' && boundsOf(scheme, index)) })
}
