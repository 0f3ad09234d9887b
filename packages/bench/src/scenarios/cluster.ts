import { setTimeout as delay } from 'node:timers/promises'
import { connect } from '@ripstop/client'
import { mustRun, RIPSTOP } from '../../../../e2e/process/harness.js'
import type { wideApp } from '../apps/wide-app.js'
import { randomBelow } from '../tools/keys.js'
import { percentile, runLoops, timeMs } from '../tools/loops.js'
import { appPath, Stage, type Scenario } from '../tools/stage.js'

/** The longest gap that a caller who writes without pause sees. */
export const failover: Scenario = (options) =>
  Stage.use(options, async (stage) => {
    await stage.fill(100_000 * options.scale)
    const strike = async (kind: string, durationMs: number): Promise<void> => {
      await stage.cluster.perform('injectFault', { fault: { kind, node: await stage.nodeWith('primary') } })
      await delay(durationMs)
      await stage.cluster.perform('healFaults', {})
    }
    const events: [name: string, rounds: number, happen: () => Promise<void>][] = [
      ['a planned move', 20, () => stage.cluster.perform('movePrimary', { partition: 'bench/Store/0' })],
      ["a node's crash", 10, () => strike('stop-node', 300)],
      ['a silent isolation', 5, () => strike('isolate-node', 2_000)],
    ]
    for (const [name, rounds, happen] of events) {
      const gaps: number[] = []
      for (let round = 0; round < rounds; round++, await delay(300)) gaps.push(await stage.longestWaitMs(happen()))
      options.report(
        `writes resume after ${name}`,
        percentile(gaps, 0.5),
        `ms (worst of ${rounds}: ${percentile(gaps, 1).toFixed(0)} ms)`,
      )
    }
  })

export const partitions: Scenario = (options) =>
  Stage.use(options, async (stage) => {
    const { cluster } = stage
    const { report } = options
    const count = 1_000 * options.scale
    const many = `${count} partitions`
    const app = cluster.writeApp(
      `import { wideApp } from ${JSON.stringify(appPath('wide'))}\nexport default wideApp(${count})`,
    )
    report(`deploy ${many}`, await timeMs(() => cluster.mustRun('deploy', app)), 'ms')
    const wide = connect<ReturnType<typeof wideApp>>({ ...stage.gateway, app: 'wide' })
    try {
      await delay(12_000)
      const probe = stage.client.service('Probe')
      const before = await probe.cpuMs()
      await delay(30_000)
      report(`idle, with ${many}`, ((await probe.cpuMs()) - before) / 300, '% of a core')
      report(`status, with ${many}`, await timeMs(() => cluster.status()), 'ms')
      const add = (type: 'One' | 'Many'): Promise<number> =>
        wide.actor(type, `a${randomBelow(10_000 * options.scale)}`).add(1)
      await stage.rate('client, 1 partition', 256, () => add('One'))
      await stage.rate(`client, ${many}`, 256, () => add('Many'))
      for (const kind of ['stop-node', 'isolate-node']) {
        const outage = stage.cluster
          .perform('injectFault', { fault: { kind, node: 'node-2' } })
          .then(() => delay(3_000))
        const { maxMs } = await runLoops(256, outage, () => add('Many'))
        report(`longest wait after ${kind}, ${many}`, maxMs, 'ms')
        await stage.cluster.perform('healFaults', {})
        await delay(15_000)
      }
    } finally {
      wide.close()
    }
  })

export const commands: Scenario = (options) =>
  Stage.use(options, async ({ cluster }) => {
    const median = async (what: string, work: (round: number) => Promise<unknown>): Promise<void> => {
      const times: number[] = []
      for (let round = 0; round < 5; round++) times.push(await timeMs(() => work(round)))
      options.report(what, percentile(times, 0.5), 'ms')
    }
    for (let other = 0; other < 2 * options.scale; other++)
      await cluster.mustRun('deploy', appPath('bench'), '--name', `other${other}`)
    await median('node, doing nothing', () => mustRun([process.execPath, '-e', '']))
    await median('ripstop --help', () => mustRun([...RIPSTOP, '--help']))
    await median('ripstop status', () => cluster.mustRun('status'))
    await median('ripstop deploy, a new app', (round) =>
      cluster.mustRun('deploy', appPath('bench'), '--name', `copy${round}`),
    )
    await median('ripstop deploy, an unmonitored upgrade', (round) =>
      cluster.mustRun('deploy', appPath('bench'), '--param', `round=${round + 1}`, '--mode', 'auto'),
    )
    await median('ripstop up, until it is ready', () => cluster.restart())
  })
