import { LATENCY_BOUNDS_MS, BREAKER_OPENNESS, mergeFrames } from '@ripstop/core'
import type { ClusterQueries, ClusterStatus, MetricsFrame } from '@ripstop/core'
import { within } from '../deadline.js'
import type { POLICY_COUNTS, SERVICE_COUNTS } from '@ripstop/core'

const STATUS_PATIENCE_MS = 2_000
const HEALTH_LEVELS = { ok: 0, warning: 1, error: 2 }

const SERVICE_HELP: Record<(typeof SERVICE_COUNTS)[number], string> = {
  calls: 'Calls',
  errors: 'Calls that threw or were refused',
  commits: 'Committed transactions and turns',
  lockWaits: 'Waits for a lock',
  lockTimeouts: 'Waits for a lock that timed out',
  deadlocks: 'Deadlocks',
  activations: 'Actor activations',
  deactivations: 'Actor deactivations',
  remindersFired: 'Reminders fired',
}

const POLICY_HELP: Record<(typeof POLICY_COUNTS)[number], string> = {
  operations: 'Operations under a policy',
  failedOperations: 'Operations that failed in the end',
  attempts: 'Attempts',
  retries: 'Attempts after the first',
  rejectedByBreaker: 'Operations that an open breaker turned away',
  deniedByBudget: 'Retries that the budget denied',
}

type Labels = Record<string, string>
type Value = { labels: Labels; value: number; metricName?: string }

/** A metric in prom-client's JSON form, which, unlike its classes, takes a histogram that is already counted. */
interface Family {
  name: string
  help: string
  type: 'counter' | 'gauge' | 'histogram'
  aggregator: 'sum'
  values: Value[]
}

function family(type: Family['type'], name: string, help: string, values: Value[]): Family {
  const snakeCase = name.replaceAll(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)
  return { name: `ripstop_${snakeCase}${type === 'counter' ? '_total' : ''}`, help, type, aggregator: 'sum', values }
}

function each<Item>(items: Item[], labelsOf: (item: Item) => Labels): (read: (item: Item) => unknown) => Value[] {
  return (read) =>
    items.flatMap((item) => (read(item) === undefined ? [] : { labels: labelsOf(item), value: Number(read(item)) }))
}

export class Prometheus {
  private totals: MetricsFrame = { at: 0, durationMs: 0, services: [], policies: [] }
  private latest = this.totals

  constructor(private readonly api: Pick<ClusterQueries, 'status'>) {}

  add(frame: MetricsFrame): void {
    this.totals = mergeFrames(this.totals, frame)
    this.latest = frame
  }

  async scrape(): Promise<{ contentType: string; body: string }> {
    const answer = this.api.status().catch(() => undefined)
    const status = await within(STATUS_PATIENCE_MS, answer, undefined)
    const { user, system } = process.cpuUsage()
    const only = (value: number): Value[] => [{ labels: {}, value }]
    const families = [
      family('gauge', 'engineUp', '1 if the engine answers', only(status ? 1 : 0)),
      family('gauge', 'processMemoryBytes', 'Resident memory of this process', only(process.memoryUsage.rss())),
      family('counter', 'processCpuSeconds', 'CPU time of this process', only((user + system) / 1e6)),
      ...(status ? statusFamilies(status) : []),
      ...serviceFamilies(this.totals, this.latest),
      ...policyFamilies(this.totals, this.latest),
    ]
    const { AggregatorRegistry } = (await import('prom-client')).default
    const registry = AggregatorRegistry.aggregate([families])
    return { contentType: registry.contentType, body: await registry.metrics() }
  }
}

function statusFamilies({ health, nodes, apps, faults }: ClusterStatus): Family[] {
  const ofNodes = each(nodes, ({ name }) => ({ node: name }))
  const ofApps = each(apps, ({ name }) => ({ app: name }))
  const partitions = apps.flatMap((app) =>
    app.services.flatMap((service) =>
      ['ready', 'reconfiguring', 'quorumLoss'].map((status) => ({
        labels: { app: app.name, service: service.name, status },
        value: service.partitions.filter((partition) => partition.status === status).length,
      })),
    ),
  )
  const levels = '0 is ok, 1 warning, 2 error'
  return [
    family('gauge', 'clusterHealth', levels, [{ labels: {}, value: HEALTH_LEVELS[health] }]),
    family('gauge', 'activeFaults', 'Injected faults in force', [{ labels: {}, value: faults.length }]),
    family(
      'gauge',
      'appHealth',
      levels,
      ofApps((app) => HEALTH_LEVELS[app.health]),
    ),
    family('gauge', 'partitions', 'Partitions by status', partitions),
    family(
      'gauge',
      'nodeUp',
      '1 if the node is up',
      ofNodes((node) => node.status === 'up'),
    ),
    family(
      'gauge',
      'nodeReplicas',
      'Replicas on the node',
      ofNodes((node) => node.replicas),
    ),
    family(
      'gauge',
      'nodePrimaries',
      'Primaries on the node',
      ofNodes((node) => node.primaries),
    ),
    family(
      'gauge',
      'nodeDiskBytes',
      "Size of the node's files",
      ofNodes((node) => node.diskBytes),
    ),
  ]
}

function serviceFamilies(totals: MetricsFrame, latest: MetricsFrame): Family[] {
  const labelsOf = ({ app, service }: { app: string; service: string }): Labels => ({ app, service })
  const counted = each(totals.services, labelsOf)
  const current = each(latest.services, labelsOf)
  const latency = family('histogram', 'callDurationSeconds', 'How long calls took', [])
  for (const sample of totals.services) {
    const add = (part: string, value: number, extra?: Labels): void =>
      void latency.values.push({
        metricName: `${latency.name}_${part}`,
        labels: { ...labelsOf(sample), ...extra },
        value,
      })
    let calls = 0
    for (const [index, boundMs] of [...LATENCY_BOUNDS_MS, undefined].entries()) {
      calls += sample.latencyBuckets[index] ?? 0
      add('bucket', calls, { le: boundMs === undefined ? '+Inf' : String(Number((boundMs / 1_000).toPrecision(6))) })
    }
    add('sum', sample.latencySumMs / 1_000)
    add('count', calls)
  }
  return [
    ...(Object.keys(SERVICE_HELP) as (keyof typeof SERVICE_HELP)[]).map((count) =>
      family(
        'counter',
        count,
        SERVICE_HELP[count],
        counted((sample) => sample[count]),
      ),
    ),
    latency,
    family(
      'gauge',
      'activeActors',
      'Actors in memory',
      current((sample) => sample.activeActors),
    ),
    family(
      'gauge',
      'queuedCalls',
      'Calls waiting for a turn',
      current((sample) => sample.queuedCalls),
    ),
  ]
}

function policyFamilies(totals: MetricsFrame, latest: MetricsFrame): Family[] {
  const labelsOf = ({ app, policy }: { app: string; policy: string }): Labels => ({ app, policy })
  const counted = each(totals.policies, labelsOf)
  const current = each(latest.policies, labelsOf)
  const failures = totals.policies.flatMap((sample) =>
    Object.entries(sample.failures).map(([cause, value]) => ({ labels: { ...labelsOf(sample), cause }, value })),
  )
  const breakers = current(({ breaker }) => breaker && BREAKER_OPENNESS[breaker])
  return [
    ...(Object.keys(POLICY_HELP) as (keyof typeof POLICY_HELP)[]).map((count) =>
      family(
        'counter',
        `policy_${count}`,
        POLICY_HELP[count],
        counted((sample) => sample[count]),
      ),
    ),
    family('counter', 'policyFailures', 'Failed attempts by cause', failures),
    family('gauge', 'policyBreaker', '0 is closed, 1 half open, 2 open', breakers),
    family(
      'gauge',
      'policyBudgetLeft',
      'Retries left in the budget',
      current((sample) => sample.budgetLeft),
    ),
  ]
}
