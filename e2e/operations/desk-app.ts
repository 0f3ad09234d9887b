import { defineActor, defineApp, defineStatefulService, defineStatelessService } from 'ripstop'

// An app with one of everything that an operator can look at or act on.

const Printer = defineActor({
  name: 'Printer',
  partitions: 1,
  state: { isJammed: false, pages: 0 },
  methods: {
    jam: (ctx, isJammed: boolean) => ctx.state.set('isJammed', isJammed),
    print(ctx) {
      if (ctx.state.get('isJammed')) throw new Error('The printer is jammed')
      return ctx.state.update('pages', (pages) => pages + 1)
    },
    pages: (ctx) => ctx.state.get('pages'),
  },
})

const Clerk = defineActor({
  name: 'Clerk',
  partitions: 2,
  state: { count: 0 },
  methods: {
    add: (ctx, by: number) => ctx.state.update('count', (count) => count + by),
    file: (ctx, key: string, value: unknown): Promise<void> => ctx.service(Files).put(key, value),
    order: (ctx) => ctx.send(Printer, 'hall').print(),
    say: (ctx, message: string, data?: unknown) => ctx.log.warn(message, data),
    async fetch(ctx, url: string) {
      return (await ctx.policy('outside').fetch(url)).status
    },
    refuse() {
      throw new Error('Closed for lunch')
    },
  },
})

const Files = defineStatefulService({
  name: 'Files',
  onOpen: (ctx) => ctx.log.debug('The files are open'),
  methods: {
    async put(ctx, key: string, value: unknown) {
      const files = await ctx.state.dictionary<string, any>('files')
      await ctx.state.transact((tx) => files.set(tx, key, value))
    },
    async get(ctx, key: string) {
      const files = await ctx.state.dictionary<string, unknown>('files')
      return ctx.state.transact((tx) => files.get(tx, key))
    },
    /** Leaves a transaction open, with its lock, until the call is cancelled or a minute has passed. */
    async hold(ctx, key: string) {
      const files = await ctx.state.dictionary<string, unknown>('files')
      await files.get(ctx.state.begin(), key, { lock: 'update' })
      await ctx.sleep(60_000)
    },
  },
})

const Lobby = defineStatelessService({
  name: 'Lobby',
  instances: 1,
  methods: { greeting: (ctx) => ctx.app.parameters.greeting },
})

export default defineApp({
  name: 'desk',
  version: '1.0.0',
  parameters: { greeting: 'hello' },
  actors: [Clerk, Printer],
  services: [Files, Lobby],
  policies: {
    outside: {
      retry: { strategy: 'regular', maxAttempts: 3, baseMs: 10 },
      breaker: { failures: 50, windowMs: 10_000, probeAfterMs: 1_000 },
    },
    sends: { retry: { strategy: 'regular', maxAttempts: 2, baseMs: 10 } },
  },
})
