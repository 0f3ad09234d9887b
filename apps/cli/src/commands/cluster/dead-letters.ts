import { RipstopError } from '@ripstop/core'
import type { DeadLetter } from '@ripstop/core'
import type { Command } from 'commander'
import { count, formatTime, formatValue } from '../../terminal/format.js'
import { note, printTable } from '../../terminal/output.js'
import { UsageError } from '../../usage-error.js'
import { clusterCommand, connected, report, requireYes } from './command.js'
import type { Connection } from './connection.js'
import { printDone } from './operation.js'
import { limitOption, noteLeftOut, noteNextPage, readAll } from './paging.js'

interface Selection {
  app?: string
  partition?: string
  all?: boolean
  yes?: boolean
}

export function addDeadLetterCommands(program: Command): void {
  const letters = program
    .command('dead-letters')
    .description('list, retry or drop sends and reminders that kept failing')

  clusterCommand(letters, 'list [app]', 'list dead letters with their last error', ['dead-letters list shop'], {
    isDefault: true,
  })
    .addOption(limitOption('letters on a page'))
    .option('--cursor <cursor>', 'go on from an earlier page')
    .action(
      connected(async (cluster, app: string | undefined, { limit, cursor }: { limit: number; cursor?: string }) => {
        report(
          cluster,
          await cluster.api.deadLetters.query({ app, limit, cursor }),
          ({ items, nextCursor, leftOut }) => {
            noteLeftOut(leftOut)
            printLetters(items)
            noteNextPage(nextCursor)
          },
        )
      }),
    )

  for (const action of ['retry', 'drop'] as const) {
    const description = action === 'retry' ? 'deliver dead letters again' : 'discard dead letters for good'
    const command = clusterCommand(letters, `${action} [ids...]`, description, [
      `dead-letters ${action} ID`,
      `dead-letters ${action} --all --app shop${action === 'drop' ? ' --yes' : ''}`,
    ])
      .option('--all', 'every letter, instead of ids')
      .option('--app <app>', 'only those of this app')
      .option('--partition <partition>', 'only those of this partition')
      .action(connected((cluster, ids: string[], selection: Selection) => resolve(cluster, action, ids, selection)))
    if (action === 'drop') command.option('--yes', 'confirm --all')
  }
}

function printLetters(letters: DeadLetter[]): void {
  if (letters.length === 0) return note('No dead letters.')
  printTable(
    ['ID', 'PARTITION', 'AT', 'WHAT', 'DATA', 'ATTEMPTS', 'LAST ERROR'],
    letters.map(({ id, partition, at, kind, target, name, data, attempts }) => [
      id,
      partition,
      formatTime(at),
      `${kind} ${name} to ${target}`,
      formatValue(data),
      attempts.length,
      attempts.at(-1)?.error.message,
    ]),
  )
}

async function resolve(
  cluster: Connection,
  action: 'retry' | 'drop',
  ids: string[],
  selection: Selection,
): Promise<void> {
  const { app, partition, all = false, yes } = selection
  if (all === ids.length > 0) throw new UsageError('Give either the ids of dead letters or --all.')
  const listed = await readAll((cursor) => cluster.api.deadLetters.query({ app, cursor, limit: 1_000 }))
  const candidates = listed.filter((letter) => partition === undefined || letter.partition === partition)
  const chosen = all ? candidates : [...new Set(ids)].map((id) => findLetter(candidates, id))
  if (all && action === 'drop' && chosen.length > 0)
    requireYes(yes, `This discards ${count(chosen.length, 'dead letter')}.`)

  const resolved = chosen.map((letter) => ({ partition: letter.partition, id: letter.id, action }))
  for (const [index, letter] of resolved.entries()) {
    cluster.progress.show(`${index} of ${resolved.length} done`)
    await cluster.api.resolveDeadLetter.mutate(letter)
  }
  const letters = count(resolved.length, 'dead letter')
  report(cluster, resolved, () =>
    printDone(action === 'retry' ? `Queued ${letters} for delivery` : `Dropped ${letters}`),
  )
}

function findLetter(letters: DeadLetter[], id: string): DeadLetter {
  const [letter, other] = letters.filter((candidate) => candidate.id === id)
  if (!letter)
    throw new RipstopError(
      'notFound',
      `There is no dead letter ${JSON.stringify(id)}. See "ripstop dead-letters list".`,
    )
  if (!other) return letter
  throw new RipstopError(
    'invalidArgument',
    `Both ${letter.partition} and ${other.partition} have a letter ${id}. Add --partition.`,
  )
}
