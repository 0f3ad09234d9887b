import { join } from 'node:path'
import { randomBelow, RECORD, recordKey } from '../tools/keys.js'
import { percentile, runLoops, timeMs } from '../tools/loops.js'
import { Stage, type Scenario } from '../tools/stage.js'

const PARTITION = 'bench/Store/0'

/** What it costs to keep, copy, save and look at one large partition. */
export const largeState: Scenario = (options) =>
  Stage.use(options, async (stage) => {
    const { report } = options
    const { cluster, client } = stage
    const count = 100_000 * options.scale
    const store = client.service('Store')
    const timed = async (what: string, work: () => Promise<unknown>): Promise<void> => {
      let waitMs = 0
      const tookMs = await timeMs(async () => (waitMs = await stage.longestWaitMs(work())))
      report(`${what}, ${count} entries`, tookMs, `ms (longest wait of a caller ${waitMs.toFixed(0)} ms)`)
    }
    report(`load ${count} entries of 100 B`, await timeMs(() => stage.fill(count)), 'ms')

    const pages: number[] = []
    for (let page = 0; page < 20; page++) {
      const input = { partition: PARTITION, collection: 'records', prefix: recordKey(randomBelow(count)).slice(0, -3) }
      pages.push(await timeMs(() => cluster.query('entries', input)))
    }
    report(
      `a page of the inspector, ${count} entries`,
      percentile(pages, 0.5),
      `ms (slowest ${percentile(pages, 1).toFixed(0)} ms)`,
    )

    // Enough overwrites for several checkpoints on each node.
    let left = Math.max(600_000, 2 * count)
    let finish!: () => void
    const finished = new Promise<void>((resolve) => (finish = resolve))
    const overwrite = (): Promise<void> => {
      if (--left === 0) finish()
      return store.write(recordKey(randomBelow(count)), RECORD)
    }
    const { perSecond, maxMs } = await runLoops(64, finished, overwrite)
    report(`overwrites through checkpoints, ${count} entries`, perSecond, `/s (longest wait ${maxMs.toFixed(0)} ms)`)
    report(
      'disk use over live data, for each copy',
      stage.diskBytes(/^nodes.*\.(log|checkpoint)$/) / (3 * count * 112),
      'times',
    )

    const from = await stage.nodeWith('activeSecondary')
    await timed('replica build', () => stage.cluster.perform('moveSecondary', { partition: PARTITION, from }))
    await timed('comparing replicas', () => cluster.query('compareReplicas', { partition: PARTITION }))
    const backup = join(cluster.folder, 'backup')
    await timed('backup', () => cluster.mustRun('backup', 'bench', '--to', backup))

    await cluster.kill()
    const restart = async (): Promise<void> => {
      await cluster.restart()
      await cluster.post('bench/services/Store/read', [recordKey(0)])
    }
    report(`restart to first reply, ${count} entries`, await timeMs(restart), 'ms')
    report(
      `restore, ${count} entries`,
      await timeMs(() => cluster.mustRun('restore', 'bench', '--from', backup, '--force')),
      'ms',
    )
  })
