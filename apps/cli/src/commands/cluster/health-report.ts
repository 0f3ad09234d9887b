import type { OutsideReport } from '@ripstop/core'
import type { Command } from 'commander'
import { print } from '../../terminal/output.js'
import { UsageError } from '../../usage-error.js'
import { choiceArgument, choiceOption, duration, wholeNumber } from '../parsers.js'
import { clusterCommand, connected, report } from './command.js'
import type { Connection } from './connection.js'

interface ReportOptions extends Pick<
  OutsideReport,
  'source' | 'property' | 'state' | 'description' | 'removeWhenExpired'
> {
  ttl?: number
  sequence?: number
}

export function addHealthReportCommand(health: Command): void {
  clusterCommand(health, 'report', 'report on the health of anything, as a watchdog or an operator', [
    'health report node node-2 --property disk --state warning --description "90% full"',
    'health report service shop/Bank --source probe --property ping --state ok --ttl 1m',
    'health report replica shop/Bank/0@node-1 --property cache --state error --ttl 5m --remove-when-expired',
  ])
    .addArgument(
      choiceArgument('<kind>', 'what it is about', ['cluster', 'node', 'app', 'service', 'partition', 'replica']),
    )
    .argument('[id]', 'its name, as "health --all" shows it; the cluster needs none')
    .requiredOption('--property <name>', 'it replaces the report with the same source and property')
    .addOption(choiceOption('--state <state>', 'how it is', ['ok', 'warning', 'error']).makeOptionMandatory())
    .option('--source <name>', 'who reports', 'operator')
    .option('--description <text>', 'what is wrong')
    .option('--ttl <duration>', 'unless it is renewed within this time, it counts as an error', duration)
    .option('--remove-when-expired', 'it goes at that time instead')
    .option('--sequence <number>', 'it is ignored unless this is higher than the last', wholeNumber)
    .action(connected(send))
}

async function send(
  cluster: Connection,
  kind: OutsideReport['kind'],
  id: string | undefined,
  { source, property, state, description, removeWhenExpired, ttl, sequence }: ReportOptions,
): Promise<void> {
  if (id === undefined && kind !== 'cluster') throw new UsageError(`Name the ${kind}.`)
  if (removeWhenExpired && ttl === undefined) throw new UsageError('--remove-when-expired needs --ttl.')
  id ??= kind
  const input = {
    kind,
    id,
    source,
    property,
    state,
    description,
    removeWhenExpired,
    ttlMs: ttl,
    sequenceNumber: sequence,
  }
  report(cluster, await cluster.api.reportHealth.mutate(input), ({ isApplied }) =>
    print(
      isApplied
        ? `Reported ${property} of ${id}: ${state}`
        : `Ignored: the last report's number is ${sequence} or higher`,
    ),
  )
}
