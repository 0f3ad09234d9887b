// A thousand partitions, with callers of its own that never pause.
import { defineActor, defineApp, defineStatelessService } from 'ripstop'

const ACTORS = 20_000

const Counter = defineActor({
  name: 'Counter',
  state: { count: 0 },
  partitions: 1_000,
  methods: { add: (ctx) => ctx.state.update('count', (count) => count + 1) },
})

const Load = defineStatelessService({
  name: 'Load',
  instances: 1,
  async run(ctx) {
    async function keepCalling(): Promise<void> {
      while (!ctx.signal.aborted) await ctx.actor(Counter, `counter-${Math.floor(Math.random() * ACTORS)}`).add()
    }
    await Promise.all(Array.from({ length: Number(ctx.app.parameters.callers) }, keepCalling))
  },
})

export default defineApp({
  name: 'wide',
  version: '1.0.0',
  parameters: { callers: 0 },
  actors: [Counter],
  services: [Load],
})
