import { defineActor, defineApp, defineStatefulService, defineStatelessService, RipstopError } from 'ripstop'

const Counter = defineActor({
  name: 'Counter',
  state: { count: 0 },
  methods: {
    add: (ctx, by: number) => ctx.state.update('count', (count) => count + by),
    get: (ctx) => ctx.state.get('count'),
    id: (ctx) => ({ id: ctx.id, kind: typeof ctx.id }),
    echo: (_ctx, ...values: unknown[]) => values,
    nothing() {},
    emit: (ctx, event: string, payload?: unknown) => ctx.emit(event, payload),
    emitLarge: (ctx, length: number) => ctx.emit('large', 'x'.repeat(length)),
    async addSlowly(ctx, delayMs: number) {
      await ctx.sleep(delayMs)
      return ctx.state.update('count', (count) => count + 1)
    },
    refuse() {
      throw Object.assign(new RangeError('Out of stock', { cause: new Error('The shelf is empty') }), {
        code: 'outOfStock',
      })
    },
    crash() {
      throw new Error('No code')
    },
  },
})

const Shards = defineStatefulService({
  name: 'Shards',
  partitions: { scheme: 'hash', count: 4 },
  methods: { index: (ctx) => ctx.partition.index },
})

const Tools = defineStatelessService({
  name: 'Tools',
  instances: 1,
  create: () => ({ runs: 0 }),
  methods: {
    runs: (ctx) => ctx.locals.runs,
    throwTransient(ctx) {
      ctx.locals.runs++
      throw new RipstopError('unavailable', 'Thrown by the method')
    },
    /** Stays in flight until the server at `url` answers. */
    waitFor: async (_ctx, url: string) => (await fetch(url)).text(),
  },
})

export default defineApp({ name: 'probe', version: '1.0.0', actors: [Counter], services: [Shards, Tools] })
