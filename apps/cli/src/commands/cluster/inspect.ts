import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { RipstopError } from '@ripstop/core'
import type { EntryView, Page } from '@ripstop/core'
import { Option } from 'commander'
import type { Command } from 'commander'
import { formatBytes, formatTime, formatValue } from '../../terminal/format.js'
import { note, print, printJson, printTable } from '../../terminal/output.js'
import { paint, plain } from '../../terminal/text.js'
import { UsageError } from '../../usage-error.js'
import { clusterCommand, connected, report } from './command.js'
import type { Connection } from './connection.js'
import { printDone } from './operation.js'
import { limitOption, noteNextPage } from './paging.js'

const WATCH_POLL_MS = 250

interface InspectOptions {
  prefix?: string
  node?: string
  limit: number
  cursor?: string
  watch?: boolean
  export?: boolean
  compare?: boolean
}

export function addInspectCommand(program: Command): void {
  clusterCommand(program, 'inspect', "browse a partition's collections, taking no locks", [
    'inspect shop/Bank/0',
    'inspect shop/Bank/0 balances --prefix al',
    'inspect shop/Bank/0 balances --prefix alice --watch',
    'inspect shop/Bank/0 balances --export > balances.jsonl',
    'inspect shop/Bank/0 --compare',
  ])
    .argument('<partition>', 'as APP/SERVICE/INDEX')
    .argument('[collection]', 'show its entries')
    .option('--prefix <text>', 'only keys that start with this')
    .option('--node <node>', "read this node's replica instead of the primary")
    .addOption(limitOption('entries on a page'))
    .option('--cursor <cursor>', 'go on from an earlier page')
    .addOption(new Option('--watch', "keep printing the page's entries as they change").conflicts('export'))
    .option('--export', 'print every entry, whole, as JSON Lines')
    .addOption(
      new Option('--compare', 'check that the replicas hold the same').conflicts(['watch', 'export', 'node', 'prefix']),
    )
    .action(connected(inspect))
}

async function inspect(
  cluster: Connection,
  partition: string,
  collection: string | undefined,
  options: InspectOptions,
): Promise<void> {
  const { node, prefix, limit, cursor } = options
  if (options.compare) return compare(cluster, partition)
  if (collection === undefined) {
    if (options.export || options.watch || prefix !== undefined) {
      throw new UsageError(`Name a collection too. "ripstop inspect ${partition}" lists them.`)
    }
    return report(cluster, await cluster.api.collections.query({ partition, node }), (collections) => {
      if (collections.length === 0) return note(`${partition} has no collections yet.`)
      printTable(
        ['COLLECTION', 'KIND', 'ENTRIES', 'SIZE'],
        collections.map(({ name, kind, count, bytes }) => [name, kind, count.toLocaleString('en'), formatBytes(bytes)]),
      )
    })
  }

  const selection = { partition, collection, node, prefix }
  if (options.export) return exportEntries(cluster, selection)
  const read = (): Promise<Page<EntryView>> => cluster.api.entries.query({ ...selection, limit, cursor })
  if (options.watch) return watch(cluster, read)
  report(cluster, await read(), ({ items, nextCursor }) => {
    if (items.length === 0) return note('No entries.')
    printTable(
      ['KEY', 'VALUE'],
      items.map(({ key, value }) => [key, formatValue(value)]),
    )
    noteNextPage(nextCursor)
  })
}

async function exportEntries(cluster: Connection, selection: Record<string, string | undefined>): Promise<void> {
  const query = new URLSearchParams(
    Object.entries(selection).filter((entry): entry is [string, string] => entry[1] !== undefined),
  )
  const { body } = await cluster.request(`/api/export?${query.toString()}`)
  try {
    for await (const text of body?.pipeThrough(new TextDecoderStream()) ?? []) {
      if (!process.stdout.write(plain(text))) await once(process.stdout, 'drain')
    }
  } catch (cause) {
    throw new RipstopError('unavailable', 'The export was cut short, so its output is not whole. Run it again.', {
      cause,
    })
  }
}

async function watch(cluster: Connection, read: () => Promise<Page<EntryView>>): Promise<void> {
  const show = (key: string, entry?: EntryView): void => {
    if (cluster.isJson) printJson({ at: Date.now(), key, value: entry?.value }, 0)
    else
      print(
        paint('dim', formatTime(Date.now())),
        key,
        entry ? `= ${formatValue(entry.value)}` : paint('dim', 'is gone'),
      )
  }
  for (let known = new Map<string, string>(); ; await sleep(WATCH_POLL_MS)) {
    const { items } = await cluster.patiently(read, Infinity)
    const current = new Map(items.map((entry) => [entry.key, JSON.stringify(entry)]))
    for (const key of known.keys()) if (!current.has(key)) show(key)
    for (const entry of items) if (known.get(entry.key) !== current.get(entry.key)) show(entry.key, entry)
    known = current
  }
}

async function compare(cluster: Connection, partition: string): Promise<void> {
  const comparison = await cluster.api.compareReplicas.query({ partition })
  report(cluster, comparison, ({ replicas, isConsistent }) => {
    printTable(
      ['NODE', 'ROLE', 'SEQUENCE', 'ROWS', 'DIGEST', 'ERROR'],
      replicas.map(({ node, role, sequence, rows, digest, error }) => [node, role, sequence, rows, digest, error]),
    )
    if (isConsistent) printDone('Replicas at the same sequence number hold the same')
  })
  if (comparison.isConsistent) return
  note(`Replicas of ${partition} differ at the same sequence number.`)
  process.exitCode = 1
}
