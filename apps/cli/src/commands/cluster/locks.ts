import type { PartitionLocks } from '@ripstop/core'
import type { Command } from 'commander'
import { formatAge, formatTime } from '../../terminal/format.js'
import { note, print, printTable } from '../../terminal/output.js'
import { paint } from '../../terminal/text.js'
import { clusterCommand, connected, report } from './command.js'
import { reportDone } from './operation.js'
import { wholeNumber } from '../parsers.js'

const MAX_DEADLOCKS_SHOWN = 5

export function addLockCommands(program: Command): void {
  const locks = program.command('locks').description('show who waits for whom, or abort a transaction')

  clusterCommand(
    locks,
    'list',
    'show open transactions, lock waits, hot keys and recent deadlocks',
    ['locks', 'locks shop/Bank/0'],
    { isDefault: true },
  )
    .argument('[app or partition]')
    .action(
      connected(async (cluster, place: string | undefined) => {
        const selection = place?.includes('/') ? { partition: place } : { app: place }
        report(cluster, await cluster.api.locks.query(selection), (partitions) => {
          if (partitions.length === 0) note('No transaction is open, and none has waited lately.')
          partitions.forEach(printLocks)
        })
      }),
    )

  clusterCommand(locks, 'abort <partition>', 'abort a transaction and free its locks', ['locks abort shop/Bank/0 42'])
    .argument('<transaction>', 'its number', wholeNumber)
    .action(
      connected(async (cluster, partition: string, transaction: number) => {
        await cluster.api.abortTransaction.mutate({ partition, transaction })
        reportDone(cluster, `Aborted transaction ${transaction} of ${partition}`)
      }),
    )
}

function printLocks({ partition, transactions, waits, hotKeys, deadlocks }: PartitionLocks, index: number): void {
  const origins = new Map(transactions.map(({ id, origin }) => [id, origin]))
  const named = (id: number): string => `${id} ${origins.get(id) ?? ''}`.trim()
  const table = (headings: string[], rows: (string | number)[][]): void => {
    if (rows.length > 0) printTable(headings, rows, '  ')
  }
  if (index > 0) print()
  print(paint('bold', partition))
  table(
    ['TRANSACTION', 'AGE', 'LOCKS'],
    transactions.map(({ id, startedAt, locksHeld }) => [named(id), formatAge(startedAt), locksHeld]),
  )
  table(
    ['WAITER', 'FOR', 'MODE', 'KEY', 'BLOCKED BY'],
    waits.map(({ waiter, since, mode, collection, key, blockers }) => [
      named(waiter),
      formatAge(since),
      mode,
      `${collection}[${key}]`,
      blockers
        .map((other) => `${named(other.transaction)} (${other.mode}${other.isQueued ? ', queued' : ''})`)
        .join(', '),
    ]),
  )
  table(
    ['HOT KEY', 'WAITS'],
    hotKeys.map(({ collection, key, waits }) => [`${collection}[${key}]`, waits]),
  )
  table(
    ['DEADLOCK', 'VICTIM', 'CYCLE'],
    deadlocks
      .toSorted((a, b) => b.at - a.at)
      .slice(0, MAX_DEADLOCKS_SHOWN)
      .map(({ at, victim, cycle }) => [
        formatTime(at),
        victim,
        cycle.map((step) => `${step.transaction} ${step.origin} wants ${step.collection}[${step.key}]`).join(' → '),
      ]),
  )
}
