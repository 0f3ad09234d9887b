import { Violation, type Rule } from '../checkers/violation.js'
import { createCluster, runCluster } from '../cluster/simulate.js'
import { formatTrace } from '../world/trace.js'
import { planOf, type Plan } from './plan.js'
import { Scenario } from './scenario.js'

export interface SeedReport {
  seed: number
  plan: Plan
  traceHash: string
  elapsedMs: number
  calls: number
  acknowledged: number
  faults: number
  failure?: { rule: Rule | 'crash'; message: string }
  /** Of a failed run, or if it was asked for. */
  trace?: string
}

export interface SeedOptions {
  isTraced?: boolean
  /** Puts in the trace every message whose line matches this regular expression. */
  messages?: string
}

const MAX_MESSAGE_LENGTH = 600

export async function runSeed(seed: number, { isTraced = false, messages }: SeedOptions = {}): Promise<SeedReport> {
  const plan = planOf(seed)
  const cluster = createCluster({ seed, nodes: plan.nodes, settings: plan.settings })
  const { world } = cluster
  if (messages !== undefined) {
    const pattern = new RegExp(messages)
    world.network.filters.add((from, to, message) => {
      const line = `to ${to} ${JSON.stringify(message, abridge)}`
      if (pattern.test(`${from} ${line}`)) world.note(from, line.slice(0, MAX_MESSAGE_LENGTH))
    })
  }
  const scenario = new Scenario(cluster, plan)
  const failure = await runCluster(cluster, {}, () => scenario.run()).then(() => undefined, describeFailure)
  const { calls } = scenario.history
  return {
    seed,
    plan,
    traceHash: world.scheduler.trace.hash,
    elapsedMs: cluster.elapsedMs,
    calls: calls.length,
    acknowledged: calls.filter(({ outcome }) => outcome === 'ok').length,
    faults: scenario.faultCount,
    failure,
    trace: failure || isTraced ? formatTrace(world.scheduler.trace.read()) : undefined,
  }
}

function describeFailure(error: unknown): SeedReport['failure'] {
  if (error instanceof Violation) return { rule: error.rule, message: error.message }
  return { rule: 'crash', message: `crash: ${error instanceof Error ? error.stack : String(error)}` }
}

function abridge(_key: string, value: unknown): unknown {
  if (typeof value === 'bigint') return `${value}n`
  if (value instanceof Uint8Array) return `${value.length} bytes`
  const isBuffer = typeof value === 'object' && value !== null && 'type' in value && value.type === 'Buffer'
  return isBuffer ? 'bytes' : value
}
