import {
  messageOf,
  RipstopError,
  seededRandom,
  sleep,
  type ChaosOptions,
  type ChaosRun,
  type Operation,
} from '@ripstop/core'
import type { ManagerContext } from '../manager/context.js'
import type { Health } from '../manager/health.js'
import { firstObstacle, whyNotWhole } from '../manager/partitions/waits.js'
import { pickChaosFault, type ChaosFault } from './chaos-faults.js'
import type { Injector } from './injector.js'

const DEFAULT_DURATION_MS = 600_000
const DEFAULT_PAUSE_MS = 3_000
const DEFAULT_STABILIZE_MS = 60_000
const POLL_MS = 20
const KEPT_RUNS = 10
const KEPT_ENTRIES = 500

/** Injects one random fault after another, each only once the cluster is whole and healthy again. */
export class Chaos {
  private running?: { id: string; isStopped: boolean }

  constructor(
    private readonly context: ManagerContext,
    private readonly injector: Injector,
    private readonly health: Health,
  ) {
    // A run ends with its manager.
    for (const run of this.runs())
      if (run.state === 'running') this.update(run.id, () => ({ state: 'stopped', endedAt: context.clock.now() }))
  }

  get current(): ChaosRun | undefined {
    return this.running && this.context.map.chaosRuns.get(this.running.id)
  }

  /** Newest first. */
  runs(): ChaosRun[] {
    return [...this.context.map.chaosRuns.values()].sort((a, b) => b.id.localeCompare(a.id, 'en', { numeric: true }))
  }

  async start(given: ChaosOptions): Promise<ChaosRun> {
    const { map, records, clock, environment } = this.context
    if (this.running) throw new RipstopError('conflict', 'Chaos is running already. Stop it first')
    for (const app of given.apps ?? []) map.requireApp(app)
    for (const node of given.nodes ?? []) map.requireNode(node)
    const { seed = Math.floor(environment.random() * 1e9), durationMs = DEFAULT_DURATION_MS } = given
    const id = `chaos-${records.nextId('chaos')}`
    const options = { ...given, seed, durationMs }
    const run: ChaosRun = {
      id,
      options,
      state: 'running',
      startedAt: clock.now(),
      faultCount: 0,
      faults: [],
      validationFailures: [],
    }
    for (const old of this.runs().slice(KEPT_RUNS - 1)) records.put('chaosRuns', old.id, undefined)
    records.put('chaosRuns', id, run)
    this.running = { id, isStopped: false }
    this.context.emit({ type: 'chaos', severity: 'warning', message: `Chaos began, with seed ${seed}` })
    void this.rampage(run, this.running)
    await records.synced()
    return run
  }

  /** The fault that is under way runs its course. */
  stop(): Promise<Operation> {
    const { running } = this
    if (running) running.isStopped = true
    return this.context.operations.start('Stop Chaos', () =>
      running && this.running === running ? 'its last fault to heal' : undefined,
    )
  }

  private async rampage({ id, options }: ChaosRun, control: { isStopped: boolean }): Promise<void> {
    const { clock } = this.context
    const { seed, durationMs, pauseMs = DEFAULT_PAUSE_MS, stabilizeTimeoutMs = DEFAULT_STABILIZE_MS } = options
    const random = seededRandom(seed)
    const endsAt = clock.monotonic() + durationMs
    const isOver = (): boolean => control.isStopped || clock.monotonic() >= endsAt
    while (!isOver()) {
      await this.until(() => isOver() || !this.whyUnwell(), stabilizeTimeoutMs)
      if (isOver()) break
      const reason = this.whyUnwell()
      const fault = reason ? undefined : pickChaosFault(this.context, this.injector, options, random)
      if (reason) this.noteFailure(id, reason)
      if (fault) await this.strike(id, fault, () => control.isStopped, stabilizeTimeoutMs)
      await this.until(isOver, Math.max(pauseMs, POLL_MS))
    }
    this.running = undefined
    this.update(id, () => ({ state: control.isStopped ? 'stopped' : 'finished', endedAt: clock.now() }))
    this.context.emit({
      type: 'chaos',
      message: `Chaos ended, after ${this.context.map.chaosRuns.get(id)?.faultCount} faults`,
    })
  }

  private async strike(id: string, fault: ChaosFault, isStopped: () => boolean, timeoutMs: number): Promise<void> {
    const { clock, operations } = this.context
    const [at, startedAt] = [clock.now(), clock.monotonic()]
    let operation: Operation
    try {
      operation = await fault.begin()
    } catch (error) {
      return this.noteFailure(id, `A ${fault.kind} fault could not begin: ${messageOf(error)}`)
    }
    const entry = { at, kind: fault.kind, description: operation.description }
    this.update(id, ({ faults, faultCount }) => ({
      faultCount: faultCount + 1,
      faults: [...faults, entry].slice(-KEPT_ENTRIES),
    }))
    await sleep(clock, fault.durationMs ?? 0)
    const isRecovered = (): boolean => operations.find(operation.id)?.state !== 'running' && !this.whyUnwell()
    // Even when it is told to stop, it waits a little, so that it leaves a whole cluster behind.
    await this.until(() => isRecovered() || (isStopped() && clock.monotonic() - startedAt > 10_000), timeoutMs)
    if (!isRecovered()) return
    const recoveredAfterMs = Math.round(clock.monotonic() - startedAt)
    this.update(id, ({ faults }) => ({ faults: [...faults.slice(0, -1), { ...entry, recoveredAfterMs }] }))
  }

  private whyUnwell(): string | undefined {
    const { context } = this
    const obstacle = firstObstacle(context.map.partitions.values(), (record) => whyNotWhole(context, record))
    if (obstacle) return `The cluster is waiting for ${obstacle.for}`
    const { state, reasons } = this.health.evaluate()
    return state === 'error' ? reasons.at(-1) : undefined
  }

  private noteFailure(id: string, reason: string): void {
    const failure = { at: this.context.clock.now(), reason }
    this.update(id, ({ validationFailures }) => ({
      validationFailures: [...validationFailures, failure].slice(-KEPT_ENTRIES),
    }))
    this.context.emit({ type: 'chaos', severity: 'error', message: `Chaos is holding back. ${reason}` })
  }

  private async until(isDone: () => boolean, timeoutMs: number): Promise<void> {
    const { clock } = this.context
    const deadline = clock.monotonic() + timeoutMs
    while (!isDone() && clock.monotonic() < deadline) await sleep(clock, POLL_MS)
  }

  private update(id: string, change: (run: ChaosRun) => Partial<ChaosRun>): void {
    const run = this.context.map.chaosRuns.get(id) as ChaosRun
    this.context.records.put('chaosRuns', id, { ...run, ...change(run) })
  }
}
