import { defineActor, defineApp } from '@ripstop/sdk'
import { simulate } from '../cluster/simulate.js'

const DURATION_MS = 3_600_000
const CALLS_PER_SECOND = 10
const ACTORS = 100

const Counter = defineActor({
  name: 'Counter',
  state: { count: 0 },
  methods: { add: (ctx) => ctx.state.update('count', (count) => count + 1) },
})

/** How much faster than real time a lightly loaded cluster runs. Processor time includes Node's helper threads. */
export async function measureSpeed(): Promise<string> {
  const [startedAt, cpuBefore] = [performance.now(), process.cpuUsage()]
  const app = defineApp({ name: 'speed', version: '1', actors: [Counter] })
  const { elapsedMs } = await simulate({ app }, async (cluster) => {
    for (let call = 0; cluster.elapsedMs < DURATION_MS; call++) {
      await Promise.all([cluster.actor(Counter, `${call % ACTORS}`).add(), cluster.sleep(1_000 / CALLS_PER_SECOND)])
    }
  })
  const { user, system } = process.cpuUsage(cpuBefore)
  const describe = (realMs: number): string => `${(realMs / 1_000).toFixed(1)} s (${Math.round(elapsedMs / realMs)}x)`
  return (
    `An hour of five nodes at ${CALLS_PER_SECOND} writes a second took ${describe(performance.now() - startedAt)}, ` +
    `and ${describe((user + system) / 1_000)} of processor time`
  )
}
