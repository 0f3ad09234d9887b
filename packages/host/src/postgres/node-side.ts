import { apiOver, type ClusterEvent, RipstopError, telemetryBatch } from '@ripstop/core'
import {
  type ClusterFront,
  Fence,
  type Heartbeat,
  Link,
  MANAGER,
  type Message,
  type Network,
  Node,
  redactSecrets,
  type RunningCluster,
  TelemetryFeed,
} from '@ripstop/engine'
import { Candidacy, isAnswering, PostgresBackend } from '@ripstop/postgres'
import type { Crash, NodeConfig } from '../engine/protocol.js'
import { HANDOVER_MS, HEALTH_SOURCE, ManagerOffice } from './manager-office.js'
import type { DrainAnswer, Farewell, JoinRequest } from './membership-protocol.js'
import { heedPauses, Peer, type Surroundings } from './peer.js'
import { patiently, waitFor } from './waiting.js'

/** In lease times: an election, and then as long again as a manager may be slow to answer. */
const JOIN_LEASES = 15
/** In lease times: how long the manager may work without this node having the database, before the node drops out. */
const CUT_OFF_LEASES = 5
const FAREWELL_MS = 500

/** Joins the cluster. Resolves once the node and its gateway have the map. */
export async function startNodeSide(
  config: NodeConfig,
  surroundings: Surroundings,
  crash?: Crash,
): Promise<RunningCluster> {
  const { name, host, advertise } = config
  const peer = new Peer(name, config.postgresUrl, surroundings)
  const port = await peer.network.listen(host, config.port).catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'EADDRINUSE'
      ? new RipstopError('conflict', `Port ${config.port} is in use. Stop what uses it, or choose another with --port.`)
      : new RipstopError('invalidArgument', `Cannot listen on ${host}, port ${config.port}: ${error.message}`)
  })
  const key = await peer.connect()
  const namesake = peer.directory.nodes.get(name)
  if (namesake && (await isAnswering(namesake, key))) {
    const place = `${namesake.host}, port ${namesake.port}`
    throw new RipstopError(
      'conflict',
      `A node called ${name} is running at ${place}. Stop it, or choose another --name.`,
    )
  }
  peer.network.useKey(key)
  const incarnation = await patiently(() => peer.directory.join(name, advertise, port))
  const side = new NodeSide(config, peer, incarnation)
  await side.join(crash)
  return side
}

/** One process's node, its gateway, and its candidate for manager. */
class NodeSide implements RunningCluster {
  readonly api = apiOver(() =>
    Promise.reject(new RipstopError('invalidOperation', 'Ask the control plane, not a node')),
  )
  readonly front: ClusterFront
  /** For the process's own log: what this node and its manager say, and nothing of other nodes. */
  private readonly feed = new TelemetryFeed()
  private readonly fence: Fence
  private readonly node: Node
  private readonly link: Link
  private readonly candidacy: Candidacy
  private logs?: Pick<PostgresBackend<never>, 'writeFailure'>
  private office?: ManagerOffice
  private lastLoggedEvent = 0
  private complainedTerm?: number
  private cutOffSince?: number
  private isSilent = false

  constructor(
    private readonly config: NodeConfig,
    private readonly peer: Peer,
    private readonly incarnation: number,
  ) {
    const { name, database, directory, environment, settings, restart } = peer
    this.fence = new Fence({ ...environment, network: this.watchHeartbeats(environment.network) })
    this.node = new Node(this.fence.environment, settings, {
      name,
      incarnation,
      createLogs: (options) => (this.logs = new PostgresBackend(database, settings, options)),
      onFailure: restart,
    })
    heedPauses(this.node.member)
    this.link = new Link(environment, `process@${name}`)
    this.front = peer.startFront(incarnation, this.feed, () => {
      this.checkStanding()
      this.complainIfUnheard()
      this.reportWrites()
    })

    const surroundings = {
      peer,
      front: this.front,
      sessions: { metadata: database.session('metadata'), bulk: database.session('blobs') },
      isStorageReplicated: config.isStorageReplicated,
      onEvents: (events: ClusterEvent[]) => this.feed.publish(telemetryBatch({ events })),
    }
    this.candidacy = new Candidacy(database, directory, {
      name,
      leaseMs: settings.leaseMs,
      onElected: (lease) => (this.office = new ManagerOffice(lease, surroundings)),
      fail: restart,
    })
  }

  /** The manager hears of a crash before this node runs any app, so that it loads no quarantined code. */
  async join(crash: Crash | undefined): Promise<void> {
    const { peer, node, front, incarnation } = this
    const { name, faultDomain, upgradeDomain, properties, capacities } = this.config
    const timeoutMs = JOIN_LEASES * peer.settings.leaseMs
    const request: JoinRequest = {
      node: { name, faultDomain, upgradeDomain, properties, capacities },
      incarnation,
      crash,
    }
    await this.link.ask(MANAGER, 'join', request, { timeoutMs }).catch(() => {
      throw new RipstopError('unavailable', `${name} could not join. ${peer.explainAbsence()}`)
    })
    node.start()
    await waitFor(() => node.member.isValid() && front.isReady(), timeoutMs)
  }

  subscribe: RunningCluster['subscribe'] = (listener) => this.feed.subscribe(listener)

  logFromApp: RunningCluster['logFromApp'] = (release, level, message) => {
    const { map, telemetry } = this.node.member
    const app = map.release(release)?.app
    telemetry.log({ level, app, node: this.config.name, message: redactSecrets(map, undefined, message) })
  }

  async stop(drainedMs?: number): Promise<void> {
    const { peer, node, link, incarnation } = this
    const { name, settings, directory } = peer
    const isManagerAway = (): boolean =>
      directory.trouble !== undefined || node.member.unansweredTicks * settings.heartbeatMs > 3 * settings.leaseMs
    const options = { timeoutMs: settings.drainTimeoutMs + 2 * HANDOVER_MS, isStale: isManagerAway }
    const drained = (await link.ask(MANAGER, 'drain', name, options).catch(() => undefined)) as DrainAnswer | undefined
    // The last node needs its own manager to the end, for the lease under which its calls drain.
    if (drained?.hasSuccessor) await this.resign()
    await node.stop(drainedMs)
    this.front.stop()
    await waitFor(() => node.member.telemetry.events.length === 0, FAREWELL_MS)
    await this.fence.close()
    await link
      .ask(MANAGER, 'farewell', { name, incarnation } satisfies Farewell, { timeoutMs: FAREWELL_MS })
      .catch(() => {})
    await this.resign()
    peer.close()
  }

  private async resign(): Promise<void> {
    await this.office?.deliverTelemetry()
    let isWithdrawn = false
    void this.candidacy.withdraw().then(() => (isWithdrawn = true))
    await waitFor(() => isWithdrawn, this.peer.settings.leaseMs)
  }

  private checkStanding(): void {
    const { name, directory, settings } = this.peer
    const { incarnation = 0, host, port } = directory.nodes.get(name) ?? {}
    if (incarnation > this.incarnation) {
      throw new RipstopError('conflict', `Another process has joined as ${name}, at ${host}, port ${port}`)
    }
    // A node that alone has lost the database can commit nothing. It goes quiet, so that its primaries fail over.
    const now = performance.now()
    this.cutOffSince = directory.trouble && this.node.member.isValid() ? (this.cutOffSince ?? now) : undefined
    const isCutOff = now - (this.cutOffSince ?? now) > CUT_OFF_LEASES * settings.leaseMs
    this.isSilent = directory.trouble !== undefined && (this.isSilent || isCutOff)
  }

  /** A manager that is cut off from most nodes can still renew its lease, and only the database can tell it so. */
  private complainIfUnheard(): void {
    const { name, directory, settings } = this.peer
    const term = directory.lease?.term
    const isUnheard = this.node.member.unansweredTicks * settings.heartbeatMs > settings.leaseMs
    if (!isUnheard || !directory.isLeaseRenewed || term === undefined || term === this.complainedTerm) return
    this.complainedTerm = term
    directory.complain(name, term).catch(() => (this.complainedTerm = undefined))
  }

  private reportWrites(): void {
    const { health } = this.node.member
    const failure = this.logs?.writeFailure
    if (!failure || performance.now() - failure.since < this.peer.settings.leaseMs) return health.clear(HEALTH_SOURCE)
    const description = `Its writes wait for the database. ${failure.message}`
    health.set({ source: HEALTH_SOURCE, property: 'Writes', state: 'error', description })
  }

  private watchHeartbeats(network: Network): Network {
    return {
      attach: (address, receive) => {
        const endpoint = network.attach(address, receive)
        const send = (to: string, message: Message): void => {
          if (message.type === 'heartbeat') this.copyToLog(message as Heartbeat)
          if (message.type !== 'heartbeat' || !this.isSilent) endpoint.send(to, message)
        }
        return { ...endpoint, send }
      },
    }
  }

  private copyToLog({ events: unacknowledged, logs }: Heartbeat): void {
    const events = unacknowledged.filter(({ sequence }) => sequence > this.lastLoggedEvent)
    this.lastLoggedEvent = events.at(-1)?.sequence ?? this.lastLoggedEvent
    if (events.length + logs.length > 0) this.feed.publish(telemetryBatch({ events, logs }))
  }
}
