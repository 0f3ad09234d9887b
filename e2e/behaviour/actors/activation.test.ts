import { expect, test } from 'vitest'
import {
  add,
  Cell,
  expectFailure,
  failOver,
  Gate,
  nested,
  onStage,
  PARTITION,
  range,
  restartAll,
  watch,
} from './stage.js'

const address = (id) => ({ app: 'lab', type: 'Cell', id })

/** Hooks that note when they run. */
function recording(options = {}) {
  const log = []
  const hooks = {
    create: () => ({ number: log.push('create') }),
    onActivate: () => void log.push('activate'),
    onDeactivate: () => void log.push('deactivate'),
  }
  return { log, actor: { ...hooks, ...options } }
}

test('the first call activates an actor, and a proxy alone does not', async () => {
  const { log, actor } = recording()
  await onStage(
    async ({ cluster, turn, view }) => {
      cluster.actor(Cell, 'a')
      expect(await view('a')).toMatchObject({ exists: false, isActive: false })
      const visit = () => turn('a', (ctx) => log.push('turn') && [ctx.id, ctx.locals.number])
      expect(await Promise.all([visit(), visit()])).toEqual([
        ['a', 1],
        ['a', 1],
      ])
      expect(log).toEqual(['create', 'activate', 'turn', 'turn'])
    },
    { actor },
  )
})

test('what onActivate writes is saved even if the first turn throws', () =>
  onStage(
    async ({ turn, count }) => {
      await expect(turn('a', () => Promise.reject(new Error('No')))).rejects.toThrow('No')
      expect(await count('a')).toBe(1)
    },
    { actor: { onActivate: (ctx) => add(ctx) } },
  ))

test.each(['create', 'onActivate', 'onDeactivate'])('when %s throws, the next call still works', async (hook) => {
  let isBroken = true
  const broken = (ctx) => {
    if (!isBroken) return
    if (hook !== 'onDeactivate') add(ctx, 100)
    throw new TypeError(`Broken ${hook}`)
  }
  await onStage(
    async ({ cluster, count }) => {
      if (hook === 'onDeactivate') {
        await count('a')
        await cluster.api.deactivateActor(address('a'))
        await cluster.until(() => cluster.logs.some(({ message }) => message.includes('Broken onDeactivate')))
      } else await expect(count('a')).rejects.toMatchObject({ name: 'TypeError', message: `Broken ${hook}` })
      isBroken = false
      expect(await count('a')).toBe(0)
    },
    { actor: { [hook]: broken } },
  )
})

test('an idle actor is collected at the first scan past its timeout, and comes back with its state', async () => {
  const { log, actor } = recording({ idleTimeoutMs: 10_000, scanIntervalMs: 5_000 })
  await onStage(
    async ({ cluster, turn, view, count }) => {
      await turn('a', (ctx) => add(ctx))
      await cluster.sleep(9_000)
      await count('a')
      await cluster.sleep(9_900)
      expect(log).not.toContain('deactivate')
      await cluster.sleep(5_400)
      expect(await view('a')).toMatchObject({ exists: true, isActive: false })
      expect(await count('a')).toBe(1)
      expect(log).toEqual(['create', 'activate', 'deactivate', 'create', 'activate'])
    },
    { actor },
  )
})

test('reminders and long turns count as use, and timers do not', () =>
  onStage(
    async ({ cluster, turn, view, count }) => {
      await turn('timer', (ctx) => ctx.timers.set('t', { dueMs: 500, periodMs: 500 }, (tick) => add(tick)))
      await turn('reminder', (ctx) => ctx.reminders.set('r', { dueMs: 2_000, periodMs: 2_000 }))
      await turn('slow', (ctx) => ctx.sleep(10_000))
      await cluster.sleep(1_000)
      const { feed } = await cluster.api.actorType({ app: 'lab', type: 'Cell' })
      expect(feed.filter(({ change }) => change === 'deactivated').map(({ id }) => id)).toEqual(['timer'])
      expect((await view('timer')).timers).toEqual([])
      expect(await count('timer')).toBeLessThan(10)
    },
    { actor: { idleTimeoutMs: 3_000, scanIntervalMs: 1_000, onReminder() {} } },
  ))

test('onDeactivate can read state and call others, but change nothing', async () => {
  const seen = []
  const onDeactivate = async (ctx) => {
    if (ctx.id !== 'a') return
    seen.push(await ctx.actor(Cell, 'b').add(ctx.state.get('count')))
    for (const change of [() => add(ctx), () => ctx.send(Cell, 'b').add(1), () => ctx.destroy()])
      await Promise.resolve()
        .then(change)
        .catch(({ code }) => seen.push(code))
  }
  await onStage(
    async ({ cluster, turn }) => {
      await turn('a', (ctx) => add(ctx, 7))
      await cluster.api.deactivateActor(address('a'))
      expect(seen).toEqual([7, 'invalidOperation', 'invalidOperation', 'invalidOperation'])
    },
    { actor: { onDeactivate } },
  )
})

test('a call that arrives during deactivation runs once, on a new activation', async () => {
  const gate = new Gate()
  const { log, actor } = recording({ onDeactivate: () => gate.pass() })
  await onStage(
    async ({ cluster, turn, count }) => {
      await count('a')
      const deactivation = cluster.api.deactivateActor(address('a'))
      await cluster.until(() => gate.arrivals)
      const call = watch(turn('a', (ctx) => [add(ctx), ctx.locals.number]))
      await cluster.sleep(1_000)
      expect(call.state).toBe('waiting')
      gate.open()
      await Promise.all([deactivation, call.ended])
      expect([call.value, log]).toEqual([
        [1, 3],
        ['create', 'activate', 'create', 'activate'],
      ])
    },
    { actor },
  )
})

test('a planned move deactivates the actors that it takes away', async () => {
  const { log, actor } = recording()
  await onStage(
    async ({ cluster, turn }) => {
      const before = await turn('a', (ctx) => ctx.node)
      await cluster.wait(cluster.api.movePrimary({ partition: PARTITION }))
      expect(await turn('a', (ctx) => ctx.node)).not.toBe(before)
      expect(log).toEqual(['create', 'activate', 'deactivate', 'create', 'activate'])
    },
    { actor },
  )
})

test('ids spread evenly over partitions and nodes, and an int64 picks its range', () =>
  onStage(
    async ({ cluster, turn, count }) => {
      await cluster.settle()
      await Promise.all(range(900).map((index) => count(`device-${index}`)))
      const { partitions } = await cluster.api.actorType({ app: 'lab', type: 'Cell' })
      for (const { active } of partitions) expect(active).toBeGreaterThan(65)
      expect(cluster.nodes.map((name) => partitions.filter(({ node }) => node === name).length)).toEqual([3, 3, 3])
      const where = (id) => turn(id, ({ partition: { index, low, high } }) => low <= id && id <= high && index)
      expect(await Promise.all([-(2n ** 63n), 0n, 2n ** 63n - 1n].map(where))).toEqual([0, 4, 8])
    },
    { actor: { partitions: 9 } },
  ))

test('unusual ids are distinct actors, come back exactly, and are listed in pages, active or not', () =>
  onStage(
    async ({ cluster, turn, count }) => {
      const ids = [
        'a',
        'A',
        'as',
        'a\0',
        'a\0s',
        '5',
        5n,
        -1n,
        '__proto__',
        '\ufeff',
        ' ',
        '😀',
        'a/b',
        'é'.repeat(256),
      ]
      for (const [index, id] of ids.entries()) expect(await turn(id, (ctx) => add(ctx, index + 1) && ctx.id)).toBe(id)
      for (const id of ['', '..', 5, 2n ** 63n, 'x'.repeat(513)])
        await expectFailure(count(id), 'invalidArgument', 'actor id')
      await restartAll(cluster)
      expect(await count('a')).toBe(1)
      const listed = []
      for (let page = {}; page; page = page.nextCursor && { cursor: page.nextCursor }) {
        page = await cluster.api.actors({ app: 'lab', type: 'Cell', limit: 3, ...page })
        listed.push(...page.items)
      }
      const expected = ids.map((id) => ({
        id: String(id),
        idKind: typeof id === 'bigint' ? 'int64' : 'string',
        isActive: id === 'a',
      }))
      expect([listed.length, new Set(listed)]).toEqual([ids.length, new Set(expected)])
      expect((await cluster.api.actors({ app: 'lab', type: 'Cell', prefix: 'a\0' })).items).toHaveLength(2)
      expect(await Promise.all(ids.map(count))).toEqual(ids.map((_id, index) => index + 1))
    },
    { actor: { partitions: 3 } },
  ))

test.each([
  ['persisted', 3, 5, 5],
  ['volatile', 3, 5, 0],
  ['none', 1, 0, 0],
])('%s actors have %i copies, and keep %i after a failover and %i after a restart', (persistence, copies, ...kept) =>
  onStage(
    async ({ cluster, turn, count }) => {
      await cluster.settle()
      expect((await cluster.partition(PARTITION)).replicas).toHaveLength(copies)
      await turn('a', (ctx) => ctx.state.set('count', 5))
      await cluster.api.deactivateActor(address('a'))
      expect(await count('a')).toBe(5)
      await failOver(cluster, PARTITION)
      const afterFailover = await count('a')
      await restartAll(cluster)
      // Called at once: it must wait for recovery, and not see the default.
      expect([afterFailover, await count('a')]).toEqual(kept)
    },
    { actor: { persistence } },
  ),
)

test.each([
  ['from outside', ({ cluster }) => cluster.api.deleteActor(address('a'))],
  ['by itself', ({ turn }) => turn('a', (ctx) => ctx.destroy())],
])(
  'an actor deleted %s loses its state, reminders and timers, and later calls meet a new one',
  async (_how, remove) => {
    const { log, actor } = recording({ onReminder: (ctx) => add(ctx, 100) })
    await onStage(
      async (stage) => {
        const { cluster, turn, count, view } = stage
        const [gate, keyed] = [new Gate(), cluster.actor(Cell, 'a', { idempotencyKey: 'k' })]
        await keyed.add(1)
        const slow = turn('a', (ctx) => {
          ctx.reminders.set('r', { dueMs: 5_000 })
          ctx.timers.set('t', { dueMs: 5_000 }, (tick) => add(tick, 100))
          return gate.pass()
        })
        await cluster.sleep(100)
        const removal = remove(stage)
        await cluster.sleep(100)
        const queued = count('a')
        await cluster.sleep(100)
        gate.open()
        expect((await Promise.all([slow, removal, queued]))[2]).toBe(0)
        expect(log).toEqual(['create', 'activate', 'deactivate', 'create', 'activate'])
        await cluster.sleep(10_000)
        expect([await keyed.add(1), await count('a')]).toEqual([1, 0])
        await remove(stage)
        await failOver(cluster, PARTITION)
        expect(await view('a')).toMatchObject({ exists: false, state: [], reminders: [] })
        expect((await cluster.api.actors({ app: 'lab', type: 'Cell' })).items).toEqual([])
      },
      { actor },
    )
  },
)

test('an actor stays listed without keys, and a destroy does not outlive a throw or come from a re-entrant call', () =>
  onStage(async ({ cluster, turn }) => {
    await turn('a', (ctx) => add(ctx))
    await turn('a', (ctx) => ctx.state.delete('count'))
    await expect(turn('a', (ctx) => [ctx.destroy(), JSON.parse('')])).rejects.toThrow('JSON')
    await expectFailure(
      turn('a', (ctx) => nested(ctx, 'a', (inner) => inner.destroy())),
      'reentrantConflict',
    )
    expect((await cluster.api.actors({ app: 'lab', type: 'Cell' })).items).toMatchObject([{ id: 'a' }])
  }))
