import { defineActor, defineApp, defineStatefulService, RipstopError } from 'ripstop'

// The app whose bundle and state are in the fixtures. It stores one of everything.

export const VALUES = {
  text: 'é 😀',
  big: 2n ** 70n,
  date: new Date('2020-02-29T12:00:00Z'),
  map: new Map([['a', new Set([1, 2])]]),
  bytes: new Uint8Array([0, 255]),
  missing: undefined,
}

const Shelf = defineStatefulService({
  name: 'Shelf',
  partitions: { scheme: 'hash', count: 2 },
  methods: {
    async put(ctx, key: any, value: any) {
      const items = await ctx.state.dictionary<any, any>('items')
      const queue = await ctx.state.queue<any>('order')
      const pool = await ctx.state.concurrentQueue<any>('pool')
      await ctx.state.transact(async (tx) => {
        await items.set(tx, key, value)
        await queue.enqueue(tx, key)
        await pool.enqueue(tx, key)
      })
    },
    async contents(ctx) {
      const items = await ctx.state.dictionary('items')
      const queue = await ctx.state.queue('order')
      const pool = await ctx.state.concurrentQueue('pool')
      return ctx.state.transact(async (tx) => {
        const [entries, order] = [[] as unknown[], [] as unknown[]]
        for await (const entry of items.entries(tx)) entries.push(entry)
        for await (const key of queue.values(tx)) order.push(key)
        return { entries, order, pooled: await pool.count() }
      })
    },
  },
})

const Box = defineActor({
  name: 'Box',
  partitions: 2,
  state: { count: 0 },
  onReminder() {},
  methods: {
    add: (ctx, by: number) => ctx.state.update('count', (count) => count + by),
    remind: (ctx, dueMs: number) => ctx.reminders.set('far', { dueMs, payload: 'later' }),
    reminders: (ctx) => ctx.reminders.list().map(({ name, payload }) => [name, payload]),
    post: (ctx): void => ctx.send(Box, 'lost').refuse(),
    refuse() {
      // It has no stack, which would put the paths of the writer's machine into the fixture.
      throw new RipstopError('notFound', 'Not at this address')
    },
    settings: (ctx) => ({ label: ctx.app.parameters.label, secretLength: ctx.secret('ARCHIVE_KEY').length }),
  },
})

export default defineApp({
  name: 'archive',
  version: '1.0.0',
  parameters: { label: 'default' },
  services: [Shelf],
  actors: [Box],
  policies: { sends: { retry: { strategy: 'regular', maxAttempts: 1 } } },
})
