import { DEFAULT_SETTINGS, repeat, RipstopError, type Settings } from '@ripstop/core'
import type { AppSource } from '../world/apps.js'
import { formatTime } from '../world/trace.js'
import { World } from '../world/world.js'
import { SimulatedCluster, type DeployOptions } from './simulated-cluster.js'

export interface SimulateOptions extends Pick<DeployOptions, 'parameters' | 'secrets'> {
  /** Deployed before the test begins. */
  app?: AppSource
  /** 1 by default. */
  seed?: number
  /** 5 by default. */
  nodes?: number
  settings?: Partial<Settings>
  /** Answers `ctx.policy(name).fetch` and the global `fetch`. Without it, both fail. */
  fetch?: typeof fetch
  /** The virtual time that the test may take on top of its `cluster.sleep`s. Half an hour by default. */
  timeoutMs?: number
}

export interface SimulationResult<Result> {
  /** What the test returned. */
  result: Result
  /** The same for the same seed, code and options, in any process. */
  traceHash: string
  /** In virtual time. */
  elapsedMs: number
  /** The timers, messages and disk operations that ran. */
  taskCount: number
}

const DEFAULT_TIMEOUT_MS = 1_800_000
const WATCHDOG_MS = 1_000
const TRACE_LINES_IN_ERROR = 40
const MAX_NODES = 100

/**
 * Runs `test` against the real engine on a virtual clock, disk and network. If it fails, the error names the seed
 * and ends with the last lines of the trace.
 */
export async function simulate<Result>(
  options: SimulateOptions,
  test: (cluster: SimulatedCluster) => Result | Promise<Result>,
): Promise<SimulationResult<Result>> {
  const cluster = createCluster(options)
  try {
    return await runCluster(cluster, options, test)
  } catch (error) {
    if (!(error instanceof Error)) throw error
    const context = `In the simulation with seed ${options.seed ?? 1}, at ${formatTime(cluster.elapsedMs)}, after:`
    throw withPostscript(error, `\n\n${context}\n${cluster.trace(TRACE_LINES_IN_ERROR)}`)
  }
}

export function createCluster({ seed = 1, nodes = 5, settings = {}, fetch }: SimulateOptions): SimulatedCluster {
  if (!Number.isSafeInteger(seed)) throw new RipstopError('invalidArgument', `seed must be an integer, not ${seed}`)
  if (!Number.isInteger(nodes) || nodes < 1 || nodes > MAX_NODES) {
    throw new RipstopError('invalidArgument', `nodes must be an integer from 1 to ${MAX_NODES}, not ${nodes}`)
  }
  const unknown = Object.keys(settings).find((name) => !Object.hasOwn(DEFAULT_SETTINGS, name))
  if (unknown) throw new RipstopError('invalidArgument', `There is no setting named ${unknown}`)
  const world = new World(seed)
  if (fetch) world.fetch = fetch
  return new SimulatedCluster(world, nodes, settings)
}

export async function runCluster<Result>(
  cluster: SimulatedCluster,
  { app, parameters, secrets, timeoutMs = DEFAULT_TIMEOUT_MS }: SimulateOptions,
  test: (cluster: SimulatedCluster) => Result | Promise<Result>,
): Promise<SimulationResult<Result>> {
  const { world, faults } = cluster
  const { scheduler } = world
  return world.run(async () => {
    repeat(world.clock, WATCHDOG_MS, () => {
      if (cluster.elapsedMs - cluster.sleptMs <= timeoutMs) return
      const advice = 'Raise timeoutMs, or wrap real I/O in cluster.outside()'
      scheduler.fail(new Error(`The test did not end within timeoutMs (${timeoutMs}) of virtual time. ${advice}`))
    })
    await faults.startProcess()
    if (app !== undefined) await cluster.deploy(app, { parameters, secrets })
    const result = await test(cluster)
    return { result, traceHash: scheduler.trace.hash, elapsedMs: cluster.elapsedMs, taskCount: scheduler.taskCount }
  })
}

/** Keeps the error itself, so that a test runner can still show its diff. */
function withPostscript(error: Error, postscript: string): Error {
  const { message, stack } = error
  Reflect.defineProperty(error, 'message', { value: message + postscript, configurable: true, writable: true })
  if (message)
    Reflect.set(
      error,
      'stack',
      stack?.replace(message, () => message + postscript),
    )
  return error
}
