import { setTimeout as sleep } from 'node:timers/promises'
import type { RouterInputs, StoredEvent, StoredLog } from '@ripstop/control/types'
import type { Command } from 'commander'
import { formatTime } from '../../terminal/format.js'
import { note, print, printBlock, printJson, printTable } from '../../terminal/output.js'
import { join, pad, paint, state } from '../../terminal/text.js'
import { appOrPartition, clusterCommand, connected, report } from './command.js'
import type { Connection } from './connection.js'
import { choiceOption, duration, list, wholeNumber } from './parsers.js'

const FOLLOW_POLL_MS = 250
const MAX_PAGE = 10_000

type EventQuery = Exclude<RouterInputs['events'], void | undefined>

interface Filters {
  node?: string
  search?: string
  limit: number
  follow?: boolean
}

export function addHistoryCommands(program: Command): void {
  const withFilters = (command: Command): Command =>
    command
      .argument('[app or partition]', 'only those of this app or partition')
      .option('--node <node>', 'only those of this node')
      .option('--search <text>', 'only those with this text')
      .option('-n, --limit <count>', 'how many of the latest to show', wholeNumber, 50)
      .option('-f, --follow', 'keep printing new ones; with --json, one object a line')

  withFilters(
    clusterCommand(program, 'events', 'show role changes, hooks, upgrades, faults and other events', [
      'events --follow',
      'events shop/Bank/0 --type role',
      'events --severity warning --since 1h',
    ]),
  )
    .option('--type <types>', 'only these types, such as role,upgrade,fault', list)
    .addOption(choiceOption('--severity <severity>', 'this or worse', ['info', 'warning', 'error']))
    .option('--since <duration>', 'only those this recent', duration)
    .action(connected(events))

  withFilters(
    clusterCommand(program, 'logs', "show the latest lines of apps' logs", ['logs shop --follow', 'logs --level warn']),
  )
    .addOption(choiceOption('--level <level>', 'this or worse', ['debug', 'info', 'warn', 'error']))
    .action(connected(logs))

  clusterCommand(program, 'audit', 'show who changed what', ['audit', 'audit --action deploy', 'audit --search node-2'])
    .option('--action <name>', 'only this action, such as deploy')
    .option('--search <text>', 'only entries with this text')
    .option('-n, --limit <count>', 'how many of the latest to show', wholeNumber, 50)
    .action(connected(audit))
}

/** Prints the latest items, and with --follow polls for those after the last, so that a restart leaves no gap. */
async function tail<Item extends { id: number }>(
  cluster: Connection,
  { follow, limit }: Filters,
  latest: Item[],
  readAfter: (id: number) => Promise<Item[]>,
  printItem: (item: Item) => void,
): Promise<void> {
  let items = limit === 0 ? [] : latest
  if (!follow)
    return report(cluster, items, () => (items.length > 0 ? items.forEach(printItem) : note('Nothing matches.')))
  for (let lastId = latest.at(-1)?.id ?? 0; ; lastId = items.at(-1)?.id ?? lastId) {
    for (const item of items) {
      if (cluster.isJson) printJson(item, 0)
      else printItem(item)
    }
    await sleep(FOLLOW_POLL_MS)
    items = await cluster.patiently(() => readAfter(lastId), Infinity)
  }
}

async function events(
  cluster: Connection,
  place: string | undefined,
  options: Filters & Pick<EventQuery, 'severity'> & { type?: EventQuery['types']; since?: number },
): Promise<void> {
  const { node, search, severity, type: types, since, limit } = options
  const from = since === undefined ? undefined : Math.max(0, Date.now() - since)
  const filters = { ...appOrPartition(place), node, search, severity, types, from }
  const read = async (page: EventQuery): Promise<StoredEvent[]> =>
    (await cluster.api.events.query({ ...filters, ...page })).items
  const latest = (await read({ limit: limit || 1 })).reverse()
  await tail(
    cluster,
    options,
    latest,
    (id) => read({ order: 'oldestFirst', cursor: String(id), limit: MAX_PAGE }),
    printEvent,
  )
}

function printEvent(event: StoredEvent): void {
  const { at, type, severity = 'info', message } = event
  printLine(at, pad(paint('cyan', type), 15), event, message, severity === 'info' ? undefined : severity)
}

async function logs(
  cluster: Connection,
  place: string | undefined,
  options: Filters & { level?: StoredLog['level'] },
): Promise<void> {
  const { node, search, level, limit } = options
  const filters = { ...appOrPartition(place), node, search, level }
  const latest = await cluster.api.logs.query({ ...filters, limit: limit || 1 })
  await tail(
    cluster,
    options,
    latest,
    (afterId) => cluster.api.logs.query({ ...filters, afterId, limit: MAX_PAGE }),
    printLog,
  )
}

function printLog(line: StoredLog): void {
  printLine(line.at, pad(state(line.level), 5), line, line.data ? `${line.message} ${line.data}` : line.message)
}

function printLine(
  at: number,
  kind: ReturnType<typeof pad>,
  { app, partition, node }: Pick<StoredLog, 'app' | 'partition' | 'node'>,
  message: string,
  severity?: string,
): void {
  const [first, ...rest] = message.split(/\r?\n/)
  print(
    paint('dim', formatTime(at)),
    kind,
    pad(paint('dim', join([partition ?? app, node])), 24),
    severity && state(severity),
    first,
  )
  if (rest.join('').trim()) printBlock(rest.join('\n'), '    ')
}

async function audit(cluster: Connection, options: { action?: string; search?: string; limit: number }): Promise<void> {
  const { action, search, limit } = options
  const entries = (await cluster.api.audit.query({ action, search, limit })).items.reverse()
  report(cluster, entries, () => {
    if (entries.length === 0) return note('Nothing matches.')
    printTable(
      ['TIME', 'WHO', 'FROM', 'ACTION', 'TARGET', 'OUTCOME'],
      entries.map((entry) => [
        formatTime(entry.at),
        join([entry.tokenId, entry.tokenLabel && paint('dim', `(${entry.tokenLabel})`)]),
        join([entry.address, entry.via === 'signIn' ? 'browser' : '']),
        entry.action,
        entry.target,
        join([state(entry.outcome), entry.error?.split('\n')[0]], ': '),
      ]),
    )
  })
}
