import { setTimeout as delay } from 'node:timers/promises'
import { type ClusterEvent, type HealthReport, repeat } from '@ripstop/core'
import {
  type ClusterFront,
  Fence,
  Link,
  MANAGER,
  Manager,
  type Message,
  partitionUidsIn,
  TelemetryFeed,
} from '@ripstop/engine'
import {
  type ManagerLease,
  type Office,
  PostgresBlobs,
  PostgresMetadata,
  risksOf,
  type Session,
} from '@ripstop/postgres'
import type { DrainAnswer, Farewell, JoinRequest, ManagerPaused } from './membership-protocol.js'
import { Pause } from './pause.js'
import type { Peer } from './peer.js'
import { RELAY } from './relay-protocol.js'
import { RelayServer } from './relay-server.js'
import { waitFor } from './waiting.js'

export const HEALTH_SOURCE = 'System.Database'
const OPEN_RETRY_MS = 100
const SWEEP_EVERY_MS = 10_000
/** Beyond the drain of running calls: for the hooks, and for the successors to open. */
export const HANDOVER_MS = 10_000
const DELIVERY_MS = 300

export interface OfficeSurroundings {
  peer: Peer
  front: ClusterFront
  /** Kept from term to term. */
  sessions: { metadata: Session; bulk: Session }
  isStorageReplicated: boolean
  /** Gets what the manager itself has to say. */
  onEvents(events: ClusterEvent[]): void
}

/**
 * This node's manager, for one term. It runs only while its lease is valid, so it grants no node a lease once a
 * successor may exist, and it takes no silence for a failure while the database is away.
 */
export class ManagerOffice implements Office {
  private readonly pause: Pause
  private readonly fence: Fence
  private readonly joins = new Map<string, Promise<void>>()
  /** When each node's heartbeat last went unanswered because of a pause. */
  private readonly missedAt = new Map<string, number>()
  private parts?: { manager: Manager; link: Link; relay: RelayServer }
  private readonly relayFence: Fence

  constructor(
    private readonly lease: ManagerLease,
    private readonly surroundings: OfficeSurroundings,
  ) {
    const { environment, restart } = surroundings.peer
    this.pause = new Pause(
      environment,
      () => lease.isValid(),
      (from, message) => this.explainPause(from, message),
    )
    this.fence = new Fence(this.pause.environment)
    this.relayFence = new Fence(environment)
    this.open().catch(restart)
  }

  onRenewal(): void {
    this.pause.resume()
  }

  isOutnumbered(): boolean {
    if (!this.parts) return false
    const { map, roster } = this.parts.manager
    const { nodes } = this.surroundings.peer.directory
    const names = [...map.nodes.keys()]
    const isCutOff = (name: string): boolean =>
      roster.of(name).status === 'down' && nodes.get(name)?.unreachable_term === this.lease.term
    return names.filter(isCutOff).length > names.filter((name) => roster.of(name).status !== 'down').length
  }

  end(): void {
    void this.fence.close()
    void this.relayFence.close()
  }

  /** Gives the control plane a moment to fetch the last events. */
  async deliverTelemetry(): Promise<void> {
    const { parts } = this
    if (!parts || this.fence.isClosed) return
    parts.manager.flushTelemetry()
    await waitFor(() => parts.relay.isDelivered, DELIVERY_MS)
  }

  private async open(): Promise<void> {
    const { lease, fence } = this
    const { peer, front, sessions } = this.surroundings
    const { name, settings } = peer
    const metadata = new PostgresMetadata(sessions.metadata, lease)
    let opened
    while (!(opened = await metadata.open().catch(() => undefined)) && !fence.isClosed) await delay(OPEN_RETRY_MS)
    if (!opened || fence.isClosed) return

    const feed = new TelemetryFeed()
    const blobs = new PostgresBlobs(sessions.bulk, lease.term)
    const manager = new Manager(fence.environment, settings, { mode: 'postgres', metadata, opened, blobs, front, feed })
    manager.emit({ type: 'node', node: name, message: `${name} is the manager` })
    manager.link.serve('join', (request: JoinRequest) => this.join(manager, request))
    manager.link.serve('drain', (node: string) => this.drain(manager, node))
    manager.link.serve('farewell', ({ name: node, incarnation }: Farewell) =>
      manager.roster.noteDeath(node, incarnation, 'it was stopped'),
    )

    const { environment } = this.relayFence
    const link = new Link(environment, RELAY)
    const relay = new RelayServer(link, environment.clock, {
      term: lease.term,
      api: { ...manager.api, status: async () => ({ ...(await manager.api.status()), manager: name }) },
      subscribe: (listener) => feed.subscribe(listener),
      obstacle: () => this.obstacle(),
    })
    feed.subscribe(({ events }) => this.surroundings.onEvents(events.filter(({ source }) => source === MANAGER)))
    this.parts = { manager, link, relay }

    this.reportDatabase(manager)
    repeat(environment.clock, settings.heartbeatMs, () => this.reportDatabase(manager))
    const sweepLater = (): void =>
      void fence.environment.clock.setTimer(SWEEP_EVERY_MS, () => {
        void metadata.sweepLogs(sessions.bulk, partitionUidsIn).then(sweepLater, sweepLater)
      })
    sweepLater()
  }

  private obstacle(): string | undefined {
    if (this.lease.isValid()) return undefined
    const reason =
      this.surroundings.peer.directory.trouble?.message ??
      'PostgreSQL answers but does not commit: its synchronous standby may be away, or its disk full or slow'
    return `Calls wait for the database, and go on by themselves when it is back. ${reason}`
  }

  private reportDatabase(manager: Manager): void {
    const { peer, isStorageReplicated } = this.surroundings
    const { durability } = peer.database
    const problems = { Database: this.obstacle(), ...(durability && risksOf(durability, isStorageReplicated)) }
    const before = manager.health.clusterReports
    const after = Object.entries(problems).flatMap(([property, description]): HealthReport[] => {
      const since = before.find((report) => report.property === property)?.since ?? Date.now()
      const state = property === 'Database' ? 'error' : 'warning'
      return description ? [{ source: HEALTH_SOURCE, property, state, description, since }] : []
    })
    const without = (reports: HealthReport[], others: HealthReport[]): HealthReport[] =>
      reports.filter(({ property }) => !others.some((other) => other.property === property))
    const mended = without(before, after).map((report) => ({
      ...report,
      state: 'ok' as const,
      description: 'ok again',
    }))
    const changes = [...without(after, before), ...mended]
    manager.health.clusterReports = after
    if (changes.length === 0) return
    for (const { property, state, description } of changes) {
      const severity = state === 'ok' ? 'info' : state
      manager.emit({
        type: 'health',
        entity: 'cluster',
        property,
        state,
        severity,
        message: `${property}: ${description}`,
      })
    }
    manager.markStatusChanged()
    // Its own timer for this is held during a pause.
    manager.flushTelemetry()
  }

  /** A manager that most nodes have stopped talking to has probably been replaced, so it reassures nobody. */
  private explainPause(from: string, message: Message): void {
    if (!this.parts || message.type !== 'heartbeat') return
    const { manager, link } = this.parts
    const now = performance.now()
    this.missedAt.set(from, now)
    const nodes = [...manager.map.nodes.keys()].filter((node) => manager.roster.isUp(node))
    const heard = nodes.filter((node) => now - (this.missedAt.get(node) ?? -Infinity) < manager.settings.leaseMs)
    if (2 * heard.length > nodes.length) link.send<ManagerPaused>(from, { type: 'managerPaused' })
  }

  private join(manager: Manager, { node, incarnation, crash }: JoinRequest): Promise<void> {
    const admit = async (): Promise<void> => {
      const { name } = node
      if (crash) {
        const message = `The engine of ${name} restarted. ${crash.reason}`
        manager.emit({ type: 'node', severity: 'error', node: name, message })
        await manager.noteCrash(crash)
      }
      const known = manager.map.nodes.get(name)
      const isBack = known?.activation === 'draining' && known.isStopping
      await manager.registerNode(isBack ? { ...node, activation: 'active' } : node)
    }
    const key = `${node.name} ${incarnation}`
    const joined = this.joins.get(key) ?? admit()
    this.joins.set(key, joined)
    return joined
  }

  private async drain(manager: Manager, name: string): Promise<DrainAnswer> {
    const { map, roster, records, operations, settings } = manager
    const others = (): boolean =>
      [...map.nodes.values()].some(
        (node) => node.name !== name && node.activation === 'active' && roster.isUp(node.name),
      )
    const node = map.nodes.get(name)
    if (node && others()) {
      if (node.activation === 'active') {
        records.put('nodes', name, { ...node, activation: 'draining', isStopping: true })
        manager.emit({ type: 'node', node: name, message: `${name} is stopping, so it is being drained` })
      }
      const { id } = await manager.api.drainNode({ node: name })
      await waitFor(() => operations.find(id)?.state !== 'running' || !others(), settings.drainTimeoutMs + HANDOVER_MS)
    }
    return { hasSuccessor: others() }
  }
}
