import { repeat, type Clock, type Settings } from '@ripstop/core'
import type { Environment } from '../environment.js'
import type { Lease } from '../state/state-host.js'
import { ClusterMap } from './cluster-map.js'
import { HealthBoard } from './health-board.js'
import { Link } from './link.js'
import { MANAGER, type Heartbeat, type Plan, type ReplicaReport, type Samples } from './protocol.js'
import type { Change } from './records.js'
import { Telemetry } from './telemetry.js'

const EVENTS_PER_HEARTBEAT = 5_000
/** Bounds the heartbeats of a part whose code reports something in a tight loop. */
const EXTRA_HEARTBEATS_PER_TICK = 200

/** A node's or a gateway's tie to the manager: it mirrors the map, holds the lease, and carries reports. */
export class Member implements Lease {
  readonly link: Link
  readonly map = new ClusterMap()
  readonly telemetry: Telemetry
  readonly health: HealthBoard
  /** Heartbeats since the lease was last renewed. Unlike time, a stall of the whole thread does not add to it. */
  unansweredTicks = 0
  /** Of the manager that it follows. */
  term = 0
  /** Gives a node's share of each second's samples. */
  sample?: () => Omit<Samples, 'at' | 'services' | 'outcomes'>

  private readonly clock: Clock
  private readonly watchers: ((changes: Change[]) => void)[] = []
  private revision = 0
  private leaseEnd = -Infinity
  private renewalWaiters: (() => void)[] = []
  private number = 0
  /** Reports that the manager may lack, each with the first heartbeat that carries its latest state. */
  private readonly unacknowledged = new Map<number, { report: () => ReplicaReport; from: number }>()
  private readonly reporters = new Map<number, () => ReplicaReport>()
  private isStarted = false
  private isBeatScheduled = false
  private extraBeats = 0

  constructor(
    environment: Environment,
    private readonly settings: Settings,
    name: string,
    readonly incarnation: number,
  ) {
    this.clock = environment.clock
    this.link = new Link(environment, name)
    this.telemetry = new Telemetry(this.clock, name, incarnation, () => this.beatSoon())
    this.health = new HealthBoard(this.clock, () => this.beatSoon())
    this.link.on<Plan>('plan', (_from, plan) => this.follow(plan))
  }

  get hasMap(): boolean {
    return this.term > 0
  }

  start(): void {
    this.isStarted = true
    repeat(this.clock, this.settings.heartbeatMs, () => {
      this.unansweredTicks++
      this.extraBeats = 0
      this.beat()
    })
    this.sampleAtNextSecond()
    this.beat()
  }

  /** The watcher runs once the map has all the changes, and before the lease is renewed. */
  watch(watcher: (changes: Change[]) => void): void {
    this.watchers.push(watcher)
  }

  isValid(): boolean {
    return this.clock.monotonic() < this.leaseEnd
  }

  onRenewal(callback: () => void): void {
    if (this.renewalWaiters.push(callback) === 1) this.beatSoon()
  }

  /** `report` is called when a heartbeat is sent. With `isLast`, it is forgotten once the manager has it. */
  reportChange(replica: number, report: () => ReplicaReport, isLast = false): void {
    if (isLast) this.reporters.delete(replica)
    else this.reporters.set(replica, report)
    this.unacknowledged.set(replica, { report, from: this.number + 1 })
    this.beatSoon()
  }

  beat(samples?: Samples): void {
    // The answer would bring the map, and a node that is still reading its files must not act on that.
    if (!this.isStarted) return
    const { incarnation, term, revision, telemetry } = this
    this.link.send<Heartbeat>(MANAGER, {
      type: 'heartbeat',
      incarnation,
      number: ++this.number,
      sentAt: this.clock.monotonic(),
      unanswered: this.unansweredTicks,
      term,
      revision,
      replicas: [...this.unacknowledged.values()].map(({ report }) => report()),
      events: telemetry.events.slice(0, EVENTS_PER_HEARTBEAT),
      health: this.health.list(),
      ...telemetry.takeDetails(),
      samples,
    })
  }

  private beatSoon(): void {
    if (this.isBeatScheduled || !this.isStarted || this.extraBeats >= EXTRA_HEARTBEATS_PER_TICK) return
    this.isBeatScheduled = true
    this.clock.defer(() => {
      this.isBeatScheduled = false
      this.extraBeats++
      this.beat()
    })
  }

  /** All parts cut their samples on the wall clock's second, so that they add up to even frames. */
  private sampleAtNextSecond(): void {
    const now = this.clock.now()
    const at = (Math.floor((now + 100) / 1_000) + 1) * 1_000
    this.clock.setTimer(at - now, () => {
      this.sampleAtNextSecond()
      const own = this.sample?.() ?? { policies: [], progress: [], diskBytes: 0 }
      this.beat({ at, ...own, ...this.telemetry.takeCounts() })
    })
  }

  private follow(plan: Plan): void {
    const { term, base, revision, echo } = plan
    if (plan.incarnation !== this.incarnation || term < this.term) return
    const isNewTerm = term > this.term
    if (base !== undefined && (isNewTerm || base > this.revision)) return this.beatSoon()
    if (isNewTerm || revision > this.revision) {
      const changes = base === undefined ? this.differencesFrom(plan.changes) : plan.changes
      this.term = term
      this.revision = revision
      for (const change of changes) this.map.apply(change)
      if (isNewTerm) {
        for (const [replica, report] of this.reporters) this.reportChange(replica, report)
        this.beatSoon()
      }
      for (const watcher of this.watchers) watcher(changes)
    }
    if (echo) this.renew(echo)
  }

  private renew({ number, sentAt, term, lastEvent }: NonNullable<Plan['echo']>): void {
    if (term !== this.term) return
    for (const [replica, { from }] of this.unacknowledged) if (from <= number) this.unacknowledged.delete(replica)
    if (this.telemetry.events.length > 0)
      this.telemetry.events = this.telemetry.events.filter(({ sequence }) => sequence > lastEvent)
    // The manager counts the node as deaf until a heartbeat says otherwise.
    if (this.unansweredTicks > 1) this.beatSoon()
    this.unansweredTicks = 0
    this.leaseEnd = Math.max(this.leaseEnd, sentAt + this.settings.leaseMs)
    const waiters = this.renewalWaiters
    this.renewalWaiters = []
    for (const waiter of waiters) waiter()
  }

  private differencesFrom(contents: Change[]): Change[] {
    const kept = new Set(contents.map(([table, key]) => `${table}/${key}`))
    const removed = this.map.contents().filter(([table, key]) => !kept.has(`${table}/${key}`))
    return [...removed.map(([table, key]) => [table, key, undefined] as Change), ...contents]
  }
}
