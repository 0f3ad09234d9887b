import { repeat, type Clock, type ClusterApi, type EventInput, type LogLine, type Settings } from '@ripstop/core'
import type { BlobStore, MetadataStore } from '../backend.js'
import type { Environment } from '../environment.js'
import type { ClusterMap } from '../membership/cluster-map.js'
import { Link } from '../membership/link.js'
import { MANAGER } from '../membership/protocol.js'
import type { Change, NodeRecord, PartitionRecord } from '../membership/records.js'
import { redactSecrets } from '../membership/secrets.js'
import type { Front } from '../routing/front.js'
import { Requests } from '../routing/requests.js'
import { createApi } from './api.js'
import { Upgrades } from './apps/upgrades.js'
import { BlobKeeper } from './blob-keeper.js'
import type { ManagerContext, NodeHost } from './context.js'
import { Health } from './health.js'
import { NodeRemovals } from './node-removals.js'
import { Operations } from './operations.js'
import { balance } from './partitions/balancer.js'
import { Loads } from './partitions/placement.js'
import { Reconciler } from './partitions/reconciler.js'
import { Records } from './records.js'
import { ReportIntake } from './report-intake.js'
import { Roster, type Presence } from './roster.js'
import { TelemetryHub, type TelemetryFeed } from './telemetry-hub.js'
import { View } from './view.js'

export interface ManagerOptions {
  mode: 'embedded' | 'postgres'
  metadata: MetadataStore
  /** What `metadata.open()` gave. */
  opened: { term: number; entries: Map<string, string> }
  blobs: BlobStore
  /** Carries the calls that operators make. */
  front: Front
  feed: TelemetryFeed
  host?: NodeHost
}

const TICK_MS = 50

/** Decides who holds and leads each partition, and which code runs where. Give it the environment of a `Fence`. */
export class Manager implements ManagerContext {
  readonly mode: ManagerOptions['mode']
  readonly clock: Clock
  readonly records: Records
  readonly map: ClusterMap
  readonly link: Link
  readonly roster: Roster
  readonly view: View
  readonly loads = new Loads()
  readonly operations: Operations
  readonly requests: Requests
  readonly blobs: BlobKeeper
  readonly host: NodeHost | undefined
  readonly health = new Health(this)
  readonly api: ClusterApi

  private readonly telemetry: TelemetryHub
  private readonly reconciler = new Reconciler(this, (record) => this.health.observe(record))
  private readonly intake = new ReportIntake(this, (partition) => this.touch(partition))
  private readonly upgrades = new Upgrades(this)
  private readonly removals = new NodeRemovals(this)
  /** Until every node has been heard from or given up on, silence means nothing. */
  private isWarm = false
  private isStopping = false
  private isPassScheduled = false
  private lastTickAt: number
  private balanceAt: number
  private roundsWithoutChange = 0

  constructor(
    readonly environment: Environment,
    readonly settings: Settings,
    { mode, metadata, opened: { term, entries }, blobs, front, feed, host }: ManagerOptions,
  ) {
    const { clock } = environment
    this.mode = mode
    this.clock = clock
    this.host = host
    this.telemetry = new TelemetryHub(clock, term, feed)
    this.records = new Records(metadata, clock, entries, {
      onPut: (change, old) => this.notePut(change, old),
      onDurable: () => {
        this.roster.publish()
        this.passSoon()
      },
    })
    this.map = this.records.draft
    for (const record of this.map.partitions.values()) this.loads.count(record, 1)
    this.link = new Link(environment, MANAGER)
    this.roster = new Roster(this.link, clock, settings, this.records, term, {
      onHeartbeat: (from, heartbeat, presence, isCurrent) => {
        this.telemetry.take(heartbeat, presence)
        for (const outcome of heartbeat.samples?.outcomes ?? []) this.upgrades.throwRates.add(outcome)
        if (isCurrent) this.intake.take(from, heartbeat, presence)
      },
      onStatusChange: (node, presence) => this.noteStatus(node, presence),
      onRestart: (node) => this.intake.forgetNode(node),
    })
    this.view = new View(this.map, this.roster, mode === 'postgres')
    this.operations = new Operations(environment, this.records)
    this.requests = new Requests(this.link, this.records.durable, clock)
    this.blobs = new BlobKeeper(blobs, clock, [this.map, this.records.durable])
    this.link.serve('blob', (name: string) => blobs.get(name))
    this.api = createApi(this, {
      front,
      health: this.health,
      intake: this.intake,
      upgrades: this.upgrades,
      removals: this.removals,
      elections: this.reconciler.elections,
    })
    this.lastTickAt = clock.monotonic()
    this.balanceAt = this.lastTickAt + settings.balanceIntervalMs
    repeat(clock, TICK_MS, () => this.tick())
  }

  /** An engine died. Start that engine's node only once this has resolved, so that it loads no quarantined code. */
  async noteCrash({ reason, release }: { reason: string; release?: number }): Promise<void> {
    if (release !== undefined) this.upgrades.blame(release, this.redact(reason))
    await this.records.synced()
  }

  /** For a node that joins by itself. One that was known keeps its activation, unless another is given. */
  async registerNode(node: Omit<NodeRecord, 'activation'> & Partial<NodeRecord>): Promise<void> {
    const known = this.map.nodes.get(node.name)
    this.records.put('nodes', node.name, { activation: known?.activation ?? 'active', intent: known?.intent, ...node })
    if (!known) this.emit({ type: 'node', node: node.name, message: `${node.name} joined` })
    await this.records.synced()
  }

  /** The cluster is stopping, so its primaries step down and nobody should take their place. */
  standDown(): void {
    this.isStopping = true
  }

  flushTelemetry(): void {
    this.telemetry.flush()
  }

  emit(event: EventInput): void {
    this.telemetry.emit({ ...event, message: this.redact(event.message) })
  }

  logFromApp(release: number | undefined, level: LogLine['level'], message: string): void {
    this.telemetry.log({
      at: this.clock.now(),
      level,
      app: this.map.release(release)?.app,
      message: this.redact(message),
    })
  }

  markStatusChanged(): void {
    this.roundsWithoutChange = 0
    this.telemetry.markStatusChanged()
  }

  private redact(text: string): string {
    return redactSecrets(this.map, undefined, text)
  }

  private notePut([table, key, record]: Change, old: unknown): void {
    if (table === 'counters') return
    this.markStatusChanged()
    if (table === 'partitions') {
      this.loads.count(old as PartitionRecord | undefined, -1)
      this.loads.count(record, 1)
      this.view.room.count(old as PartitionRecord | undefined, -1)
      this.view.room.count(record, 1)
      if (old) this.intake.forgetDropped(old as PartitionRecord, record)
      this.touch(key)
    } else if (table === 'nodes') this.touchAll()
    else if (table === 'apps') for (const { id } of this.map.partitionsOf(key)) this.touch(id)
    else if (table === 'releases' && !record) this.upgrades.throwRates.forget(Number(key))
  }

  private noteStatus(node: string, { status, reason }: Presence): void {
    if (status === 'up') this.emit({ type: 'nodeUp', node, message: `${node} is up` })
    else this.emit({ type: 'nodeDown', severity: 'error', node, message: `${node} is down: ${reason}` })
    this.markStatusChanged()
    this.touchAll()
  }

  private touch(partition: string): void {
    this.reconciler.touch(partition)
    this.passSoon()
  }

  private touchAll(): void {
    this.reconciler.touchAll()
    this.passSoon()
  }

  private passSoon(): void {
    if (this.isPassScheduled) return
    this.isPassScheduled = true
    this.clock.defer(() => {
      this.isPassScheduled = false
      this.pass()
    })
  }

  private pass(): void {
    this.isWarm ||= [...this.map.nodes.keys()].every((node) => this.roster.of(node).status !== 'unknown')
    if (!this.isWarm || this.isStopping) return
    this.reconciler.run()
    this.upgrades.run()
    this.operations.checkAll()
  }

  /** Two rounds of balancing have seen the cluster just as it is, and no operator's hold is about to end. */
  private isAtRest(): boolean {
    const recently = this.clock.now() - 2 * this.settings.balanceIntervalMs
    const isHeld = ({ pinnedUntil = 0 }: PartitionRecord): boolean => pinnedUntil > recently
    return ++this.roundsWithoutChange > 2 && ![...this.map.partitions.values()].some(isHeld)
  }

  private tick(): void {
    const now = this.clock.monotonic()
    this.roster.tick(Math.max(0, now - this.lastTickAt - 2 * TICK_MS))
    this.lastTickAt = now
    this.intake.tick()
    this.blobs.tick()
    this.removals.tick()
    this.reconciler.touchUnsettled()
    this.pass()
    if (now < this.balanceAt || !this.isWarm || this.isStopping) return
    this.balanceAt = now + this.settings.balanceIntervalMs
    if (this.isAtRest()) return
    // Room that has come free may be what another partition lacks.
    if ([...this.map.nodes.values()].some(({ capacities }) => capacities)) this.touchAll()
    balance(this)
  }
}
