import type { ActorAddress, ActorListing, ActorTypeView, ActorView } from '@ripstop/core'
import type { Command } from 'commander'
import { formatDuration, formatValue } from '../../terminal/format.js'
import { note, print, printTable } from '../../terminal/output.js'
import { paint } from '../../terminal/text.js'
import { clusterCommand, connected, report, requireYes } from './command.js'
import type { Connection } from './connection.js'
import { reportDone } from './operation.js'
import { limitOption, noteLeftOut, noteNextPage } from './paging.js'

export function addActorCommands(program: Command): void {
  const actors = program.command('actors').description('list, look into, deactivate or delete actors')

  clusterCommand(actors, 'list <app> <type>', 'list the actors of a type, inactive ones too', [
    'actors list shop Cart --prefix al',
  ])
    .option('--prefix <text>', 'only ids that start with this')
    .addOption(limitOption('actors on a page'))
    .option('--cursor <cursor>', 'go on from an earlier page')
    .action(
      connected(
        async (cluster, app: string, type: string, options: { prefix?: string; limit: number; cursor?: string }) => {
          const { prefix, limit, cursor } = options
          report(
            cluster,
            await cluster.api.actors.query({ app, type, prefix, limit, cursor }),
            ({ items, nextCursor, leftOut }) => {
              noteLeftOut(leftOut)
              if (items.length === 0) return note('No actors.')
              printTable(
                ['ID', 'STATE'],
                items.map((actor) => [formatId(actor), actor.isActive ? 'active' : 'inactive']),
              )
              noteNextPage(nextCursor)
            },
          )
        },
      ),
    )

  clusterCommand(actors, 'top <app> <type>', 'show how a type is spread, and its busiest actors', [
    'actors top shop Cart',
  ]).action(
    connected(async (cluster, app: string, type: string) =>
      report(cluster, await cluster.api.actorType.query({ app, type }), printType),
    ),
  )

  const onOneActor = (
    name: string,
    description: string,
    example: string,
    action: (cluster: Connection, address: ActorAddress, isConfirmed?: boolean) => Promise<void>,
  ): Command =>
    clusterCommand(actors, `${name} <app> <type> <id>`, description, [`actors ${name} ${example}`])
      .option('--int64', 'the id is a bigint')
      .action(
        connected(
          (cluster, app: string, type: string, id: string, { int64, yes }: { int64?: boolean; yes?: boolean }) =>
            action(cluster, { app, type, id, idKind: int64 ? 'int64' : 'string' }, yes),
        ),
      )

  onOneActor(
    'show',
    "show an actor's state and reminders without activating it",
    'shop Cart alice',
    async (cluster, address) => {
      report(cluster, await cluster.api.actor.query(address), (view) => printActor(address, view))
    },
  )
  onOneActor(
    'deactivate',
    'take an actor out of memory, keeping its state',
    'shop Cart alice',
    async (cluster, address) => {
      await cluster.api.deactivateActor.mutate(address)
      reportDone(cluster, `Deactivated ${nameOf(address)}`)
    },
  )
  onOneActor(
    'delete',
    'delete an actor with its state and reminders',
    'shop Cart alice --yes',
    async (cluster, address, yes) => {
      requireYes(yes, `This deletes the state and reminders of ${nameOf(address)}.`)
      await cluster.api.deleteActor.mutate(address)
      reportDone(cluster, `Deleted ${nameOf(address)}`)
    },
  ).option('--yes', 'confirm that its state is to be deleted')
}

function formatId({ id, idKind }: Pick<ActorAddress | ActorListing, 'id' | 'idKind'>): string {
  return idKind === 'int64' ? `${id}n` : JSON.stringify(id)
}

function nameOf(address: ActorAddress): string {
  return `${address.type} ${formatId(address)}`
}

function printType({ partitions, busiest }: ActorTypeView): void {
  printTable(
    ['PARTITION', 'NODE', 'ACTIVE', 'QUEUED'],
    partitions.map(({ partition, node, active, queued }) => [partition, node, active, queued]),
  )
  if (busiest.length === 0) return
  print()
  printTable(
    ['BUSIEST', 'TURNS', 'QUEUED'],
    busiest.map((actor) => [formatId(actor), actor.turns, actor.queued]),
  )
}

function printActor(address: ActorAddress, view: ActorView): void {
  const standing = view.isActive ? 'is active' : view.exists ? 'is inactive' : 'has no state'
  print(paint('bold', nameOf(address)), standing, paint('dim', `(${view.partition} on ${view.node})`))
  if (view.state.length > 0)
    printTable(
      ['KEY', 'VALUE'],
      view.state.map(({ key, value }) => [key, formatValue(value)]),
      '  ',
    )
  if (view.reminders.length > 0) {
    const rows = view.reminders.map(({ name, dueAt, periodMs, payload }) => [
      name,
      formatDuration(dueAt - Date.now()),
      periodMs && formatDuration(periodMs),
      payload.type === 'undefined' ? '' : formatValue(payload),
    ])
    printTable(['REMINDER', 'DUE IN', 'EVERY', 'PAYLOAD'], rows, '  ')
  }
  if (view.timers.length > 0) print(paint('dim', '  Timers:'), view.timers.join(', '))
}
