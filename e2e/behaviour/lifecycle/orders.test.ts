import { describe, expect, test } from 'vitest'
import { PARTITION, pause, withProbe } from './transcript.js'

const OPEN_ALL = ['open writes', 'open reads']
const CLOSE_ALL = ['close writes', 'close reads']
const STOP_RUN = ['cancel run', 'run ends']
const NEW_SECONDARY = ['create', 'onOpen', 'idleSecondary', 'listeners', 'open reads', 'activeSecondary']

describe('a stateless service', () => {
  test('opens its listeners, then starts run beside onOpen', () =>
    withProbe('stateless', ({ transcript, first }) => {
      expect(transcript.take(first)).toEqual(['create', 'listeners', ...OPEN_ALL, 'run begins', 'onOpen'])
    }))

  test('runs run and onOpen at once, and takes calls only after onOpen', async () => {
    const steps = { run: () => pause(50), onOpen: () => pause(100) }
    await withProbe(
      'stateless',
      async ({ cluster, transcript, first }) => {
        expect(transcript.take(first).slice(4)).toEqual(['run begins', 'onOpen begins', 'run ends', 'onOpen ends'])
        await cluster.api.injectFault({ fault: { kind: 'restart-replica', partition: PARTITION, node: first } })
        await cluster.sleep(20)
        await cluster.service('Probe').where()
        expect(transcript.take(first).at(-1)).toBe('onOpen ends')
      },
      { steps },
    )
  })

  test.each([
    ['its app is removed', (cluster) => cluster.api.removeApp({ app: 'lab' })],
    ['its node is drained', (cluster, node) => cluster.api.drainNode({ node })],
    ['the cluster stops', (cluster) => cluster.faults.stopProcess('graceful')],
  ])('closes its listeners, stops run and then calls onClose when %s', (_, stop) =>
    withProbe('stateless', async ({ cluster, transcript, first }) => {
      transcript.take(first)
      await stop(cluster, first)
      await cluster.sleep(1_000)
      expect(transcript.take(first)).toEqual([...CLOSE_ALL, ...STOP_RUN, 'onClose'])
    }),
  )
})

describe('a stateful service', () => {
  test('starts as primary with onOpen, its listeners, and run beside onChangeRole', () =>
    withProbe('stateful', ({ transcript, first }) => {
      expect(transcript.take(first)).toEqual(['create', 'onOpen', 'listeners', ...OPEN_ALL, 'run begins', 'primary'])
    }))

  test('runs run and onChangeRole at once', () =>
    withProbe(
      'stateful',
      ({ transcript, first }) => {
        expect(transcript.take(first).slice(5)).toEqual(['run begins', 'primary begins', 'run ends', 'primary ends'])
      },
      { steps: { run: () => pause(50), primary: () => pause(100) } },
    ))

  test('starts as secondary idle, then active, with only the listeners for secondaries and no run', () =>
    withProbe('stateful', async ({ cluster, transcript, secondaries }) => {
      await cluster.sleep(10_000)
      expect(secondaries.map((node) => transcript.take(node))).toEqual([NEW_SECONDARY, NEW_SECONDARY])
    }))

  test('has its state copied between being idle and opening a listener', async () => {
    const seen = []
    const numbers = (ctx) => ctx.state.dictionary('numbers')
    const read = (ctx) => ctx.state.transact(async (tx) => (await numbers(ctx)).get(tx, 'a'))
    const methods = { write: (ctx) => ctx.state.transact(async (tx) => (await numbers(ctx)).set(tx, 'a', 1)) }
    await withProbe(
      'stateful',
      async ({ cluster, transcript, secondaries }) => {
        await cluster.service('Probe').write()
        transcript.steps['open reads'] = async (ctx) => seen.push(await read(ctx))
        cluster.faults.slowDisk('node-3', 100)
        await cluster.wait(cluster.api.moveSecondary({ partition: PARTITION, from: secondaries[0], to: 'node-3' }))
        expect(transcript.take('node-3')).toEqual(NEW_SECONDARY)
        expect(seen).toEqual([1])
      },
      { nodes: 4, service: { methods } },
    )
  })

  test('is demoted and promoted as the same object, with new listeners and a new run each time', () =>
    withProbe('stateful', async ({ cluster, transcript, first, secondaries: [second, third] }) => {
      const demotion = [...CLOSE_ALL, ...STOP_RUN, 'open reads', 'activeSecondary']
      const promotion = ['close reads', ...OPEN_ALL, 'run begins', 'primary']
      for (const node of [first, second, third]) transcript.take(node)
      await cluster.wait(cluster.api.movePrimary({ partition: PARTITION, to: second }))
      expect([transcript.take(first), transcript.take(second)]).toEqual([demotion, promotion])
      await cluster.wait(cluster.api.movePrimary({ partition: PARTITION, to: first }))
      expect([transcript.take(first), transcript.take(second)]).toEqual([promotion, demotion])
      expect(transcript.take(third)).toEqual([])
      const { replicas } = await cluster.partition(PARTITION)
      expect(Object.fromEntries(replicas.map(({ node, listeners }) => [node, listeners]))).toEqual({
        [first]: { writes: `writes-2@${first}`, reads: `reads-3@${first}` },
        [second]: { reads: `reads-3@${second}` },
        [third]: { reads: `reads-1@${third}` },
      })
    }))

  test('loses its writes before its listeners close, and the next run starts after the last has ended', async () => {
    const story = []
    const write = (ctx) => ctx.state.transact(async (tx) => (await ctx.state.dictionary('d')).set(tx, 'a', 1))
    const steps = {
      'close writes': (ctx) => write(ctx).catch((error) => story.push(error.code)),
      async run(ctx) {
        await write(ctx)
        story.push('run wrote')
        await ctx.sleep(1e9).catch(() => pause(500))
        story.push('run ended')
      },
    }
    await withProbe(
      'stateful',
      async ({ cluster }) => {
        await cluster.sleep(100)
        await cluster.wait(cluster.api.movePrimary({ partition: PARTITION }))
        await cluster.sleep(100)
        expect(story).toEqual(['run wrote', 'notPrimary', 'run ended', 'run wrote'])
      },
      { steps },
    )
  })

  test('stops by closing its listeners, calling onClose, and only then stopping run', () =>
    withProbe('stateful', async ({ cluster, transcript, first, secondaries }) => {
      for (const node of [first, ...secondaries]) transcript.take(node)
      await cluster.faults.stopProcess('graceful')
      expect(transcript.take(first)).toEqual([...CLOSE_ALL, 'onClose', ...STOP_RUN])
      for (const node of secondaries) expect(transcript.take(node)).toEqual(['close reads', 'onClose'])
    }))

  test('takes the role none before onClose when it is dropped', () =>
    withProbe('stateful', async ({ cluster, transcript, first, secondaries }) => {
      for (const node of [first, ...secondaries]) transcript.take(node)
      await cluster.api.removeApp({ app: 'lab' })
      await cluster.sleep(1_000)
      expect(transcript.take(first)).toEqual([...CLOSE_ALL, ...STOP_RUN, 'none', 'onClose'])
      for (const node of secondaries) expect(transcript.take(node)).toEqual(['close reads', 'none', 'onClose'])
    }))

  test('runs no hook in a crash, and a secondary is promoted', () =>
    withProbe('stateful', async ({ cluster, transcript, first, secondaries }) => {
      for (const node of [first, ...secondaries]) transcript.take(node)
      await cluster.faults.crashNode(first)
      const next = await cluster.primaryOf(PARTITION)
      expect(transcript.take(next)).toEqual(['close reads', ...OPEN_ALL, 'run begins', 'primary'])
      // The process lives on, so the runtime frees the ports and ends the loop.
      expect(transcript.take(first).slice(0, 3)).toEqual(['abort writes', 'abort reads', 'cancel run'])
      await cluster.sleep(100)
      expect(transcript.take(first).filter((line) => line !== 'run ends')).toEqual([])
      await cluster.heal()
      expect(transcript.take(first)).toEqual(NEW_SECONDARY)
    }))

  test.each(['stateless', 'stateful'])('a %s replacement on the same node opens after the old object closed', (kind) =>
    withProbe(kind, async ({ cluster, transcript, first }) => {
      transcript.take(first)
      transcript.steps['close reads'] = () => pause(1_000)
      await cluster.wait(cluster.api.removeApp({ app: 'lab' }))
      await cluster.deploy(transcript.app(kind))
      await cluster.sleep(2_000)
      const lines = transcript.take(first)
      expect(lines.slice(lines.indexOf('onClose'), lines.indexOf('onClose') + 2)).toEqual(['onClose', 'create'])
    }),
  )
})

test('the timeline has each hook, role and cancellation, with its cause', () =>
  withProbe('stateful', async ({ cluster, first }) => {
    await cluster.sleep(1_000)
    cluster.events.length = 0
    await cluster.wait(cluster.api.movePrimary({ partition: PARTITION }))
    await cluster.sleep(1_000)
    const own = cluster.events.filter(({ node, type }) => node === first && type !== 'hookStarted')
    expect(own.map(({ type, hook, role }) => hook ?? role ?? type)).toEqual([
      'activeSecondary',
      'listener writes close',
      'listener reads close',
      'cancellation',
      'run',
      'listener reads open',
      'onChangeRole',
    ])
    expect(own.filter(({ hook }) => hook !== 'run').map(({ cause }) => cause)).toEqual(
      Array(6).fill('moved by an operator'),
    )
  }))
