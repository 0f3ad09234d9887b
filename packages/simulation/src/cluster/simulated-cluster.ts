import {
  apiOver,
  DEFAULT_SETTINGS,
  hasCode,
  RipstopError,
  type ClusterApi,
  type ClusterEvent,
  type DeployInput,
  type LogLine,
  type MetricsFrame,
  type Operation,
  type PartitionStatus,
  type Settings,
  type TelemetryBatch,
  type Upgrade,
} from '@ripstop/core'
import type { Front } from '@ripstop/engine/contracts'
import { Chaos } from '../chaos/chaos.js'
import type { AppSource } from '../world/apps.js'
import type { VirtualDisk } from '../world/disk.js'
import type { VirtualNetwork } from '../world/network.js'
import { formatTrace } from '../world/trace.js'
import { START_TIME, type World } from '../world/world.js'
import { Callers } from './callers.js'
import { Faults } from './faults.js'
import { partitionsOf, whyNotWhole } from './wholeness.js'

export type DeployOptions = Omit<DeployInput, 'bundle'>

export interface DeployResult {
  /** An upgrade that is `paused` waits for `api.controlUpgrade`. */
  state: 'deployed' | 'completed' | 'rolledBack' | 'paused'
  operation: Operation
  /** Absent for a first deploy, and for one that changes nothing. */
  upgrade?: Upgrade
}

export interface WaitOptions {
  /** In virtual time. */
  timeoutMs?: number
}

type Falsy = false | undefined | null | 0 | ''

const DEFAULT_WAIT_MS = 300_000
const UPGRADE_WAIT_MS = 1_200_000
const LONGEST_POLL_MS = 250

/** A whole cluster in virtual time, as a test sees it. */
export class SimulatedCluster extends Callers {
  /** What the engine has reported so far. Reports come in batches, a fraction of a second late. */
  readonly events: ClusterEvent[] = []
  readonly logs: LogLine[] = []
  readonly frames: MetricsFrame[] = []
  readonly settings: Settings
  readonly chaos: Chaos = new Chaos(this)
  /** What the dashboard and the command call. It follows the engine through restarts. */
  readonly api: ClusterApi
  /** The virtual time that the test has asked for with `sleep`. */
  sleptMs = 0

  constructor(world: World, nodeCount: number, settings: Partial<Settings>) {
    super(world, new Faults(world, { nodeCount, settings, onTelemetry: (batch) => this.record(batch) }))
    this.settings = { ...DEFAULT_SETTINGS, ...settings }
    this.api = apiOver((method, input) =>
      this.faults.process.ask('manager', ({ api }): unknown => api[method](input as never)),
    )
  }

  /** The gateway of the process that runs now. */
  get front(): Front {
    return this.faults.process.engine.front
  }

  get network(): VirtualNetwork {
    return this.world.network
  }

  get nodes(): string[] {
    return this.faults.nodes
  }

  /** Virtual milliseconds since the start. */
  get elapsedMs(): number {
    return this.world.scheduler.nowMs
  }

  disk(node: string): VirtualDisk {
    const disk = this.world.disks.get(node)
    if (!disk) throw new RipstopError('notFound', `The cluster has no node named ${JSON.stringify(node)}`)
    return disk
  }

  async sleep(durationMs: number): Promise<void> {
    if (!Number.isFinite(durationMs) || durationMs < 0) {
      throw new RipstopError('invalidArgument', `sleep takes a finite number of milliseconds from 0, not ${durationMs}`)
    }
    this.sleptMs += durationMs
    await this.world.scheduler.sleep(durationMs)
  }

  /** Stops virtual time while `work` does real I/O, such as reading a fixture. It must not use the cluster. */
  outside<Result>(work: () => Result | Promise<Result>): Promise<Result> {
    return this.world.scheduler.outside(work)
  }

  /** Polls until `condition` gives a truthy value, and gives that value. */
  async until<Value>(
    condition: () => Value | Falsy | Promise<Value | Falsy>,
    { timeoutMs = DEFAULT_WAIT_MS, describe = (): string => String(condition) } = {},
  ): Promise<Value> {
    const deadlineMs = this.elapsedMs + timeoutMs
    for (let pollMs = 1; ; pollMs = Math.min(2 * pollMs, LONGEST_POLL_MS)) {
      const value = await condition()
      if (value) return value
      if (this.elapsedMs >= deadlineMs) throw new Error(`Waited ${timeoutMs} ms of virtual time for ${describe()}`)
      await this.world.scheduler.sleep(pollMs)
    }
  }

  /** Follows an operation until it ends or needs an operator, and throws if it failed. */
  async wait(started: Operation | Promise<Operation>, options: WaitOptions = {}): Promise<Operation> {
    const operation = await this.follow(await started, options)
    if (operation.state === 'failed') throw new Error(`${operation.description} failed: ${operation.error}`)
    return operation
  }

  /** Resolves once every node has been up, with every replica in place and ready, for longer than a lease. */
  async settle(options: WaitOptions = {}): Promise<void> {
    let reason: string | undefined
    let brokenAtMs = this.elapsedMs
    const isSteady = async (): Promise<boolean> => {
      const found = await this.api.status().then(whyNotWhole, whileRestarting('the manager does not answer'))
      if (found) [reason, brokenAtMs] = [found, this.elapsedMs]
      return this.elapsedMs - brokenAtMs > this.settings.leaseMs + 2 * this.settings.heartbeatMs
    }
    await this.until(isSteady, { ...options, describe: () => `the cluster to be whole, but ${reason}` })
  }

  /** Ends every fault, starts whatever is down, and settles. */
  async heal(options: WaitOptions = {}): Promise<void> {
    await this.faults.heal()
    await this.wait(this.api.healFaults({}), options)
    await this.settle(options)
  }

  /** The text to give `api.deploy`, for an upgrade that goes on in the background. */
  async bundle(app: AppSource, name?: string): Promise<string> {
    const bundle = await this.world.apps.bundleOf(app)
    const { manifest } = await this.world.apps.inspect(bundle)
    const deployedAs = name ?? manifest.name
    this.manifests.set(deployedAs, [manifest, ...(this.manifests.get(deployedAs) ?? [])])
    return bundle
  }

  /** Creates or upgrades an app, and waits for the result. A rollback is a result, not an error. */
  async deploy(app: AppSource, options: DeployOptions = {}): Promise<DeployResult> {
    const input = { ...options, bundle: await this.bundle(app, options.name) }
    const name = options.name ?? (await this.world.apps.inspect(input.bundle)).manifest.name
    const operation = await this.follow(await this.api.deploy(input), { timeoutMs: UPGRADE_WAIT_MS })
    const upgrade = (await this.api.upgrades({ app: name })).find(({ id }) => id === operation.id)
    if (!upgrade) return { state: 'deployed', operation: await this.wait(operation) }
    const { state } = upgrade
    return { state: state === 'completed' || state === 'rolledBack' ? state : 'paused', operation, upgrade }
  }

  /** `id` is `app/Service/index`. */
  async partition(id: string): Promise<PartitionStatus> {
    const found = partitionsOf(await this.api.status()).find(({ partition }) => partition.id === id)
    if (!found) throw new RipstopError('notFound', `There is no partition ${id}`)
    return found.partition
  }

  /** Waits until the manager sees a ready primary on a running node, and gives that node. */
  primaryOf(id: string, options: WaitOptions = {}): Promise<string> {
    const readyPrimary = async (): Promise<string | undefined> => {
      const { status, replicas } = await this.partition(id)
      const primary = replicas.find(({ role, state }) => role === 'primary' && state === 'ready')
      return status === 'ready' && primary && this.faults.isRunning(primary.node) ? primary.node : undefined
    }
    return this.until(readyPrimary, { ...options, describe: () => `a primary of ${id}` })
  }

  /** Adds a line to the trace. */
  note(text: string): void {
    this.world.note('test', text)
  }

  /** Faults, events and logs so far, in order. */
  trace(lastLines = Infinity): string {
    return formatTrace(this.world.scheduler.trace.read().slice(-lastLines))
  }

  private follow(started: Operation, options: WaitOptions): Promise<Operation> {
    let latest = started
    const hasEnded = async (): Promise<Operation | false> => {
      if (latest.state === 'running')
        latest = await this.api.operation({ id: started.id }).catch(whileRestarting(latest))
      return (latest.state !== 'running' || latest.needsOperator === true) && latest
    }
    const describe = (): string =>
      `"${latest.description}"${latest.waiting ? `, which waits for ${latest.waiting.for}` : ''}`
    return this.until(hasEnded, { ...options, describe })
  }

  private record({ events, logs, frames }: TelemetryBatch): void {
    const note = (at: number, source: string, subject: string | undefined, text: string): void =>
      this.world.scheduler.trace.note(
        at - START_TIME - this.world.clockShiftMs,
        source,
        subject ? `${subject}: ${text}` : text,
      )
    for (const event of events) {
      this.events.push(event)
      const isRoutine = event.type === 'hookStarted' || (event.type === 'hookEnded' && event.outcome === 'ok')
      if (!isRoutine) note(event.at, event.source, event.partition, event.message)
    }
    for (const line of logs) {
      this.logs.push(line)
      note(line.at, line.node ?? 'log', line.partition, `[${line.level}] ${line.message}`)
    }
    this.frames.push(...frames)
  }
}

function whileRestarting<Value>(fallback: Value): (error: unknown) => Value {
  return (error) => {
    if (!hasCode(error, 'unavailable')) throw error
    return fallback
  }
}
