import { expect, test } from 'vitest'
import {
  add,
  backUp,
  expectFailure,
  failOver,
  Gate,
  onStage,
  PARTITION,
  range,
  reportOn,
  restartAll,
  restore,
} from './stage.js'

const YEAR_MS = 365 * 24 * 3_600_000

/** Each firing adds 1, and is noted with its time. */
function firing(handle: (...args: never[]) => unknown = () => {}) {
  const fired = []
  const onReminder = (ctx, reminder) => {
    fired.push({ ...reminder, id: ctx.id, at: ctx.now(), requestId: ctx.requestId })
    add(ctx)
    return handle(ctx, reminder, fired.length)
  }
  return { fired, actor: { onReminder } }
}
const gaps = (fired) => fired.slice(1).map(({ at }, index) => at - fired[index].at)

test('a timer repeats from the end of each firing, saves its changes, and outlives a throw', () =>
  onStage(async ({ cluster, turn, count }) => {
    const fired = []
    const tick = async (ctx) => {
      fired.push({ at: ctx.now() })
      add(ctx)
      await ctx.sleep(300)
      if (fired.length === 2) throw new Error('Bad tick')
      if (fired.length === 4) ctx.timers.delete('t')
    }
    await turn('a', (ctx) => ctx.timers.set('t', { dueMs: 100, periodMs: 1_000 }, tick))
    await cluster.sleep(10_000)
    expect([gaps(fired), await count('a')]).toEqual([[1_300, 1_300, 1_300], 3])
    expect(cluster.logs.map(({ message }) => message)).toEqual(['The timer "t" of Cell "a" threw: Bad tick'])
  }))

test('a timer is replaced by its name, even while its firing is queued, and ends with a failover', () =>
  onStage(async ({ cluster, turn, count, view }) => {
    await turn('a', async (ctx) => {
      ctx.timers.set('t', { dueMs: 0 }, (tick) => add(tick, 100))
      await ctx.sleep(100)
      ctx.timers.set('t', { dueMs: 0 }, (tick) => add(tick, 1))
      ctx.timers.set('late', { dueMs: 5_000 }, (tick) => add(tick, 100))
    })
    await cluster.sleep(100)
    expect((await view('a')).timers).toEqual(['late'])
    await failOver(cluster, PARTITION)
    await cluster.sleep(10_000)
    expect(await count('a')).toBe(1)
  }))

test('a reminder activates its actor on time with its payload, and a one-shot is gone afterwards', async () => {
  const { fired, actor } = firing()
  await onStage(
    async ({ cluster, turn, view }) => {
      const [listed] = await turn('a', (ctx) => {
        ctx.reminders.set('r', { dueMs: 5_000, payload: new Set([1n]) })
        return ctx.reminders.list()
      })
      await cluster.api.deactivateActor({ app: 'lab', type: 'Cell', id: 'a' })
      expect(await view('a')).toMatchObject({ isActive: false, reminders: [{ name: 'r', dueAt: listed.dueAt }] })
      await cluster.sleep(20_000)
      expect(fired).toMatchObject([{ name: 'r', payload: listed.payload, at: listed.dueAt }])
      expect(await view('a')).toMatchObject({
        isActive: true,
        reminders: [],
        state: [{ key: 'count', value: { text: '1' } }],
      })
    },
    { actor },
  )
})

test.each([
  ['during its turn', () => new Gate().pass(), 0],
  ['as it enters the log', () => {}, 0],
  ['while it is replicated', () => {}, 60],
  ['just after its commit', () => {}, 400],
])('a one-shot reminder applies once when the primary dies %s', async (_when, first, delayMs) => {
  const { fired, actor } = firing((_ctx, _reminder, number) => number === 1 && first())
  await onStage(
    async ({ cluster, turn, count }) => {
      for (const node of cluster.nodes) cluster.faults.slowDisk(node, 100)
      const node = await turn('a', (ctx) => ctx.reminders.set('r', { dueMs: 1_000 }) ?? ctx.node)
      while (fired.length === 0) await cluster.sleep(1)
      await cluster.sleep(delayMs)
      await cluster.faults.powerLoss(node)
      await cluster.sleep(10_000)
      expect([await count('a'), new Set(fired.map(({ requestId }) => requestId)).size]).toEqual([1, 1])
    },
    { actor },
  )
})

test('a thousand reminders fire without a call after an outage, and the later ones keep their time', async () => {
  const { fired, actor } = firing()
  await onStage(
    async ({ cluster, turn }) => {
      const set = (index) =>
        turn(`${index}`, (ctx) =>
          ctx.reminders.set('r', { dueMs: 5_000 + index * 20, payload: ctx.now() + 5_000 + index * 20 }),
        )
      await Promise.all(range(1_000).map(set))
      await restartAll(cluster, 15_000)
      const servingAt = (await cluster.until(() => fired[0])).at
      await cluster.sleep(15_000)
      expect([fired.length, new Set(fired.map(({ id }) => id)).size]).toEqual([1_000, 1_000])
      const [overdue, later] = [
        fired.filter(({ payload }) => payload < servingAt),
        fired.filter(({ payload }) => payload > servingAt + 100),
      ]
      expect(new Set(overdue.map(({ at }) => at)).size).toBeGreaterThan(2)
      expect([later.length > 300, later.filter(({ at, payload }) => Math.abs(at - payload) > 2)]).toEqual([true, []])
    },
    { actor },
  )
})

test('missed periods fire once, and then the usual pace resumes', async () => {
  const { fired, actor } = firing()
  await onStage(
    async ({ cluster, turn }) => {
      await turn('a', (ctx) => ctx.reminders.set('r', { dueMs: 60_000, periodMs: 60_000 }))
      await restartAll(cluster, 3_600_000)
      await cluster.sleep(130_000)
      expect([gaps(fired), new Set(fired.map(({ requestId }) => requestId)).size]).toEqual([[60_000, 60_000], 3])
    },
    { actor, timeoutMs: 7_200_000 },
  )
})

test('a reminder that is replaced or deleted while its firing is queued never fires as it was', async () => {
  const { fired, actor } = firing(
    (ctx, { payload }) => payload === 'new' && ctx.reminders.set('replaced', { dueMs: 100, payload: 'own' }),
  )
  await onStage(
    async ({ cluster, turn }) => {
      await turn('a', (ctx) =>
        ['replaced', 'deleted'].forEach((name) => ctx.reminders.set(name, { dueMs: 100, payload: 'old' })),
      )
      await turn('a', async (ctx) => {
        await ctx.sleep(500)
        ctx.reminders.set('replaced', { dueMs: 1_000, payload: 'new' })
        expect([ctx.reminders.delete('deleted'), ctx.reminders.delete('unknown')]).toEqual([true, false])
      })
      await cluster.sleep(5_000)
      expect(fired.map(({ payload }) => payload)).toEqual(['new', 'own'])
    },
    { actor },
  )
})

test('a reminder that always throws is retried with backoff, parked in sight, and can be retried by hand', async () => {
  let isBroken = true
  const { fired, actor } = firing(() => isBroken && Promise.reject(new Error('Broken handler')))
  await onStage(
    async ({ cluster, turn, count, view }) => {
      const { api } = cluster
      await turn('a', (ctx) => ctx.reminders.set('r', { dueMs: 0, payload: 'data' }))
      await cluster.until(() => fired.length === 2)
      await cluster.sleep(50)
      await failOver(cluster, PARTITION)
      const letter = await cluster.until(async () => (await api.deadLetters({ app: 'lab' })).items[0])
      expect(letter).toMatchObject({ kind: 'reminder', target: 'Cell "a"', name: 'r', attempts: { length: 6 } })
      expect([fired.length, gaps(fired).at(-1) > gaps(fired)[0], (await view('a')).reminders]).toEqual([6, true, []])
      expect(await cluster.until(() => reportOn(cluster, 'Dead letters'))).toContain('ripstop dead-letters')
      isBroken = false
      await api.resolveDeadLetter({ partition: PARTITION, id: letter.id, action: 'retry' })
      await cluster.until(async () => !(await reportOn(cluster, 'Dead letters')))
      expect([await count('a'), fired.at(-1).payload]).toEqual([1, 'data'])
    },
    { actor },
  )
})

test('a periodic reminder goes on after a firing became a dead letter', async () => {
  const { fired, actor } = firing((_ctx, _reminder, number) => number <= 2 && Promise.reject(new Error('Not yet')))
  await onStage(
    async ({ cluster, turn, count }) => {
      await turn('a', (ctx) => ctx.reminders.set('r', { dueMs: 0, periodMs: 5_000 }))
      await cluster.sleep(11_000)
      expect([fired.length, await count('a'), (await cluster.api.deadLetters({})).items.length]).toEqual([4, 2, 1])
    },
    { actor, policies: { reminders: { retry: { strategy: 'immediate', maxAttempts: 2 } } } },
  )
})

test('a thousand retries keep their backoff under its cap', async () => {
  const { fired, actor } = firing(() => Promise.reject(new Error('Never')))
  const retry = { strategy: 'exponential', maxAttempts: 1_030, baseMs: 1, maxMs: 20 }
  await onStage(
    async ({ cluster, turn }) => {
      await turn('a', (ctx) => ctx.reminders.set('r', { dueMs: 0 }))
      await cluster.until(async () => (await cluster.api.deadLetters({})).items.length)
      expect([fired.length, Math.max(...gaps(fired)) <= 21]).toEqual([1_030, true])
    },
    { actor, policies: { reminders: { retry } } },
  )
})

test('extreme schedules are kept or refused', async () => {
  const { fired, actor } = firing()
  await onStage(
    async ({ cluster, turn, count }) => {
      const invalid = [NaN, -1, Infinity, '5', undefined].map((dueMs) => ({ dueMs }))
      for (const schedule of [...invalid, { dueMs: 0, periodMs: 0 }, { dueMs: 0, periodMs: NaN }, undefined, 5_000]) {
        await expectFailure(
          turn('a', (ctx) => ctx.reminders.set('r', schedule)),
          'invalidArgument',
          /dueMs|periodMs/,
        )
        await expectFailure(
          turn('a', (ctx) => ctx.timers.set('t', schedule, add)),
          'invalidArgument',
          /dueMs|periodMs/,
        )
      }
      await turn('a', (ctx) => {
        for (const dueMs of [0, 0.5, 30 * YEAR_MS]) ctx.reminders.set(`${dueMs}`, { dueMs })
        ctx.timers.set('t', { dueMs: YEAR_MS }, add)
      })
      await cluster.sleep(5_000)
      expect(await count('a')).toBe(2)
      cluster.faults.shiftClock(30 * YEAR_MS)
      await cluster.until(() => fired.length === 3, { timeoutMs: 61_000 })
    },
    { actor },
  )
})

test('a reminder needs a handler', () =>
  onStage(({ turn }) =>
    expectFailure(
      turn('a', (ctx) => ctx.reminders.set('r', { dueMs: 1 })),
      'invalidOperation',
      'no onReminder',
    ),
  ))

test('a reminder fires from a restored backup without a call', async () => {
  const { fired, actor } = firing()
  await onStage(
    async ({ cluster, turn, count }) => {
      await turn('a', (ctx) => ctx.reminders.set('r', { dueMs: 10_000 }))
      const backup = await backUp(cluster, 'lab')
      await cluster.wait(cluster.api.removeApp({ app: 'lab' }))
      await restore(cluster, backup)
      await cluster.until(() => fired.length)
      expect(await count('a')).toBe(1)
    },
    { actor },
  )
})
