import { setTimeout as delay } from 'node:timers/promises'
import type { ChaosRun } from '@ripstop/core'
import { until } from '../../../../e2e/process/harness.js'
import { randomBelow, RECORD, recordKey } from '../tools/keys.js'
import { runLoops } from '../tools/loops.js'
import { appPath, Stage, type Scenario } from '../tools/stage.js'

const ACTORS = 500
const CALLERS = 32
/** Each caller's pause, which sets the load. */
const THINK_MS = 20
const SAMPLES = 10

/** Mixed load under Chaos and repeated upgrades: three minutes, or thirty at ten times the size. No call may fail. */
export const soak: Scenario = (options) =>
  Stage.use(options, async (stage) => {
    const { cluster, client } = stage
    const durationMs = 180_000 * options.scale
    const store = client.service('Store')
    const expected = Array.from({ length: ACTORS }, () => 0)
    const increment = async (apply: (id: string) => Promise<unknown>): Promise<void> => {
      const index = randomBelow(ACTORS)
      await apply(`a${index}`)
      expected[index]!++
    }
    const steps = [
      () => increment((id) => client.actor('Counter', id).add(1)),
      () => increment((id) => client.actor('Relay', id).call(id)),
      () => increment((id) => client.actor('Relay', id).send(id)),
      () => store.transfer(randomBelow(50), 50 + randomBelow(50)),
      () => store.write(recordKey(randomBelow(10_000)), RECORD),
      () => store.enqueue('concurrentQueue').then(() => store.dequeue('concurrentQueue')),
    ]

    const sample = async (): Promise<void> => {
      for (let taken = 1; taken <= SAMPLES; taken++) {
        await delay(durationMs / SAMPLES)
        const mebibytes = (bytes: number): string => (bytes / 2 ** 20).toFixed(0)
        const rest = `resident ${mebibytes(stage.residentBytes())}, nodes ${mebibytes(stage.diskBytes(/^nodes\//))}, history ${mebibytes(stage.diskBytes(/\.db/))}; ${stage.openFiles()} open files`
        options.report(
          `heap after ${(taken * durationMs) / SAMPLES / 1_000} s`,
          (await client.service('Probe').heapBytes()) / 2 ** 20,
          `MiB (${rest})`,
        )
      }
    }
    const upgrades = { completed: 0, rolledBack: 0 }
    const upgrade = async (): Promise<void> => {
      const round = upgrades.completed + upgrades.rolledBack + 1
      const { code, stdout, stderr } = await cluster.cli(
        'deploy',
        appPath('bench'),
        '--param',
        `round=${round}`,
        '--stable',
        '1s',
      )
      if (code !== 0 && !/rolled back/i.test(stdout + stderr)) throw new Error(`An upgrade failed: ${stderr}`)
      upgrades[code === 0 ? 'completed' : 'rolledBack']++
      await delay(10_000)
    }
    await cluster.mutate('startChaos', { durationMs })
    const sampled = sample()
    const load = runLoops(CALLERS, sampled, () => steps[randomBelow(steps.length)]!().then(() => delay(THINK_MS)))
    const [{ count }] = await Promise.all([load, runLoops(1, sampled, upgrade), sampled])
    await stage.cluster.perform('stopChaos', undefined)

    const counts = (): Promise<number[]> =>
      Promise.all(expected.map((_, index) => client.actor('Counter', `a${index}`).get()))
    await until(
      async () => (await counts()).join() === expected.join(),
      'every counter to hold exactly what was acknowledged',
    )
    if ((await store.total()) !== 0) throw new Error('The transfers do not add up')
    const [run] = await cluster.query<ChaosRun[]>('chaosRuns')
    const story = `${run?.faultCount} faults, ${upgrades.completed} upgrades and ${upgrades.rolledBack} rollbacks`
    options.report('operations, with none failed, lost or doubled', count, `(through ${story})`)
  })
