import { repeat, RipstopError, type Settings } from '@ripstop/core'
import { ActorExecutor } from '../actors/actor-executor.js'
import type { LogBackend, LogBackendOptions } from '../backend.js'
import type { Environment } from '../environment.js'
import { Member } from '../membership/member.js'
import type { ReplicaReport, Samples } from '../membership/protocol.js'
import { includes, replicasOf, type Change, type PartitionRecord } from '../membership/records.js'
import { QuorumBackend } from '../replication/quorum-backend.js'
import type { CallMessage, ProbeMessage, ReleaseMessage, Ticket } from '../routing/messages.js'
import type { ReplicaRequest, Survey } from '../routing/requests.js'
import { Router } from '../routing/router.js'
import { Store } from '../state/store.js'
import { BackupCuts } from './backup-cuts.js'
import { HostedApps } from './hosted-apps.js'
import { Instance } from './instance.js'
import type { NodeContext } from './node-context.js'
import { handlersOf } from './replica-requests.js'
import type { Replica } from './replica.js'
import { StatefulReplica } from './stateful-replica.js'
import { answerSurvey } from './survey.js'

export interface NodeOptions {
  name: string
  /** Higher at each start of the node. */
  incarnation: number
  /** For persisted partitions. */
  createLogs(options: LogBackendOptions<Store>): LogBackend<Store>
  /** The node cannot go on. Its owner is to close its fence and `abort` it. */
  onFailure(error: unknown): void
}

const STORAGE_SOURCE = 'System.Storage'
const DAMAGE_SHOWN_MS = 600_000

/** Hosts the replicas that the map puts here, and carries their calls. Give it the environment of a `Fence`. */
export class Node implements NodeContext {
  readonly name: string
  readonly member: Member
  readonly router: Router
  readonly apps: HostedApps
  readonly ticking = new Set<Replica>()
  isStopping = false
  private drainedMs = 0
  hasFollowed = false

  private readonly persistedLogs: LogBackend<Store>
  private readonly volatileLogs: LogBackend<Store>
  private readonly backups: BackupCuts
  private readonly replicas = new Map<number, Replica>()
  /** By the partition's uid, which is how calls find them. */
  private readonly statefulReplicas = new Map<number, StatefulReplica>()
  /** For each partition, the replicas that its record puts here, including those whose files are lost. */
  private readonly placed = new Map<string, number[]>()
  /** Dropped, and still running their closing hooks. */
  private readonly leaving = new Set<Replica>()

  constructor(
    readonly environment: Environment,
    readonly settings: Settings,
    options: NodeOptions,
  ) {
    const { name, incarnation } = options
    this.name = name
    this.member = new Member(environment, settings, name, incarnation)
    this.apps = new HostedApps(environment, this.member)
    this.backups = new BackupCuts(environment.clock)
    this.member.watch((changes) => this.follow(changes))
    this.member.sample = () => this.sample()
    this.router = new Router(environment, this.member, settings)
    const logOptions: LogBackendOptions<Store> = {
      node: name,
      incarnation,
      send: (to, message) => this.member.link.send(to, message),
      createMachine: () => new Store(),
      fail: (error) => options.onFailure(error),
    }
    this.persistedLogs = options.createLogs(logOptions)
    this.volatileLogs = new QuorumBackend(environment, settings, logOptions, 'memory')
    this.listen()
  }

  get drainMs(): number {
    return Math.max(0, this.settings.drainTimeoutMs - this.drainedMs)
  }

  get isDiskFull(): boolean {
    return this.persistedLogs.isFull
  }

  isVacating(partition: string): boolean {
    return [...this.leaving].some(({ record }) => record.id === partition)
  }

  /** Reads what the node had stored. */
  async recover(): Promise<void> {
    const damage = await this.persistedLogs.recover()
    if (damage === undefined) return
    const description = `${damage}. The node's replicas are rebuilt from the other nodes`
    this.member.telemetry.emit({ type: 'storage', severity: 'error', node: this.name, message: description })
    const report = { source: STORAGE_SOURCE, property: 'Damaged files', description, removeWhenExpired: true }
    this.member.health.set({ ...report, state: 'warning' }, DAMAGE_SHOWN_MS)
  }

  start(): void {
    const { clock } = this.environment
    this.member.start()
    repeat(clock, this.settings.heartbeatMs, () => {
      const now = clock.now()
      for (const replica of this.ticking) replica.tick(now)
    })
  }

  /** Drains calls and runs the closing hooks. The logs go on replicating until the fence closes. */
  async stop(drainedMs = 0): Promise<void> {
    this.isStopping = true
    this.drainedMs = drainedMs
    await Promise.all([...this.replicas.values(), ...this.leaving].map((replica) => replica.closed()))
    this.member.beat()
  }

  /** Frees what the code of a crashed node holds, such as ports. No hook runs. */
  abort(): void {
    for (const replica of [...this.replicas.values(), ...this.leaving]) replica.abort()
  }

  private listen(): void {
    const { link } = this.member
    const addressee = ({ partition, epoch }: Ticket): Replica | undefined => {
      const replica = this.statefulReplicas.get(partition) ?? this.replicas.get(epoch)
      return replica?.record.uid === partition ? replica : undefined
    }
    link.on<CallMessage>('call', (from, message) => addressee(message)?.receiveCall(from, message))
    link.on<ProbeMessage>('probe', (_from, message) => addressee(message)?.primary?.probe(message))
    link.on<ReleaseMessage>('release', (_from, { partition, id }) => {
      const primary = this.statefulReplicas.get(partition)?.primary
      if (primary?.isServing) primary.receipts.release(id)
    })
    link.fallback = (from, message) => {
      this.persistedLogs.receive(from, message)
      this.volatileLogs.receive(from, message)
    }
    const askReplica = ({ replica: id, method, input }: ReplicaRequest, from: string): unknown => {
      const replica = this.replicas.get(id)
      if (replica instanceof StatefulReplica) return handlersOf(replica, from, this.backups)[method](input as never)
      throw new RipstopError('unavailable', `${this.name} does not have that replica`)
    }
    link.serve('replica', askReplica)
    link.serve('survey', (survey: Survey, from) => answerSurvey(survey, (request) => askReplica(request, from)))
    link.serve('policies', (app: string) => this.apps.policyStates(app))
    link.serve('readBackup', (input: { backup: string; partition: string; chunk: number }) =>
      this.backups.read(input.backup, input.partition, input.chunk),
    )
    link.serve('keepBackup', (backup: string) => void this.backups.keep(backup))
    link.serve('endBackup', (backup: string) => this.backups.end(backup))
  }

  private follow(changes: Change[]): void {
    const { map } = this.member
    this.apps.follow(changes)
    const partitions = new Set(changes.flatMap(([table, key]) => (table === 'partitions' ? [key] : [])))
    const mayChangeCode = changes.some(([table]) => table === 'apps' || table === 'releases' || table === 'nodes')
    if (mayChangeCode) for (const id of this.placed.keys()) partitions.add(id)
    for (const id of partitions) this.place(id, map.partitions.get(id))
    if (!this.hasFollowed) this.persistedLogs.dropUnopened()
    this.hasFollowed = true
  }

  private place(partition: string, record: PartitionRecord | undefined): void {
    const isHere = ({ id, node }: { id: number; node: string }): boolean =>
      node === this.name && !record?.erased?.includes(id)
    const wanted = record
      ? replicasOf(record)
          .filter(isHere)
          .map(({ id }) => id)
      : []
    const had = this.placed.get(partition) ?? []
    for (const id of had) if (!wanted.includes(id)) this.remove(id, partition)
    if (!record || wanted.length === 0) return void this.placed.delete(partition)
    this.placed.set(partition, wanted)
    for (const id of wanted) {
      if (!had.includes(id)) this.add(id, record)
      const replica = this.replicas.get(id)
      if (!replica) continue
      replica.record = record
      replica.sync()
    }
  }

  private add(id: number, record: PartitionRecord): void {
    const service = this.member.map.serviceOf(record)
    if (service?.kind === 'stateless') return void this.replicas.set(id, new Instance(this, id, record))
    let replica: StatefulReplica | undefined
    const log = (service?.persisted ? this.persistedLogs : this.volatileLogs).open({
      replica: id,
      partition: record.uid,
      canCreate: includes(record.learners, id) && !includes(record.previousMembers, id),
      onChange: () => replica?.onLogChange(),
    })
    if (!log) return this.member.reportChange(id, () => absence(id, record.id, 'missing'))
    replica = new StatefulReplica(this, id, record, log)
    this.replicas.set(id, replica)
    this.statefulReplicas.set(record.uid, replica)
  }

  private remove(id: number, partition: string): void {
    const replica = this.replicas.get(id)
    if (!replica) return this.member.reportChange(id, () => absence(id, partition, 'gone'), true)
    this.replicas.delete(id)
    if (this.statefulReplicas.get(replica.record.uid) === replica) this.statefulReplicas.delete(replica.record.uid)
    replica.drop()
    this.leaving.add(replica)
    void replica.closed().then(() => {
      this.leaving.delete(replica)
      for (const next of this.placed.get(partition) ?? []) this.replicas.get(next)?.sync()
    })
  }

  private sample(): Omit<Samples, 'at' | 'services' | 'outcomes'> {
    const progress: Samples['progress'] = []
    for (const replica of this.ticking) {
      if (replica instanceof StatefulReplica) progress.push(...replica.takeProgress())
      const executor = replica.primary?.isWritable && replica.primary.executor
      if (!(executor instanceof ActorExecutor)) continue
      replica.host.counters.activeActors += executor.activator.active
      replica.host.counters.queuedCalls += executor.queued
    }
    this.reportShortage('Disk', this.isDiskFull, 'The disk is nearly full')
    this.reportShortage('Heap', this.environment.isMemoryLow(), 'The heap is nearly full')
    return { progress, policies: this.apps.takePolicySamples(), diskBytes: this.persistedLogs.diskBytes }
  }

  private reportShortage(property: string, isShort: boolean, problem: string): void {
    const description = `${problem}, so writes that grow state are refused. Delete state, or make room`
    if (isShort) this.member.health.set({ source: STORAGE_SOURCE, property, state: 'error', description })
    else this.member.health.clear(STORAGE_SOURCE, property)
  }
}

function absence(id: number, partition: string, presence: 'missing' | 'gone'): ReplicaReport {
  return { id, partition, presence, role: 'none', state: 'down', restarts: 0, listeners: {}, health: [] }
}
