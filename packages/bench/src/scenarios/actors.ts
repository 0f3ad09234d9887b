import { setTimeout as delay } from 'node:timers/promises'
import type { ActorTypeView } from '@ripstop/core'
import { until } from '../../../../e2e/process/harness.js'
import { randomBelow } from '../tools/keys.js'
import { forEachIndex, percentile, timeMs } from '../tools/loops.js'
import { Stage, type Scenario } from '../tools/stage.js'

export const messaging: Scenario = (options) =>
  Stage.use(options, async (stage) => {
    const { client } = stage
    const actors = 1_000 * options.scale
    const relay = (): ReturnType<typeof client.actor<'Relay'>> => client.actor('Relay', `r${randomBelow(actors)}`)
    await stage.rate('an actor calls another', 256, () => relay().call(`c${randomBelow(actors)}`))

    const sends = 50_000 * options.scale
    const targets = 100
    const applied = async (): Promise<number> => {
      const counts = await Promise.all(
        Array.from({ length: targets }, (_, id) => client.actor('Counter', `s${id}`).get()),
      )
      return counts.reduce((sum, count) => sum + count)
    }
    const tookMs = await timeMs(async () => {
      await forEachIndex(sends, 256, (index) => relay().send(`s${index % targets}`))
      await until(async () => (await applied()) === sends, 'every send to be applied once')
    })
    options.report(`${sends} sends, until all are applied`, sends / (tookMs / 1_000), '/s')
  })

/** As many each second at both sizes. */
export const reminders: Scenario = (options) =>
  Stage.use(options, async ({ client }) => {
    const count = 10_000 * options.scale
    const spanMs = 6_000 * options.scale
    const firstAt = Date.now() + 1_000 + count / 10
    await forEachIndex(count, 256, (index) =>
      client.actor('Counter', `m${index}`).remindAt(firstAt + (index * spanMs) / count),
    )
    await delay(firstAt + spanMs + 1_000 - Date.now())
    const lateness = await client.service('Probe').takeLateness()
    if (lateness.length !== count) throw new Error(`${lateness.length} of ${count} reminders fired`)
    const what = `${count} reminders over ${spanMs / 1_000} s, p99 lateness`
    options.report(what, percentile(lateness, 0.99), `ms (worst ${percentile(lateness, 1).toFixed(0)} ms)`)
  })

export const activations: Scenario = async (options) => {
  const count = 100_000 * options.scale
  await Stage.use(options, async ({ client }) => {
    const before = await client.service('Probe').heapBytes()
    const tookMs = await timeMs(() =>
      forEachIndex(count, 1_024, (index) => client.actor('Counter', `a${index}`).add(1)),
    )
    options.report(`activating ${count} actors`, count / (tookMs / 1_000), '/s')
    options.report(
      'memory for each, three replicas counted',
      ((await client.service('Probe').heapBytes()) - before) / count,
      'B',
    )
  })
  await Stage.use(options, async (stage) => {
    await forEachIndex(count, 1_024, (index) => stage.client.actor('Visitor', `a${index}`).touch())
    const isCollected = async (): Promise<boolean> => {
      const { partitions } = await stage.cluster.query<ActorTypeView>('actorType', { app: 'bench', type: 'Visitor' })
      return partitions.every(({ active }) => active === 0)
    }
    const waitMs = await stage.longestWaitMs(until(isCollected, 'idle actors to be collected', 120_000))
    options.report(`longest wait of a caller while ${count} are collected`, waitMs, 'ms')
  })
}
