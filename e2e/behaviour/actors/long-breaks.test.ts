import { defineActor, defineApp, defineStatefulService } from 'ripstop'
import { simulate } from 'ripstop/testing'
import { expect, test } from 'vitest'
import { backUp, restore } from '../collections/scripts.js'

const DAY_MS = 24 * 3_600_000

/** A reminder and a message that each add 1 and then take 3 s more, having waited 3 s. */
function halfDoneWork() {
  const Tally = defineActor({
    name: 'Tally',
    partitions: 1,
    state: { total: 0 },
    methods: { add: (ctx, by) => ctx.state.update('total', (total) => total + by) },
  })
  const Worker = defineStatefulService({
    name: 'Worker',
    methods: {
      async add(ctx, by) {
        const totals = await ctx.state.dictionary('totals')
        if (by) await ctx.sleep(3_000)
        const total = await ctx.state.transact((tx) => totals.addOrUpdate(tx, 'total', by, (_, old) => old + by))
        if (by) await ctx.sleep(3_000)
        return total
      },
    },
  })
  const Alarm = defineActor({
    name: 'Alarm',
    partitions: 1,
    methods: {
      start(ctx) {
        ctx.reminders.set('ring', { dueMs: 0 })
        ctx.send(Worker).add(1)
      },
    },
    async onReminder(ctx) {
      await ctx.sleep(3_000)
      await ctx.actor(Tally, 'a').add(1)
      await ctx.sleep(3_000)
    },
  })
  return defineApp({ name: 'alarms', version: '1', actors: [Tally, Alarm], services: [Worker] })
}

const totalsOf = (cluster) => Promise.all([cluster.actor('Tally', 'a').add(0), cluster.service('Worker').add(0)])

const BREAKS = {
  'a restore': async (cluster, days) => {
    const backup = await backUp(cluster, 'alarms')
    await cluster.sleep(10_000)
    cluster.faults.shiftClock(days * DAY_MS)
    await restore(cluster, backup, { isForced: true })
  },
  'a restart': async ({ faults }, days) => {
    await faults.stopProcess()
    faults.shiftClock(days * DAY_MS)
    await faults.startProcess()
  },
  'a wake from sleep': async ({ faults }, days) => faults.shiftClock(days * DAY_MS),
}

test.each(Object.keys(BREAKS))(
  'a reminder and a message that were half done apply once through %s a month later',
  (name) =>
    simulate({ app: halfDoneWork(), nodes: 3 }, async (cluster) => {
      await cluster.actor('Alarm', 'a').start()
      await cluster.sleep(4_000)
      expect(await totalsOf(cluster)).toEqual([1, 1])
      await BREAKS[name](cluster, 30)
      await cluster.sleep(60_000)
      expect(await totalsOf(cluster)).toEqual([1, 1])
    }),
)
