import { RipstopError } from '@ripstop/core'
import type { ChaosRun } from '@ripstop/core'
import type { Command } from 'commander'
import { count, formatDuration, formatTime } from '../../terminal/format.js'
import { note, print, printTable } from '../../terminal/output.js'
import { paint, state } from '../../terminal/text.js'
import { clusterCommand, connected, report } from './command.js'
import { complete, printDone } from './operation.js'
import { duration, list, wholeNumber } from '../parsers.js'

interface StartOptions {
  seed?: number
  for?: number
  pause?: number
  stabilizeTimeout?: number
  app?: string[]
  node?: string[]
}

export function addChaosCommands(program: Command): void {
  const chaos = program.command('chaos').description('inject random faults that never cost a quorum')

  clusterCommand(chaos, 'start', 'start a run, and return at once', [
    'chaos start --for 10m',
    'chaos start --seed 7 --app shop',
  ])
    .option('--seed <number>', 'repeat the choices of an earlier run', wholeNumber)
    .option('--for <duration>', 'how long it runs', duration)
    .option('--pause <duration>', 'between rounds', duration)
    .option('--stabilize-timeout <duration>', 'how long the cluster may take to be whole after a fault', duration)
    .option('--app <apps>', "only these apps' partitions; repeatable", list)
    .option('--node <nodes>', 'only these nodes; repeatable', list)
    .action(
      connected(async (cluster, options: StartOptions) => {
        const {
          seed,
          for: durationMs,
          pause: pauseMs,
          stabilizeTimeout: stabilizeTimeoutMs,
          app: apps,
          node: nodes,
        } = options
        const run = await cluster.api.startChaos.mutate({ seed, durationMs, pauseMs, stabilizeTimeoutMs, apps, nodes })
        report(cluster, run, () => {
          printDone(`Chaos runs for ${formatDuration(run.options.durationMs)} with seed ${run.options.seed}`)
          print(paint('dim', '"ripstop chaos show" lists its faults, and "ripstop chaos stop" ends it.'))
        })
      }),
    )

  clusterCommand(chaos, 'stop', 'end the run, and wait until the cluster is whole', ['chaos stop']).action(
    connected((cluster) => complete(cluster, cluster.api.stopChaos.mutate())),
  )

  clusterCommand(chaos, 'list', 'list runs', ['chaos list']).action(
    connected(async (cluster) => report(cluster, await cluster.api.chaosRuns.query(), printRuns)),
  )

  clusterCommand(chaos, 'show [id]', "show a run's faults and times to recover; the latest by default", [
    'chaos show',
  ]).action(
    connected(async (cluster, id: string | undefined) => {
      const run = (await cluster.api.chaosRuns.query()).find((candidate) => id === undefined || candidate.id === id)
      if (!run)
        throw new RipstopError('notFound', `There is no Chaos run${id ? ` ${id}` : ''}. See "ripstop chaos list".`)
      report(cluster, run, printRun)
    }),
  )
}

function lengthOf({ startedAt, endedAt = Date.now() }: ChaosRun): string {
  return formatDuration(endedAt - startedAt)
}

function printRuns(runs: ChaosRun[]): void {
  if (runs.length === 0) return note('Chaos has never run.')
  printTable(
    ['ID', 'STARTED', 'RAN', 'STATE', 'SEED', 'FAULTS', 'FAILED CHECKS'],
    runs.map((run) => [
      run.id,
      formatTime(run.startedAt),
      lengthOf(run),
      state(run.state),
      run.options.seed,
      run.faultCount,
      run.validationFailures.length,
    ]),
  )
}

function printRun(run: ChaosRun): void {
  print(
    paint('bold', `Chaos ${run.id}`),
    state(run.state),
    paint('dim', `(seed ${run.options.seed}, ${count(run.faultCount, 'fault')} in ${lengthOf(run)})`),
  )
  if (run.faults.length > 0) {
    const rows = run.faults.map(({ at, recoveredAfterMs: ms, description }) => [
      formatTime(at),
      ms === undefined ? '' : formatDuration(ms),
      description,
    ])
    printTable(['TIME', 'RECOVERED IN', 'FAULT'], rows, '  ')
  }
  for (const { at, reason } of run.validationFailures)
    print(paint('red', '  Failed check'), `at ${formatTime(at)}:`, reason)
}
