import { expect, test } from 'vitest'
import { add, Cell, expectFailure, expectReplicasToAgree, failOver, Gate, nested, onStage, PARTITION } from './stage.js'
import { range, reportOn, script, watch } from './stage.js'

const SPREAD = { actor: { partitions: 3 } }
/** Ids that live in three different partitions. */
const [A, B, C] = [-(2n ** 63n), 0n, 2n ** 63n - 1n]

test('methods, timers, reminders and sends of one actor never interleave, while other actors overlap', async () => {
  const running = new Map()
  let [mostInOne, mostInAll] = [0, 0]
  const work = async (ctx) => {
    running.set(ctx.id, (running.get(ctx.id) ?? 0) + 1)
    mostInOne = Math.max(mostInOne, ...running.values())
    mostInAll = Math.max(mostInAll, [...running.values()].filter(Boolean).length)
    const count = ctx.state.get('count')
    await ctx.sleep(20)
    ctx.state.set('count', count + 1)
    running.set(ctx.id, running.get(ctx.id) - 1)
  }
  await onStage(
    async ({ cluster, turn, count }) => {
      const start = (name) => (ctx) => {
        ctx.timers.set(name, { dueMs: 30 }, work)
        ctx.reminders.set(name, { dueMs: 30 })
        ctx.send(Cell, ctx.id).run(script(work))
        return work(ctx)
      }
      await Promise.all(['a', 'b'].flatMap((id) => range(5).map((index) => turn(id, start(`${index}`)))))
      await cluster.sleep(2_000)
      expect([await count('a'), await count('b'), mostInOne, mostInAll]).toEqual([20, 20, 1, 2])
    },
    { actor: { onReminder: work } },
  )
})

test('work waits its turn in order of arrival, and the timeline shows it', () =>
  onStage(
    async ({ cluster, turn, view, count }) => {
      await view('a')
      await turn('a', (ctx) => ctx.reminders.set('due', { dueMs: 500 }))
      const slow = turn('a', (ctx) => ctx.sleep(1_000).then(() => ctx.actor(Cell, 'a').add(1)))
      await cluster.sleep(100)
      const queued = count('a')
      await cluster.sleep(600)
      const { partitions, busiest } = await cluster.api.actorType({ app: 'lab', type: 'Cell' })
      expect([partitions[0].queued, busiest[0]]).toMatchObject([2, { id: 'a', queued: 2 }])
      expect((await Promise.all([slow, queued]))[1]).toBe(1)
      const [, outer, waiter, reminder, inner] = (await view('a')).turns
      expect([waiter.name, reminder.kind, inner.isReentrant, inner.chain]).toEqual([
        'count',
        'reminder',
        true,
        outer.chain,
      ])
      expect(waiter.startedAt - waiter.queuedAt).toBeGreaterThan(800)
      expect(reminder.startedAt).toBeGreaterThanOrEqual(waiter.endedAt)
    },
    { actor: { onReminder: (ctx) => add(ctx, 10) } },
  ))

test('state has defaults, keys of any name, and values that no later edit can reach', () =>
  onStage(async ({ cluster, turn }) => {
    await turn('a', ({ state }) => {
      expect([state.get('count'), state.has('count'), state.get('toString'), state.keys()]).toEqual([
        0,
        false,
        undefined,
        [],
      ])
      const list = [new Date(0)]
      for (const key of ['b', '__proto__', '', 'gone']) state.set(key, list)
      list.push(1)
      expect(() => state.get('b').push(1)).toThrow(TypeError)
      expect([state.delete('gone'), state.delete('gone')]).toEqual([true, false])
      expect(() => state.set('k'.repeat(4_097), 1)).toThrow('maxKeyBytes (4096)')
      expect(() => state.set('k', 'x'.repeat(2 ** 22))).toThrow('maxValueBytes (4194304)')
      expect(() => state.set('k', { f() {} })).toThrow('k.f is a function')
    })
    const flood = ({ state }) => range(9).forEach((key) => state.set(`${key}`, 'x'.repeat(4_000_000)))
    await expectFailure(turn('a', flood), 'tooLarge', 'maxTransactionBytes (33554432)')
    await failOver(cluster, PARTITION)
    expect(await turn('a', ({ state }) => [state.keys(), state.get('__proto__')])).toEqual([
      ['', '__proto__', 'b'],
      [new Date(0)],
    ])
    await expectReplicasToAgree(cluster, PARTITION)
  }))

test.each([
  ['throws', () => JSON.parse('')],
  ['returns what cannot be sent', () => () => 1],
])('a turn that %s leaves no state, reminder, send or event, before or after a failover', (_how, end) =>
  onStage(
    async ({ cluster, turn, count, view }) => {
      const events = await cluster.eventsOf(Cell, 'a')
      const failing = turn('a', (ctx) => {
        add(ctx)
        ctx.reminders.set('r', { dueMs: 10 })
        ctx.send(Cell, 'b').add(1)
        ctx.emit('news')
        return end()
      })
      await expect(failing).rejects.toThrow(/JSON|function/)
      for (const wait of [() => cluster.sleep(1_000), () => failOver(cluster, PARTITION)]) {
        await wait()
        expect([await count('a'), await count('b'), (await view('a')).reminders, events]).toEqual([0, 0, [], []])
      }
    },
    { actor: { onReminder: (ctx) => add(ctx) } },
  ),
)

test('work that outlives its turn cannot write', () =>
  onStage(async ({ turn, count }) => {
    let stray
    await turn('a', (ctx) => void (stray = watch(ctx.sleep(100).then(() => add(ctx)))))
    await stray.ended
    expect([stray.error.message, await count('a')]).toEqual([expect.stringContaining('This turn has ended'), 0])
  }))

test('a chain may come back to its start across nodes, and to an actor that is still activating', () =>
  onStage(
    async ({ turn, count }) => {
      const round = (ctx) => nested(ctx, B, (b) => nested(b, C, (c) => c.actor(Cell, A).add(1)))
      expect(await turn(A, round)).toBe(1)
      expect([await count('activating'), await count(A)]).toEqual([5, 1])
    },
    {
      actor: {
        partitions: 3,
        onActivate: (ctx) => ctx.id === 'activating' && nested(ctx, B, (b) => b.actor(Cell, 'activating').add(5)),
      },
    },
  ))

test('two branches of one chain re-enter one at a time, and another chain stays out', () =>
  onStage(async ({ cluster, turn }) => {
    const order = []
    const visit = (name) => async (ctx) => {
      order.push(`${name} in`)
      await ctx.sleep(100)
      order.push(`${name} out`)
    }
    const chain = turn(A, (ctx) =>
      Promise.all([B, C].map((id) => nested(ctx, id, (via) => nested(via, A, visit('chain'))))),
    )
    await cluster.until(() => order.length > 0)
    await Promise.all([chain, turn(A, visit('other'))])
    expect(order).toEqual(['chain in', 'chain out', 'chain in', 'chain out', 'other in', 'other out'])
  }, SPREAD))

test("a re-entrant call sees the suspended turn's changes, may not overwrite them, and commits on its own", () =>
  onStage(async ({ turn }) => {
    const outer = turn('a', async (ctx) => {
      add(ctx)
      await expectFailure(ctx.actor(Cell, 'a').add(1), 'reentrantConflict', '"count" was changed by Cell.run')
      await nested(ctx, 'a', ({ state }) => state.set('saw', state.get('count')))
      throw new Error(`The inner call saw ${String(ctx.state.get('saw'))}`)
    })
    await expect(outer).rejects.toThrow('The inner call saw 1')
    expect(await turn('a', ({ state }) => [state.get('count'), state.get('saw')])).toEqual([0, 1])
  }))

test('re-entry fails at once where it is disallowed', () =>
  onStage(
    async ({ turn, count }) => {
      await expectFailure(
        turn('a', (ctx) => nested(ctx, 'b', (b) => b.actor(Cell, 'a').add(1))),
        'reentrancyDisallowed',
        'Cell "a".add',
      )
      expect(await count('a')).toBe(0)
    },
    { actor: { reentrancy: 'disallowed' } },
  ))

test.each([[[A, B]], [[A, B, C]]])(
  'actors that wait for each other in a cycle are named, and one call fails: %#',
  (ring) =>
    onStage(async ({ cluster, turn }) => {
      const startedAt = cluster.elapsedMs
      const callNext = (id, index) =>
        turn(id, (ctx) => ctx.sleep(100).then(() => ctx.actor(Cell, ring[(index + 1) % ring.length]).add(1)))
      const failures = (await Promise.allSettled(ring.map(callNext))).flatMap(({ reason }) => reason ?? [])
      expect(failures).toMatchObject([{ code: 'deadlock' }])
      for (const id of ring) expect(failures[0].message).toContain(`Cell ${id}n.run`)
      expect(cluster.elapsedMs - startedAt).toBeLessThan(2_000)
      await cluster.sleep(2_000)
      expect(cluster.events.filter(({ type }) => type === 'deadlock')).toMatchObject([
        {
          severity: 'warning',
          app: 'lab',
          partition: expect.stringMatching(/^lab\/Cell\//),
          message: failures[0].message,
        },
      ])
    }, SPREAD),
)

test('endless recursion ends with an error', () =>
  onStage(async ({ cluster }) => {
    let depth = 0
    const again = script((ctx) => ctx.actor(Cell, `${++depth}`).run(again))
    await expectFailure(cluster.actor(Cell, 'a').run(again), 'invalidOperation', 'over 1000 deep')
  }))

test('a call that passes its deadline in the queue never starts, and says what it waited for', () =>
  onStage(async ({ cluster, turn, count }) => {
    const gate = new Gate()
    const stuck = watch(turn('a', () => gate.pass()))
    await cluster.until(() => gate.arrivals)
    await expectFailure(cluster.actor(Cell, 'a').add(1), 'unavailable', /did not run.*the turn of Cell "a".run/)
    expect(await cluster.until(() => reportOn(cluster, 'Stuck call'))).toMatch(/Cell "a".run .* ignores its signal/)
    gate.open()
    expect([stuck.error.code, await count('a')]).toEqual(['outcomeUnknown', 0])
  }))

test("a deadline aborts the turn's signal, and those of the calls that it made", () =>
  onStage(async ({ cluster, turn, count }) => {
    const slow = (ctx) => add(ctx) && ctx.sleep(20_000)
    const startedAt = cluster.elapsedMs
    await expectFailure(
      turn('a', (ctx) => add(ctx) && nested(ctx, 'b', slow), { timeoutMs: 1_000 }),
      'outcomeUnknown',
      'deadline',
    )
    expect([await count('a'), await count('b')]).toEqual([0, 0])
    expect(cluster.elapsedMs - startedAt).toBeLessThan(2_000)
  }))

test('a full mailbox refuses more calls, but not those of its own chain, and has room again once they expire', () =>
  onStage(
    async ({ cluster, turn, count }) => {
      const gate = new Gate()
      const slow = turn('a', (ctx) => gate.pass().then(() => ctx.actor(Cell, 'a').add(100)))
      await cluster.until(() => gate.arrivals)
      const fill = (timeoutMs) => range(5).map(() => watch(cluster.actor(Cell, 'a', { timeoutMs }).add(1)))
      await Promise.all(fill(500).map(({ ended }) => ended))
      const queued = fill()
      await cluster.sleep(100)
      await expectFailure(count('a'), 'overloaded', 'maxQueuedCallsPerActor (5)')
      gate.open()
      await Promise.all([slow, ...queued.map(({ ended }) => ended)])
      expect(await count('a')).toBe(105)
    },
    { settings: { maxQueuedCallsPerActor: 5 } },
  ))

test('a busy actor shares its syncs between turns', () =>
  onStage(async ({ cluster }) => {
    for (const node of cluster.nodes) cluster.faults.slowDisk(node, 50)
    const startedAt = cluster.elapsedMs
    const results = await Promise.all(range(500).map(() => cluster.actor(Cell, 'hot').add(1)))
    expect(new Set(results).size).toBe(500)
    // In virtual time. One sync for each turn would take 25 s.
    expect(cluster.elapsedMs - startedAt).toBeLessThan(500)
  }))

test('no reply, error, call or event that saw a write leaves before that write has committed', () =>
  onStage(
    async ({ cluster, turn, count }) => {
      await Promise.all([count('a'), count('b')])
      const [events, left] = [await cluster.eventsOf(Cell, 'a'), []]
      for (const node of cluster.nodes) cluster.faults.slowDisk(node, 500)
      const write = cluster.actor(Cell, 'a').add(1)
      await cluster.sleep(20)
      const readers = [
        (ctx) => ctx.state.get('count'),
        (ctx) => ctx.emit('count', ctx.state.get('count')),
        (ctx) => Promise.reject(new Error(`${ctx.state.get('count')}`)),
      ].map((work) => watch(turn('a', work)))
      await cluster.sleep(20)
      const leavers = turn('a', (ctx) =>
        Promise.all([
          nested(ctx, 'b', () => left.push('call')),
          ctx.committed().then(() => left.push('raw')),
          ctx.policy('outside').execute(() => left.push('policy')),
        ]),
      )
      await cluster.sleep(300)
      expect([readers.map(({ state }) => state), left, events]).toEqual([['waiting', 'waiting', 'waiting'], [], []])
      await Promise.all([write, leavers])
      expect([readers[0].value, left.length, events.length]).toEqual([1, 3, 1])
    },
    { policies: { outside: {} } },
  ))

test('near the limit of the heap, a turn that grows state is refused, and reads and deletes go on', () =>
  onStage(async ({ cluster, turn, count }) => {
    await turn('a', (ctx) => add(ctx))
    for (const node of cluster.nodes) cluster.faults.lowMemory(node)
    await expectFailure(
      turn('a', ({ state }) => state.set('more', 1)),
      'storageFull',
    )
    expect([await count('a'), await count('new'), await turn('a', ({ state }) => state.delete('count'))]).toEqual([
      1,
      0,
      true,
    ])
  }))
