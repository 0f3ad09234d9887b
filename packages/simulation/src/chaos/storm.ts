import {
  hasCode,
  messageOf,
  RipstopError,
  type ClusterStatus,
  type Operation,
  type PartitionStatus,
  type ServiceStatus,
} from '@ripstop/core'
import type { Undo } from '../cluster/faults.js'
import type { SimulatedCluster } from '../cluster/simulated-cluster.js'
import { partitionsOf, whyNotWhole } from '../cluster/wholeness.js'
import type { Dice } from '../world/dice.js'

/** Gives nothing if the fault cannot happen now, else a promise of its end. */
export type Strike = (storm: Storm) => Promise<unknown> | undefined

const MIN_COPIES_TO_SPARE_ONE = 3

/** One run of chaos: what it knows of the cluster, and how much more the cluster can take. */
export class Storm {
  readonly dice: Dice
  isOver = false
  mayHaveLostVolatileState = false
  /** A disk was damaged and power was lost, with no repair in between. */
  mayNeedOperator = false
  readonly leftToTakeBack: (() => Promise<Operation>)[] = []
  private status: ClusterStatus | undefined
  /** Parts that a fault has taken and will give back; `process` stands for all. */
  private readonly taken = new Set<string>()
  private readonly sleepers = new Set<() => void>()
  /** The node whose disk, and the node whose memory, may not have been repaired yet. */
  private damaged: string | undefined
  private crashed: string | undefined
  private mayHaveTornLog = false
  private givenBackAtMs = -Infinity

  constructor(
    readonly cluster: SimulatedCluster,
    readonly isSevere: boolean,
  ) {
    this.dice = cluster.world.dice.fork()
  }

  end(): void {
    this.isOver = true
    for (const wake of this.sleepers) wake()
  }

  /** Cut short by the end of the storm. */
  sleep(durationMs: number): Promise<void> {
    if (this.isOver) return Promise.resolve()
    return new Promise((resolve) => {
      const wake = (): void => {
        this.sleepers.delete(wake)
        resolve()
      }
      this.sleepers.add(wake)
      void this.cluster.world.scheduler.sleep(durationMs).then(wake)
    })
  }

  /** As long as a fault lasts: from far less than a lease to far more. */
  linger(): Promise<void> {
    return this.sleep(
      this.dice.chance(0.3) ? this.dice.spread(1, 500) : this.dice.spread(500, this.isSevere ? 10_000 : 5_000),
    )
  }

  async lasting(undo: Undo): Promise<void> {
    await this.linger()
    undo()
  }

  /** Refreshes what is known of the cluster, without waiting on a manager that is paused. */
  async observe(): Promise<void> {
    const { cluster } = this
    const askedAtMs = cluster.elapsedMs
    const seen = cluster.api.status().then((status) => {
      this.status = status
      // A node that was just added may have no disk yet.
      for (const { name } of status.nodes) cluster.world.diskOf(name)
      const { leaseMs, heartbeatMs } = cluster.settings
      const isCurrent = this.taken.size === 0 && askedAtMs - this.givenBackAtMs > leaseMs + 2 * heartbeatMs
      if (!isCurrent || whyNotWhole(status)) return
      this.damaged = this.crashed = undefined
      this.mayHaveTornLog = false
    }, tolerate)
    await Promise.race([seen, this.sleep(1)])
  }

  attempt(strike: Strike): Promise<void> | undefined {
    if (this.taken.has('process') || !this.status) return undefined
    return strike(this)?.then(
      () => {},
      (error: unknown) => this.cluster.world.scheduler.fail(error),
    )
  }

  get nodes(): string[] {
    return this.status?.nodes.map(({ name }) => name) ?? []
  }

  get stayingNodes(): string[] {
    return this.status?.nodes.flatMap(({ name, activation }) => (activation === 'removing' ? [] : [name])) ?? []
  }

  get partitions(): { service: ServiceStatus; partition: PartitionStatus }[] {
    return this.status ? partitionsOf(this.status).filter(({ service }) => service.kind !== 'stateless') : []
  }

  /** Most often a node with a primary on it. */
  pickNode(): string {
    const { dice, partitions } = this
    const replicas = partitions.length > 0 && dice.chance(0.6) ? dice.pick(partitions).partition.replicas : []
    return replicas.find(({ role }) => role === 'primary')?.node ?? dice.pick(this.nodes)
  }

  /** Runs `fault` unless another has one of these parts. */
  take(parts: string[], fault: () => Promise<unknown>): Promise<unknown> | undefined {
    if (parts.some((part) => this.taken.has(part))) return undefined
    for (const part of parts) this.taken.add(part)
    return fault().finally(() => {
      for (const part of parts) this.taken.delete(part)
      this.givenBackAtMs = this.cluster.elapsedMs
    })
  }

  /** Call as a node loses its memory. */
  noteCrash(node: string): void {
    if ((this.crashed ?? node) !== node) this.mayHaveLostVolatileState = true
    this.crashed = node
  }

  notePowerLoss(): void {
    this.mayHaveTornLog = true
    this.mayNeedOperator ||= this.damaged !== undefined
  }

  /** Whether the node's data may be destroyed: no other copy is, and they are a majority. */
  claimDamage(node: string): boolean {
    const hasSpares = this.partitions.every(
      ({ service, partition }) =>
        !service.persisted || Math.min(service.replicas.target, partition.replicas.length) >= MIN_COPIES_TO_SPARE_ONE,
    )
    if (this.damaged !== undefined || !hasSpares || this.nodes.length < MIN_COPIES_TO_SPARE_ONE) return false
    this.damaged = node
    this.mayNeedOperator ||= this.mayHaveTornLog
    return true
  }

  /** Starts a node that is down. It may fail to, on a disk that is full or failing, so this keeps trying. */
  async revive(node: string): Promise<void> {
    const { faults } = this.cluster
    while (!faults.isRunning(node)) {
      if (faults.process.isRunning) await faults.startNode(node).catch(tolerate)
      if (this.isOver) return
      if (!faults.isRunning(node)) await this.sleep(500)
    }
  }

  /** An operator's command, which a cluster in trouble may refuse. Says whether it was accepted. */
  async command(description: string, send: () => Promise<Operation>): Promise<boolean> {
    const { world } = this.cluster
    world.note('operator', description)
    try {
      await send()
      return true
    } catch (error) {
      tolerate(error)
      world.note('operator', `refused: ${messageOf(error)}`)
      return false
    }
  }

  /** Sends a command, and later the one that takes it back: again after healing, if it was refused. */
  async commandForAWhile(
    description: string,
    send: () => Promise<Operation>,
    takeBack: () => Promise<Operation>,
  ): Promise<void> {
    await this.command(description, send)
    await this.linger()
    if (!(await this.command(`take back: ${description}`, takeBack))) this.leftToTakeBack.push(takeBack)
  }
}

/** Lets pass what a cluster under faults may answer, and nothing that points at a bug. */
export function tolerate(error: unknown): void {
  const isDiskError = error instanceof Error && 'code' in error && (error.code === 'EIO' || error.code === 'ENOSPC')
  if (!isDiskError && (!(error instanceof RipstopError) || hasCode(error, 'internal'))) throw error
}
