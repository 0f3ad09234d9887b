import { getHeapStatistics, setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { defineActor, defineApp, defineStatefulService, defineStatelessService, type StatefulContext } from 'ripstop'
import { RECORD, recordKey } from '../tools/keys.js'
import { runLoops } from '../tools/loops.js'

const FILL_BATCH = 1_000

/** On the global object, since each node evaluates this module for itself. */
const lateness: number[] = ((globalThis as { benchLateness?: number[] }).benchLateness ??= [])

const Counter = defineActor({
  name: 'Counter',
  state: { count: 0, blob: '' },
  methods: {
    add: (ctx, by: number) => ctx.state.update('count', (count) => count + by),
    addSlowly(ctx, busyMs: number) {
      for (const end = performance.now() + busyMs; performance.now() < end;);
      return ctx.state.update('count', (count) => count + 1)
    },
    get: (ctx) => ctx.state.get('count'),
    store: (ctx, blob: string) => ctx.state.set('blob', blob),
    remindAt: (ctx, dueAt: number) =>
      ctx.reminders.set('due', { dueMs: Math.max(0, dueAt - ctx.now()), payload: dueAt }),
  },
  onReminder(ctx, { payload }) {
    lateness.push(ctx.now() - (payload as number))
    ctx.state.update('count', (count) => count + 1)
  },
})

const Relay = defineActor({
  name: 'Relay',
  methods: {
    call: (ctx, to: string) => ctx.actor(Counter, to).add(1),
    send: (ctx, to: string) => ctx.send(Counter, to).add(1),
  },
})

const Visitor = defineActor({
  name: 'Visitor',
  idleTimeoutMs: 20_000,
  scanIntervalMs: 20_000,
  methods: { touch: () => undefined },
})

const records = (ctx: StatefulContext<unknown>): ReturnType<typeof ctx.state.dictionary<string, string>> =>
  ctx.state.dictionary('records')
const balances = (ctx: StatefulContext<unknown>): ReturnType<typeof ctx.state.dictionary<number, number>> =>
  ctx.state.dictionary('balances')

const Store = defineStatefulService({
  name: 'Store',
  // A call records each of its transactions for replay. Loops of transactions belong in `run`, which does not.
  async run(ctx) {
    for (; ; await ctx.sleep(20)) {
      const order = pending.shift()
      if (order) order.done(await writeLoops(ctx, order.durationMs))
    }
  },
  methods: {
    async fill(ctx, from: number, to: number) {
      const rows = await records(ctx)
      for (let start = from; start < to; start += FILL_BATCH) {
        await ctx.state.transact(async (tx) => {
          for (let at = start; at < Math.min(to, start + FILL_BATCH); at++) await rows.set(tx, recordKey(at), RECORD)
        })
      }
    },
    async read(ctx, key: string) {
      const rows = await records(ctx)
      return ctx.state.transact((tx) => rows.get(tx, key))
    },
    async write(ctx, key: string, value: string) {
      const rows = await records(ctx)
      await ctx.state.transact((tx) => rows.set(tx, key, value))
    },
    async modify(ctx, key: string) {
      const rows = await records(ctx)
      await ctx.state.transact(async (tx) =>
        rows.set(tx, key, `${(await rows.get(tx, key, { lock: 'update' }))?.slice(1)}y`),
      )
    },
    async scan(ctx, from: string, limit: number) {
      const rows = await records(ctx)
      return ctx.state.transact(async (tx) => {
        const values: string[] = []
        for await (const [, value] of rows.entries(tx, { from, limit })) values.push(value)
        return values
      })
    },
    async transfer(ctx, from: number, to: number) {
      const accounts = await balances(ctx)
      await ctx.state.transact(async (tx) => {
        for (const account of from < to ? [from, to] : [to, from]) {
          const balance = (await accounts.get(tx, account, { lock: 'update' })) ?? 0
          await accounts.set(tx, account, balance + (account === from ? -1 : 1))
        }
      })
    },
    async total(ctx) {
      const accounts = await balances(ctx)
      return ctx.state.transact(async (tx) => {
        let total = 0
        for await (const [, balance] of accounts.entries(tx)) total += balance
        return total
      })
    },
    async enqueue(ctx, kind: 'queue' | 'concurrentQueue') {
      const queue = await ctx.state[kind](kind)
      await ctx.state.transact((tx) => queue.enqueue(tx, RECORD))
    },
    async dequeue(ctx, kind: 'queue' | 'concurrentQueue') {
      const queue = await ctx.state[kind](kind)
      return ctx.state.transact((tx) => queue.dequeue(tx, kind === 'queue' ? {} : { timeoutMs: 0 }))
    },
    writeInRun: (_ctx, durationMs: number) => new Promise<number>((done) => pending.push({ durationMs, done })),
  },
})

const pending: { durationMs: number; done(rate: number): void }[] = []

async function writeLoops(ctx: StatefulContext<unknown>, durationMs: number): Promise<number> {
  const rows = await records(ctx)
  let next = 0
  const write = (): Promise<void> => ctx.state.transact((tx) => rows.set(tx, recordKey(next++ % 10_000), RECORD))
  return (await runLoops(64, durationMs, write)).perSecond
}

/** Looks at the engine's thread from inside. */
const Probe = defineStatelessService({
  name: 'Probe',
  methods: {
    heapBytes() {
      setFlagsFromString('--expose-gc')
      const collect = runInNewContext('gc') as () => void
      // The buffers that one collection finds dead are counted until the next.
      collect()
      collect()
      const { used_heap_size, external_memory } = getHeapStatistics()
      return used_heap_size + external_memory
    },
    cpuMs: () => (process.cpuUsage().user + process.cpuUsage().system) / 1_000,
    takeLateness: () => lateness.splice(0),
  },
})

export default defineApp({
  name: 'bench',
  version: '1.0.0',
  parameters: { round: 0 },
  actors: [Counter, Relay, Visitor],
  services: [Store, Probe],
})
