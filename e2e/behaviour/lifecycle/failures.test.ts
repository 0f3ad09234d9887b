import { defineApp, defineStatefulService, defineStatelessService } from 'ripstop'
import { simulate } from 'ripstop/testing'
import { describe, expect, test } from 'vitest'
import { healthOf } from '../cluster/shop.js'
import { forever, once, PARTITION, pause, withProbe } from './transcript.js'

const fail = (value) => () => {
  throw value
}
const restart = (cluster, node) =>
  cluster.api.injectFault({ fault: { kind: 'restart-replica', partition: PARTITION, node } })

describe('run', () => {
  test('may return: the listeners stay open, and the next promotion calls it with a fresh signal', async () => {
    const aborted = []
    await withProbe(
      'stateful',
      async ({ cluster, transcript, first }) => {
        transcript.take(first)
        await cluster.sleep(20_000)
        expect(transcript.take(first)).toEqual([])
        await cluster.wait(cluster.api.movePrimary({ partition: PARTITION }))
        await cluster.wait(cluster.api.movePrimary({ partition: PARTITION, to: first }))
        expect(aborted).toEqual([false, false, false])
        expect((await cluster.api.status()).health).toBe('ok')
      },
      { steps: { run: (ctx) => aborted.push(ctx.signal.aborted) } },
    )
  })

  test.each([
    ['sleep', (ctx) => ctx.sleep(1e9)],
    [
      'throwIfAborted',
      async (ctx) => {
        for (;;) ctx.signal.throwIfAborted(await pause(100))
      },
    ],
    [
      'a write',
      async (ctx) => {
        const items = await ctx.state.dictionary('items')
        for (;;) await ctx.state.transact((tx) => items.set(tx, 'a', 1))
      },
    ],
  ])('ends cleanly when its stop reaches it as an error from %s', (_, run) =>
    withProbe(
      'stateful',
      async ({ cluster, transcript, first }) => {
        transcript.take(first)
        await cluster.wait(cluster.api.movePrimary({ partition: PARTITION }))
        await cluster.sleep(300)
        expect(transcript.take(first)).not.toContain('onClose')
        expect((await cluster.api.status()).health).toBe('ok')
        expect(cluster.events.find(({ hook, outcome }) => hook === 'run' && outcome).outcome).toBe('cancelled')
      },
      { steps: { run } },
    ),
  )

  test.each([
    ['an error', new Error('no luck'), 'no luck'],
    ['an abort error though nothing cancelled it', new DOMException('gave up', 'AbortError'), 'gave up'],
  ])('that throws %s closes its object, reports an error and is restarted', (_, error, text) =>
    withProbe(
      'stateful',
      async ({ cluster, transcript, first }) => {
        transcript.take(first)
        await cluster.sleep(3_000)
        expect(
          transcript
            .take(first)
            .filter((line) => line !== 'cancel run')
            .slice(0, 6),
        ).toEqual([...['run throws', 'close writes', 'close reads', 'onClose'], ...['create', 'onOpen']])
        expect(await cluster.service('Probe').where()).not.toBe(first)
        expect(await healthOf(cluster, 'cluster')).toMatchObject({ state: 'error' })
        expect((await healthOf(cluster, 'cluster')).reasons.at(-1)).toBe(
          `${PARTITION}@${first}: In version 1, run threw: ${text}`,
        )
        await cluster.sleep(60_000)
        expect((await cluster.api.status()).health).toBe('ok')
      },
      { steps: { run: once(() => pause(1_000).then(fail(error))) } },
    ),
  )

  test('that always throws is restarted ever more slowly, up to a cap', async () => {
    const starts = []
    await withProbe('stateless', async ({ cluster, transcript, first }) => {
      transcript.steps.run = (ctx) => fail(new Error('again'))(starts.push(ctx.now()))
      await restart(cluster, first)
      await cluster.sleep(45_000)
    })
    const gaps = starts.slice(1).map((at, index) => Math.round((at - starts[index]) / 1_000))
    expect(gaps).toEqual([0, 0, 0, 1, 2, 3, 6, 10, 10, 10])
  })

  test('that ignores its signal is named while it is stuck, then abandoned and fenced', async () => {
    let stubborn
    await withProbe(
      'stateful',
      async ({ cluster, transcript, first }) => {
        const replica = async () => (await cluster.partition(PARTITION)).replicas.find(({ node }) => node === first)
        transcript.take(first)
        await cluster.wait(cluster.api.movePrimary({ partition: PARTITION }))
        expect(await cluster.service('Probe').where()).not.toBe(first)
        expect((await replica()).waiting.for).toBe(`Probe's run to honour its signal on ${first}`)
        await cluster.sleep(15_000)
        expect((await healthOf(cluster, 'lab')).reasons.at(-1)).toMatch(/run of version 1 has ignored its signal/)
        expect(transcript.take(first)).toEqual(['close writes', 'close reads', 'cancel run'])

        await cluster.sleep(15_000)
        expect(transcript.take(first).slice(0, 3)).toEqual(['onAbort', 'create', 'onOpen'])
        expect(await replica()).toMatchObject({ state: 'ready', health: 'warning' })
        expect((await healthOf(cluster, 'lab')).reasons.at(-1)).toMatch(/run did not end in time/)

        await cluster.wait(cluster.api.movePrimary({ partition: PARTITION, to: first }))
        const write = async () =>
          stubborn.state.transact(async (tx) => (await stubborn.state.dictionary('d')).set(tx, 'a', 1))
        await expect(write()).rejects.toMatchObject({ code: expect.stringMatching(/notPrimary|objectClosed/) })
      },
      { steps: { run: once((ctx) => forever((stubborn = ctx))) } },
    )
  })
})

describe('a failure while closing', () => {
  test('of a listener aborts all listeners, and the change of role goes on', () =>
    withProbe('stateful', async ({ cluster, transcript, first }) => {
      transcript.take(first)
      transcript.steps['close writes'] = fail(new Error('stuck socket'))
      await cluster.wait(cluster.api.movePrimary({ partition: PARTITION }))
      expect(transcript.take(first)).toEqual([
        ...['close writes throws', 'abort writes', 'abort reads'],
        ...['cancel run', 'run ends', 'open reads', 'activeSecondary'],
      ])
    }))

  test('of onClose leads to onAbort, which does not wait for run', () =>
    withProbe('stateful', async ({ cluster, transcript, first }) => {
      transcript.take(first)
      transcript.steps.onClose = fail(new Error('cannot flush'))
      await cluster.faults.stopProcess('graceful')
      expect(transcript.take(first).slice(2, 5)).toEqual(['onClose throws', 'onAbort', 'cancel run'])
    }))

  test.each([
    ['stateless', ['cancel run', 'abort writes', 'abort reads', 'onAbort']],
    ['stateful', ['abort writes', 'abort reads', 'onAbort', 'cancel run']],
  ])('by a hang aborts a %s service after its stopTimeoutMs', (kind, abort) =>
    withProbe(
      kind,
      async ({ cluster, transcript, first }) => {
        transcript.take(first)
        transcript.steps['close writes'] = once(forever)
        await restart(cluster, first)
        await cluster.sleep(2_900)
        expect(transcript.take(first)).toEqual(['close writes begins'])
        await cluster.sleep(200)
        expect(transcript.take(first).slice(0, 4)).toEqual(abort)
        await cluster.settle()
      },
      { service: { stopTimeoutMs: 3_000 } },
    ),
  )
})

test('a stateless onOpen that throws closes the listeners, and the open fails', () =>
  withProbe('stateless', async ({ cluster, transcript, first }) => {
    transcript.steps.onOpen = once(fail(new Error('not today')))
    transcript.take(first)
    await cluster.wait(restart(cluster, first))
    const lines = transcript.take(first)
    expect(lines.slice(lines.indexOf('onOpen throws')).slice(0, 5)).toEqual([
      ...['onOpen throws', 'close writes', 'close reads', 'cancel run', 'onAbort'],
    ])
  }))

test('an onOpen that is still running gets its signal when the replica must stop', () =>
  withProbe('stateful', async ({ cluster, transcript, secondaries: [node] }) => {
    transcript.steps.onOpen = (ctx) => ctx.sleep(1e9)
    await restart(cluster, node)
    await cluster.sleep(100_000)
    expect(transcript.take(node).at(-1)).toBe('onOpen begins')
    await cluster.api.removeApp({ app: 'lab' })
    await cluster.sleep(100)
    expect(transcript.take(node)).toEqual(['onOpen throws', 'onAbort'])
  }))

test('a promotion that is cut short by the next move is no health error', () =>
  withProbe('stateful', async ({ cluster, transcript, secondaries: [to] }) => {
    transcript.steps.primary = once((ctx) => ctx.sleep(1e9))
    await cluster.api.movePrimary({ partition: PARTITION, to })
    await cluster.sleep(1_000)
    await cluster.wait(cluster.api.movePrimary({ partition: PARTITION }))
    await cluster.settle()
    expect(transcript.take(to)).toContain('primary throws')
    expect((await cluster.api.status()).health).toBe('warning')
  }))

const unprintable = Object.create(null)
const hostile = new Proxy({}, { get: fail(new Error('no peeking')), getPrototypeOf: fail(new Error('no peeking')) })
const HOOKS = ['create', 'onOpen', 'listeners', 'open writes', 'open reads', 'close writes', 'onClose', 'run']
const ROLES = ['primary', 'idleSecondary', 'activeSecondary']

describe.each([
  ['stateless', HOOKS],
  ['stateful', [...HOOKS, ...ROLES]],
])('a %s service', (kind, hooks) => {
  test.each([
    ['an error', new Error('boom')],
    ['undefined', undefined],
    ['an object with no text', unprintable],
    ['an object that cannot be read', hostile],
  ])('recovers when each hook in turn throws %s, and takes the next call', (_, value) =>
    withProbe(kind, async ({ cluster, transcript, first }) => {
      for (const hook of hooks) {
        transcript.clear()
        cluster.events.length = 0
        transcript.steps = { [hook]: once(fail(value)) }
        await cluster.wait(restart(cluster, await cluster.service('Probe').where()))
        await cluster.settle()
        expect(
          cluster.events.filter(({ outcome }) => outcome === 'error'),
          hook,
        ).toHaveLength(1)
        expect(await cluster.service('Probe').where()).toMatch(kind === 'stateless' ? first : /^node-/)
      }
    }),
  )
})

test('an onAbort that throws stops nothing', () =>
  withProbe(
    'stateless',
    async ({ cluster, transcript, first }) => {
      transcript.steps.onClose = fail(new Error('cannot close'))
      await cluster.wait(restart(cluster, first))
      expect(await cluster.service('Probe').where()).toBe(first)
    },
    { service: { onAbort: fail(new Error('cannot abort')) } },
  ))

test('a call to a hook, or to anything else that is not a method, is refused', () =>
  withProbe('stateful', async ({ cluster, first }) => {
    for (const name of ['run', 'onClose', 'constructor', 'toString', '__proto__'])
      await expect(cluster.service('Probe')[name]()).rejects.toMatchObject({ code: 'notFound' })
    expect(await cluster.service('Probe').where()).toBe(first)
  }))

test.each([
  [
    () => [
      { name: 'a', create() {} },
      { name: 'a', create() {} },
    ],
    'Two listeners are called "a"',
  ],
  [() => ({ name: 'a' }), 'listeners must return a list'],
  [() => [{ name: 'a', create() {} }], 'The create of listener "a" must return { open, close }'],
])('bad listeners fail the deploy with the reason (%#)', async (listeners, reason) => {
  const app = defineApp({ name: 'lab', version: '1', services: [defineStatelessService({ name: 'S', listeners })] })
  await expect(simulate({ app, nodes: 1 }, () => {})).rejects.toThrow(reason)
})

test('every hook is optional, and what create returns is ctx.locals', async () => {
  const services = [
    defineStatelessService({ name: 'Bare' }),
    defineStatefulService({ name: 'Empty' }),
    defineStatefulService({
      name: 'Kept',
      create: () => ({ calls: 0 }),
      methods: { next: (ctx) => ++ctx.locals.calls },
    }),
  ]
  await simulate({ app: defineApp({ name: 'lab', version: '1', services }) }, async (cluster) => {
    expect([await cluster.service('Kept').next(), await cluster.service('Kept').next()]).toEqual([1, 2])
    expect((await cluster.api.status()).health).toBe('ok')
  })
})
