import type { Clock, Settings } from '@ripstop/core'
import type { Link } from '../membership/link.js'
import type { Heartbeat, Plan, StoredHealthReport } from '../membership/protocol.js'
import type { Records } from './records.js'

/** Clocks run at slightly different rates, so the manager waits a little longer than a lease lasts. */
const LEASE_MARGIN = 1.1
const FORGET_GATEWAY_AFTER_MS = 60_000

/** What the manager knows of one node or gateway. Times are monotonic, but for `since`. */
export interface Presence {
  /** 0 until it is first heard. */
  incarnation: number
  status: 'unknown' | 'up' | 'down'
  since: number
  changedAt: number
  /** Why it is down. */
  reason?: string
  /** Its host has seen it die, so no lease of it can still be in use. */
  isDead: boolean
  heardAt: number
  grantedAt: number
  lastNumber: number
  lastEvent: number
  health: StoredHealthReport[]
  diskBytes: number
}

export interface RosterObserver {
  /** The newest heartbeat so far. Its reports count only with `isCurrent`: it has this manager's map. */
  onHeartbeat(from: string, heartbeat: Heartbeat, presence: Presence, isCurrent: boolean): void
  onStatusChange(name: string, presence: Presence): void
  onRestart(name: string): void
}

/** Hears heartbeats, grants leases, sends out the map, and tells who is up. */
export class Roster {
  private readonly presences = new Map<string, Presence>()
  private readonly startedAt: number

  constructor(
    private readonly link: Link,
    private readonly clock: Clock,
    private readonly settings: Settings,
    private readonly records: Records,
    private readonly term: number,
    private readonly observer: RosterObserver,
  ) {
    this.startedAt = clock.monotonic()
    for (const node of records.draft.nodes.keys()) this.of(node)
    link.on<Heartbeat>('heartbeat', (from, heartbeat) => this.hear(from, heartbeat))
  }

  of(name: string): Presence {
    let presence = this.presences.get(name)
    if (presence) return presence
    const now = this.clock.monotonic()
    presence = {
      incarnation: 0,
      status: 'unknown',
      since: this.clock.now(),
      changedAt: now,
      isDead: false,
      heardAt: now,
      // The last manager may have renewed its lease until this one began.
      grantedAt: this.startedAt,
      lastNumber: 0,
      lastEvent: 0,
      health: [],
      diskBytes: 0,
    }
    this.presences.set(name, presence)
    return presence
  }

  isUp(name: string): boolean {
    return this.presences.get(name)?.status === 'up'
  }

  /** When the leases granted so far are surely over. */
  leaseEndOf(name: string): number {
    return this.of(name).grantedAt + LEASE_MARGIN * this.settings.leaseMs
  }

  noteDeath(name: string, incarnation: number, reason: string): void {
    const presence = this.of(name)
    if (incarnation < presence.incarnation) return
    Object.assign(presence, { incarnation, isDead: true, reason, health: [] })
    this.observer.onRestart(name)
    this.setStatus(name, presence, 'down', reason)
  }

  /** Nodes come first, so that one hears that it is primary before it is sent calls. */
  publish(): void {
    const { records, term } = this
    const update = { term, revision: records.revision, ...records.changesSince(records.revision - 1) }
    if (update.changes.length === 0) return
    for (const isNode of [true, false]) {
      for (const [name, { incarnation, isDead }] of this.presences) {
        if (isDead || incarnation === 0 || records.draft.nodes.has(name) !== isNode) continue
        this.link.send<Plan>(name, { type: 'plan', incarnation, ...update })
      }
    }
  }

  /** `stalledMs` is time in which the manager itself did not run, and so could hear nobody. */
  tick(stalledMs: number): void {
    const now = this.clock.monotonic()
    for (const [name, presence] of this.presences) {
      presence.heardAt = Math.min(now, presence.heardAt + stalledMs)
      const silentMs = now - presence.heardAt
      if (silentMs > this.settings.leaseMs) this.setStatus(name, presence, 'down', 'it stopped answering')
      if (silentMs > FORGET_GATEWAY_AFTER_MS && !this.records.draft.nodes.has(name)) this.presences.delete(name)
    }
  }

  private hear(from: string, heartbeat: Heartbeat): void {
    const { incarnation, number, sentAt, term } = heartbeat
    const { heartbeatMs, leaseMs } = this.settings
    const presence = this.of(from)
    if (incarnation > presence.incarnation) {
      if (presence.status === 'up') this.setStatus(from, presence, 'down', 'it restarted')
      Object.assign(presence, { incarnation, isDead: false, lastNumber: 0, lastEvent: 0 })
      this.observer.onRestart(from)
    }
    if (incarnation < presence.incarnation || presence.isDead || number <= presence.lastNumber) return
    presence.lastNumber = number
    const isCurrent = term === this.term
    this.observer.onHeartbeat(from, heartbeat, presence, isCurrent)
    if (isCurrent) presence.grantedAt = this.clock.monotonic()
    if (isCurrent && heartbeat.unanswered * heartbeatMs <= leaseMs) {
      presence.heardAt = presence.grantedAt
      this.setStatus(from, presence, 'up')
    }
    this.link.send<Plan>(from, {
      type: 'plan',
      incarnation,
      term: this.term,
      revision: this.records.revision,
      ...this.records.changesSince(isCurrent ? heartbeat.revision : undefined),
      echo: { number, sentAt, term, lastEvent: presence.lastEvent },
    })
  }

  private setStatus(name: string, presence: Presence, status: 'up' | 'down', reason?: string): void {
    if (presence.status === status) return
    Object.assign(presence, { status, reason, since: this.clock.now(), changedAt: this.clock.monotonic() })
    if (this.records.draft.nodes.has(name)) this.observer.onStatusChange(name, presence)
  }
}
