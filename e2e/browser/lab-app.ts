// An app that does on request what the data pages are there to show.
import { defineActor, defineApp, defineStatefulService, type ActorContext, type StatefulContext } from 'ripstop'

const MARKUP = '<img src=x onerror="document.title=1">'

const itemsOf = (ctx: StatefulContext) => ctx.state.dictionary<string, unknown>('items')

const Store = defineStatefulService({
  name: 'Store',
  methods: {
    async put(ctx, key: string, value: unknown) {
      const items = await itemsOf(ctx)
      await ctx.state.transact((tx) => items.set(tx, key, value))
    },

    async get(ctx, key: string) {
      const items = await itemsOf(ctx)
      return ctx.state.transact((tx) => items.get(tx, key))
    },

    async fill(ctx, from: number, count: number) {
      const rows = await ctx.state.dictionary<string, number>('rows')
      await ctx.state.transact(async (tx) => {
        for (let row = from; row < from + count; row++) await rows.set(tx, `row-${String(row).padStart(7, '0')}`, row)
      })
    },

    async fillOdd(ctx) {
      const odd = await ctx.state.dictionary<string | number | bigint | [string, number], unknown>('odd <b>&?')
      await ctx.state.transact(async (tx) => {
        for (const key of [5, 5n, '5', '', 'a  b', '__proto__', 'safe\u202egpj.exe', MARKUP])
          await odd.set(tx, key, MARKUP)
        await odd.set(tx, ['tuple', 1], null)
        await odd.set(tx, ['very large', 1], 'x'.repeat(3 * 2 ** 20))
        await odd.set(tx, 'types', {
          big: 2n ** 70n,
          when: new Date(0),
          map: new Map([[1n, new Set(['a'])]]),
          bytes: new Uint8Array([1, 2, 255]),
          missing: undefined,
          nan: NaN,
          [MARKUP]: [true],
        })
      })
    },

    fail(_ctx, message: string) {
      throw new Error(message)
    },

    /** Keeps the key locked until its transaction is aborted. */
    async hold(ctx, key: string) {
      const items = await itemsOf(ctx)
      await using tx = ctx.state.begin()
      for (;;) {
        await items.set(tx, key, 'never committed')
        await ctx.sleep(100)
      }
    },

    async waitFor(ctx, key: string) {
      const items = await itemsOf(ctx)
      await ctx.state.transact((tx) => items.set(tx, key, 'written after the wait', { timeoutMs: 25_000 }))
    },

    /** Two transactions lock one key each, and then want the other's. */
    async cross(ctx) {
      const items = await itemsOf(ctx)
      await using first = ctx.state.begin()
      await using second = ctx.state.begin()
      await items.set(first, 'left', 1)
      await items.set(second, 'right', 2)
      await Promise.race([items.set(first, 'right', 1), items.set(second, 'left', 2)])
    },
  },
})

const state = { count: 0 }
type CounterContext = ActorContext<typeof state>

const Counter = defineActor({
  name: 'Counter',
  state,
  partitions: 2,
  methods: {
    add: (ctx, by: number) => ctx.state.update('count', (count) => count + by),
    nap: (ctx, durationMs: number) => ctx.sleep(durationMs),
    refuse() {
      throw Object.assign(new Error(MARKUP), { code: 'refused' })
    },
    schedule(ctx) {
      ctx.reminders.set('soon', { dueMs: 0 })
      ctx.reminders.set('tomorrow', { dueMs: 86_400_000, payload: { note: 'water the plants' } })
      ctx.timers.set('tick', { dueMs: 0 }, () => {})
    },
    bounce: (ctx: CounterContext): Promise<void> => ctx.actor(Mirror, 'mirror').reflect(String(ctx.id)),
  },
  onReminder() {},
})

const facing = new Set<string>()

const Mirror = defineActor({
  name: 'Mirror',
  partitions: 1,
  methods: {
    async reflect(ctx, id: string): Promise<void> {
      await ctx.actor(Counter, id).nap(5)
    },

    /** Calls the other once that is in a turn of this method too, so that each waits for the other. */
    async face(ctx, other: string): Promise<void> {
      facing.add(String(ctx.id))
      while (!facing.has(other)) await ctx.sleep(10)
      await ctx.actor(Mirror, other).reflect(other)
    },
  },
})

export default defineApp({ name: 'lab', version: '1.0.0', services: [Store], actors: [Counter, Mirror] })
