import type {
  ActiveFault,
  AppStatus,
  ClusterStatus,
  HealthEntity,
  PartitionStatus,
  ReplicaStatus,
  ServiceStatus,
} from '@ripstop/core'
import type { Command } from 'commander'
import { count, formatAge, formatBytes, formatDuration } from '../../terminal/format.js'
import { print, printBlock, printTable } from '../../terminal/output.js'
import { join, paint, state } from '../../terminal/text.js'
import type { Text } from '../../terminal/text.js'
import { clusterCommand, connected, report } from './command.js'
import type { Connection } from './connection.js'
import { addHealthReportCommand } from './health-report.js'
import { findApp } from './names.js'
import { describeWait } from './operation.js'

const MAX_TROUBLES_SHOWN = 10
const RESTART_PATIENCE_MS = 30_000

export function addStatusCommands(program: Command): void {
  clusterCommand(program, 'status', 'show nodes, apps and whatever needs attention', [
    'status',
    'status shop',
    'status --json',
  ])
    .argument('[app]', 'show each partition of this app')
    .action(connected(status))

  const health = program.command('health').description('show what is unhealthy, or report on it')
  clusterCommand(health, 'show', 'show what is unhealthy, down to the cause', ['health', 'health --all'], {
    isDefault: true,
  })
    .option('--all', 'include what is healthy')
    .action(
      connected(async (cluster, { all = false }: { all?: boolean }) => {
        report(cluster, await cluster.api.health.query({ includeHealthy: all }), (root) => printHealth(root, all, ''))
      }),
    )
  addHealthReportCommand(health)
}

async function status(cluster: Connection, app: string | undefined): Promise<void> {
  if (app !== undefined) return report(cluster, await findApp(cluster, app), printPartitions)
  report(cluster, await cluster.patiently(() => cluster.api.status.query(), RESTART_PATIENCE_MS), printCluster)
}

function printCluster({ mode, manager, health, nodes, apps, faults, chaos }: ClusterStatus): void {
  const hasDisks = mode === 'embedded'
  const hasCapacities = nodes.some(({ capacities }) => capacities)
  const up = nodes.filter((node) => node.status === 'up').length
  print(paint('bold', 'Cluster'), state(health), paint('dim', `(${mode}, ${up} of ${count(nodes.length, 'node')} up)`))
  print()
  printTable(
    [
      'NODE',
      'STATUS',
      'HEALTH',
      'FAULT DOMAIN',
      'UPGRADE DOMAIN',
      'PRIMARIES',
      'REPLICAS',
      ...(hasDisks ? ['DISK'] : []),
      ...(hasCapacities ? ['LOAD'] : []),
    ],
    nodes.map((node) => [
      node.name === manager ? `${node.name} (manager)` : node.name,
      join(
        [
          state(node.status),
          node.activation === 'active' ? '' : state(node.activation),
          node.intent === 'remove-data' ? node.intent : '',
        ],
        ', ',
      ),
      state(node.health),
      node.faultDomain,
      node.upgradeDomain,
      node.primaries,
      node.replicas,
      ...(hasDisks ? [formatBytes(node.diskBytes)] : []),
      ...(hasCapacities
        ? [node.capacities?.map(({ name, used, capacity }) => `${name} ${used}/${capacity}`).join(', ')]
        : []),
    ]),
  )
  for (const app of apps) {
    print()
    printApp(app)
    printTable(['SERVICE', 'KIND', 'HEALTH', 'PARTITIONS', 'COPIES'], app.services.map(serviceRow), '  ')
    printTroubles(app, MAX_TROUBLES_SHOWN)
  }
  const hints: string[] = []
  if (faults.length > 0) {
    print()
    printFaults(faults)
    hints.push('"ripstop fault heal" ends the faults.')
  }
  if (chaos) hints.push(`Chaos is running with seed ${chaos.options.seed}. "ripstop chaos stop" ends it.`)
  if (health !== 'ok') hints.push('"ripstop health" gives the reasons.')
  if (apps.length === 0) hints.push('No app is deployed. "ripstop deploy PATH" deploys one.')
  if (hints.length > 0) print()
  for (const hint of hints) print(paint('dim', hint))
}

export function printFaults(faults: ActiveFault[]): void {
  printTable(
    ['FAULT', 'AGE', 'ENDS IN', 'WHAT'],
    faults.map(({ id, startedAt, endsAt, description }) => [
      id,
      formatAge(startedAt),
      endsAt && formatDuration(endsAt - Date.now()),
      description,
    ]),
  )
}

function printApp({ name, version, health, upgrade, quarantined }: AppStatus): void {
  print(paint('bold', `${name} ${version}`), state(health))
  if (upgrade && upgrade.state !== 'completed') {
    const done = upgrade.domains.filter(({ step }) => step === 'done').length
    const progress = upgrade.endedAt
      ? `${formatAge(upgrade.endedAt)} ago`
      : `at ${done} of ${upgrade.domains.length} domains`
    print(`  Upgrade to ${upgrade.toVersion}:`, state(upgrade.state), progress)
    if (upgrade.waiting) printBlock(describeWait(upgrade.waiting), '    ')
    if (upgrade.failure) printBlock(upgrade.failure.message, '    ')
  }
  if (quarantined.length > 0) print('  Quarantined:', paint('red', quarantined.join(', ')))
}

function serviceRow({ name, kind, health, partitions, isDormant, persisted }: ServiceStatus): Text[] {
  const ready = partitions.filter((partition) => partition.status === 'ready').length
  const copies = partitions.flatMap((partition) => partition.replicas)
  const outOf = (part: number, whole: number): Text =>
    part === whole ? `${whole} ready` : paint('yellow', `${part} of ${whole} ready`)
  return [
    name,
    join([kind, kind === 'stateless' || persisted ? '' : 'volatile', isDormant ? 'dormant' : ''], ', '),
    state(health),
    kind === 'stateless' ? '-' : outOf(ready, partitions.length),
    outOf(copies.filter((copy) => copy.state === 'ready').length, copies.length),
  ]
}

function troublesOf({ id, status, waiting, replicas }: PartitionStatus): string[] {
  const troubles = replicas.flatMap((replica) =>
    replica.waiting
      ? `${id} on ${replica.node}: for ${formatAge(replica.waiting.since)}, ${describeWait(replica.waiting)}`
      : [],
  )
  const subject = status === 'quorumLoss' ? `${id} has lost its quorum` : id
  if (waiting) troubles.unshift(`${subject}: for ${formatAge(waiting.since)}, ${describeWait(waiting)}`)
  else if (status !== 'ready') troubles.unshift(`${id}: ${status}`)
  return troubles
}

function printTroubles(app: AppStatus, limit: number): void {
  const troubles = app.services.flatMap((service) => service.partitions.flatMap(troublesOf))
  for (const trouble of troubles.slice(0, limit)) print(paint('yellow', '  !'), trouble)
  if (troubles.length > limit) print(`  and ${troubles.length - limit} more: see "ripstop status ${app.name}"`)
}

function printPartitions(app: AppStatus): void {
  const describe = ({ node, state: replicaState, role, version, lag }: ReplicaStatus): Text => {
    const notes = [
      replicaState === 'ready' ? '' : replicaState,
      role === 'idleSecondary' ? 'idle' : '',
      version === app.version ? '' : version,
      lag > 0 && replicaState === 'ready' ? `${lag} behind` : '',
    ].filter(Boolean)
    return join([
      node,
      notes.length > 0 ? paint(replicaState === 'down' ? 'red' : 'yellow', `(${notes.join(', ')})`) : '',
    ])
  }
  const partitions = app.services.flatMap((service) => service.partitions)
  const hasPrimaries = app.services.some(({ kind }) => kind !== 'stateless')
  printApp(app)
  for (const [key, value] of Object.entries(app.parameters)) print(paint('dim', `  ${key} =`), JSON.stringify(value))
  if (app.secretNames.length > 0) print(paint('dim', '  secrets:'), app.secretNames.join(', '))
  print()
  printTable(
    ['PARTITION', 'STATUS', 'HEALTH', 'EPOCH', 'PRIMARY', hasPrimaries ? 'OTHER COPIES' : 'INSTANCES'],
    partitions.map(({ id, status, health, epoch, replicas }) => [
      id,
      state(status),
      state(health),
      epoch || '',
      join(replicas.filter(({ role }) => role === 'primary').map(describe)),
      join(replicas.filter(({ role }) => role !== 'primary').map(describe), ', '),
    ]),
  )
  const listeners = partitions.flatMap(({ id, replicas }) =>
    replicas.flatMap(({ node, listeners }) => Object.entries(listeners).map((listener) => [id, node, ...listener])),
  )
  if (listeners.length > 0) {
    print()
    printTable(['PARTITION', 'NODE', 'LISTENER', 'ADDRESS'], listeners)
  }
  printTroubles(app, Infinity)
}

function printHealth(entity: HealthEntity, isAllShown: boolean, indent: string): void {
  print(paint('bold', indent + entity.id), state(entity.state))
  for (const { state: reported, source, property, description, since } of entity.reports) {
    if (reported === 'ok' && !isAllShown) continue
    print(
      `${indent}  -`,
      state(reported),
      `${property}:`,
      description,
      paint('dim', `(${source}, for ${formatAge(since)})`),
    )
  }
  for (const child of entity.children) {
    if (isAllShown || hasTrouble(child)) printHealth(child, isAllShown, `${indent}  `)
  }
}

/** A health policy may leave a parent ok above a child that is not. */
function hasTrouble(entity: HealthEntity): boolean {
  return entity.state !== 'ok' || entity.children.some(hasTrouble)
}
