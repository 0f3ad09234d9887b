import {
  apiOver,
  DEFAULT_SETTINGS,
  RipstopError,
  sleep,
  type ClusterApi,
  type Settings,
  type TelemetryBatch,
} from '@ripstop/core'
import type { Fence } from '../fence.js'
import { embeddedNode } from '../manager/commands/nodes.js'
import { Manager } from '../manager/manager.js'
import { entryName } from '../manager/records.js'
import { TelemetryFeed } from '../manager/telemetry-hub.js'
import { MANAGER } from '../membership/protocol.js'
import { ClusterFront } from '../routing/cluster-front.js'
import { NodeFolders } from '../storage/node-folders.js'
import { EmbeddedNodes, GATEWAY } from './embedded-nodes.js'
import type { EmbeddedCluster, EmbeddedOptions } from './running-cluster.js'

/** Each process opens the metadata with a higher term, so incarnations that start from it only ever grow. */
const INCARNATIONS_PER_TERM = 1_000_000
const NODES_PREFIX = entryName('nodes', '')
/** How long a start waits for its nodes to be heard from, and a stop for their last events. */
const START_WAIT_MS = 2_000
const FAREWELL_MS = 10

/** Resolves once the gateway has the map. Calls are held from then on until their partitions serve. */
export async function startEmbeddedCluster(options: EmbeddedOptions): Promise<EmbeddedCluster> {
  const cluster = new Embedded(options)
  try {
    await cluster.start()
  } catch (error) {
    await cluster.crash()
    throw error
  }
  return cluster
}

/** Nodes, a manager and a gateway in one thread. They share nothing but messages. */
class Embedded implements EmbeddedCluster {
  front!: ClusterFront
  readonly api = apiOver((method, input) => this.ask(method, input as never))

  private readonly settings: Settings
  private readonly feed = new TelemetryFeed()
  private readonly nodes: EmbeddedNodes
  private readonly gatewayFence: Fence
  private managerFence?: Fence
  private manager?: Manager
  private readonly askers = new Set<(error: RipstopError) => void>()
  /** The last of each node, for a manager that starts later. */
  private readonly deaths = new Map<string, [node: string, incarnation: number, reason: string]>()
  private restarting?: Promise<void>
  private lastIncarnation = 0

  constructor(private readonly options: EmbeddedOptions) {
    this.settings = { ...DEFAULT_SETTINGS, ...options.settings }
    this.nodes = new EmbeddedNodes(this.settings, {
      environmentOf: (name) => options.environmentOf(name),
      nextIncarnation: () => ++this.lastIncarnation,
      onDeath: (...death) => {
        this.deaths.set(death[0], death)
        this.manager?.roster.noteDeath(...death)
      },
    })
    this.gatewayFence = this.nodes.fenceOf(GATEWAY)
  }

  async start(): Promise<void> {
    const { adminToken, crash } = this.options
    const { environment } = this.gatewayFence
    const metadata = await this.openMetadata()
    const { term, entries } = metadata.opened
    this.lastIncarnation = term * INCARNATIONS_PER_TERM
    this.front = new ClusterFront(environment, this.settings, {
      name: GATEWAY,
      incarnation: this.lastIncarnation,
      adminToken,
    })
    const nodes = await Promise.all(nodesOf(entries).map((name) => this.nodes.recover(name)))

    const manager = this.startManager(metadata)
    const message = crash ? `The engine restarted. ${crash.reason}` : 'The engine started'
    manager.emit({ type: 'engineStarted', severity: crash ? 'error' : 'info', message })
    if (crash) await manager.noteCrash(crash)
    for (const node of nodes) node?.start()
    this.front.member.start()
    const giveUpAt = environment.clock.monotonic() + START_WAIT_MS
    const isUnheard = (node: string): boolean => manager.roster.of(node).status === 'unknown'
    while ((!this.front.isReady() || nodesOf(entries).some(isUnheard)) && environment.clock.monotonic() < giveUpAt) {
      await sleep(environment.clock, 1)
    }
  }

  subscribe(listener: (batch: TelemetryBatch) => void): () => void {
    return this.feed.subscribe(listener)
  }

  logFromApp(release: number | undefined, level: 'info' | 'warn' | 'error', message: string): void {
    this.manager?.logFromApp(release, level, message)
  }

  crashNode(name: string, isNoticed: boolean): Promise<void> {
    return this.nodes.crash(name, isNoticed ? 'it crashed' : undefined)
  }

  startNode(name: string): Promise<void> {
    return this.nodes.startNode(name)
  }

  isNodeRunning(name: string): boolean {
    return this.nodes.isNodeRunning(name)
  }

  restartManager(): Promise<void> {
    const restart = async (): Promise<void> => {
      await this.stopManager()
      // Until a majority of the folders can be written again, there is no manager.
      for (; ; await sleep(this.gatewayFence.environment.clock, this.settings.heartbeatMs)) {
        const metadata = await this.openMetadata().catch(() => this.stopManager())
        if (metadata) return void this.startManager(metadata)
      }
    }
    return (this.restarting ??= restart().finally(() => (this.restarting = undefined)))
  }

  async stop(drainedMs?: number): Promise<void> {
    this.manager?.standDown()
    await this.nodes.stopAll(drainedMs)
    this.front.stop()
    await sleep(this.gatewayFence.environment.clock, FAREWELL_MS)
    await this.crash()
  }

  async crash(): Promise<void> {
    await Promise.all([this.stopManager(), this.nodes.crashAll(), this.gatewayFence.close()])
  }

  private ask(method: keyof ClusterApi, input: never): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (!this.manager) return reject(new RipstopError('unavailable', 'The manager is restarting'))
      this.askers.add(reject)
      void this.manager.api[method](input)
        .then(resolve, reject)
        .then(() => this.askers.delete(reject))
    })
  }

  private async openMetadata(): Promise<{
    fence: Fence
    folders: NodeFolders
    opened: Awaited<ReturnType<NodeFolders['open']>>
  }> {
    const { options } = this
    const fence = (this.managerFence = this.nodes.fenceOf(MANAGER))
    const records = Array.from({ length: options.nodeCount }, (_, index) => embeddedNode(index))
    const initial = new Map(records.map((node) => [entryName('nodes', node.name), JSON.stringify(node)]))
    const folders = new NodeFolders({
      diskOf: (node) => fence.guardDisk(options.environmentOf(node).disk),
      existing: await options.listNodeFolders(),
      nodesOf,
      initial: initial.set(entryName('counters', 'node'), String(options.nodeCount)),
    })
    return { fence, folders, opened: await folders.open() }
  }

  private startManager({ fence, folders, opened }: Awaited<ReturnType<Embedded['openMetadata']>>): Manager {
    const { front, feed, nodes: host } = this
    const stores = { metadata: folders, blobs: folders, opened }
    const manager = new Manager(fence.environment, this.settings, { mode: 'embedded', ...stores, front, feed, host })
    for (const [node, death] of this.deaths) if (!host.isNodeRunning(node)) manager.roster.noteDeath(...death)
    return (this.manager = manager)
  }

  private async stopManager(): Promise<undefined> {
    this.manager?.flushTelemetry()
    this.manager = undefined
    for (const reject of this.askers) reject(new RipstopError('unavailable', 'The manager stopped before it answered'))
    this.askers.clear()
    await this.managerFence?.close()
  }
}

function nodesOf(entries: Map<string, string>): string[] {
  return [...entries.keys()]
    .filter((name) => name.startsWith(NODES_PREFIX))
    .map((name) => name.slice(NODES_PREFIX.length))
}
