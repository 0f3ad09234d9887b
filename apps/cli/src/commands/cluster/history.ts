import { setTimeout as sleep } from 'node:timers/promises'
import type { RouterInputs, StoredEvent, StoredLog } from '@ripstop/control/types'
import { parseLogData } from '@ripstop/core'
import type { Command } from 'commander'
import { formatTime } from '../../terminal/format.js'
import { logText } from '../../terminal/log-text.js'
import { note, print, printBlock, printJson } from '../../terminal/output.js'
import { join, pad, paint, state, widthOf } from '../../terminal/text.js'
import { clusterCommand, connected, report } from './command.js'
import type { Connection } from './connection.js'
import { checkNames, parsePlace } from './names.js'
import { limitOption, MAX_PAGE } from './paging.js'
import { choiceOption, duration, list } from '../parsers.js'

const FOLLOW_POLL_MS = 250
const MAX_PLACE_WIDTH = 40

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
      .argument('[place]', 'only those of this APP, APP/SERVICE or APP/SERVICE/INDEX')
      .option('--node <node>', 'only those of this node')
      .option('--search <text>', 'only those with this text')
      .addOption(limitOption('how many of the latest to show', 0))
      .option('-f, --follow', 'keep printing new ones; with --json, one object a line')

  withFilters(
    clusterCommand(program, 'events', 'show role changes, upgrades, faults and other events', [
      'events --follow',
      'events shop/Bank/0 --hooks',
      'events shop --type role,upgrade',
      'events --severity warning --since 1h',
    ]),
  )
    .option('--type <types>', 'only these types, such as role,upgrade,fault', list)
    .addOption(choiceOption('--severity <severity>', 'this or worse', ['info', 'warning', 'error']))
    .option('--hooks', 'include the start and end of every hook, not only those that went wrong')
    .option('--since <duration>', 'only those this recent', duration)
    .action(connected(events))

  withFilters(
    clusterCommand(program, 'logs', "show the latest lines of apps' logs", ['logs shop --follow', 'logs --level warn']),
  )
    .addOption(choiceOption('--level <level>', 'this or worse', ['debug', 'info', 'warn', 'error']))
    .action(connected(logs))
}

/** Prints the latest items, and with --follow polls for those after the last, so that a restart leaves no gap. */
async function tail<Item extends { id: number }>(
  cluster: Connection,
  place: string | undefined,
  { follow, limit, node }: Filters,
  latest: Item[],
  readAfter: (id: number) => Promise<Item[]>,
  printItem: (item: Item) => void,
): Promise<void> {
  let items = limit === 0 ? [] : latest
  const unknown = latest.length === 0 ? await checkNames(cluster, place, node) : undefined
  if (unknown && !follow) throw unknown
  // What is followed may be about to be deployed.
  if (unknown) note(unknown.message)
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
  options: Filters & Pick<EventQuery, 'severity'> & { type?: EventQuery['types']; since?: number; hooks?: boolean },
): Promise<void> {
  const { node, search, severity, type: types, since, limit } = options
  const from = since === undefined ? undefined : Math.max(0, Date.now() - since)
  const withoutRoutineHooks = !options.hooks && types === undefined
  const filters = { ...parsePlace(place), node, search, severity, types, from, withoutRoutineHooks }
  const read = async (page: EventQuery): Promise<StoredEvent[]> =>
    (await cluster.api.events.query({ ...filters, ...page })).items
  const latest = (await read({ limit: limit || 1 })).reverse()
  await tail(
    cluster,
    place,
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
  const filters = { ...parsePlace(place), node, search, level }
  const latest = await cluster.api.logs.query({ ...filters, limit: limit || 1 })
  await tail(
    cluster,
    place,
    options,
    latest,
    (afterId) => cluster.api.logs.query({ ...filters, afterId, limit: MAX_PAGE }),
    printLog,
  )
}

function printLog(line: StoredLog): void {
  printLine(line.at, pad(state(line.level), 5), line, logText(line.message, parseLogData(line.data)))
}

/** Grows with the places printed so far, since a stream's widest is not known ahead. */
let widestPlace = 20

function printLine(
  at: number,
  kind: ReturnType<typeof pad>,
  { app, partition, node }: Pick<StoredLog, 'app' | 'partition' | 'node'>,
  message: string,
  severity?: string,
): void {
  const [first, ...rest] = message.split(/\r?\n/)
  const place = join([partition ?? app, partition && first?.startsWith(`${node} `) ? undefined : node])
  widestPlace = Math.min(Math.max(widestPlace, widthOf(place)), MAX_PLACE_WIDTH)
  print(paint('dim', formatTime(at)), kind, pad(paint('dim', place), widestPlace), severity && state(severity), first)
  if (rest.join('').trim()) printBlock(rest.join('\n'), '    ')
}
