import { createServer } from 'node:http'
import { join } from 'node:path'
import fc from 'fast-check'
import { connect, RipstopError, type ConnectOptions } from 'ripstop/client'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { mustRun, ROOT, until, type TestCluster } from '../process/harness.js'
import type app from './probe-app.js'
import { listen, startLatch, startProbeCluster, startProxy } from './support.js'

let cluster: TestCluster
beforeAll(async () => {
  cluster = await startProbeCluster({ maxRequestBytes: 1_000_000 })
})
afterAll(() => cluster?.dispose())

function client(options: Partial<ConnectOptions> = {}) {
  const probe = connect<typeof app>({ url: cluster.gatewayUrl, token: cluster.token, app: 'probe', ...options })
  onTestFinished(() => probe.close())
  return probe
}

const countOf = async (id: string) => (await cluster.post(`probe/actors/Counter/${id}/get`)).body

async function closedUrl() {
  const server = createServer()
  const url = await listen(server)
  server.close()
  return url
}

describe('calls', () => {
  test("are typed from the app's type", async () => {
    await expect(mustRun([join(ROOT, 'node_modules/.bin/tsc'), '-p', import.meta.dirname])).resolves.toBe('')
  })

  test('carry every supported value unchanged', async () => {
    const counter = client().actor('Counter', 'values')
    const values = fc.sample(
      fc.anything({
        withBigInt: true,
        withDate: true,
        withMap: true,
        withSet: true,
        withUnicodeString: true,
        maxDepth: 3,
      }),
      { seed: 1, numRuns: 300 },
    )
    values.push(new Uint8Array([0, 255]), -0, '\ud800', JSON.parse('{"__proto__":1}'), ['u'])
    expect(await Promise.all(values.map((value) => counter.echo(value)))).toEqual(values.map((value) => [value]))
    expect(await counter.nothing()).toBeUndefined()
  })

  test('reach actors by either kind of id, and partitions by key or index', async () => {
    const probe = client({ token: `${cluster.token}\r\n`, url: `${cluster.gatewayUrl}/` })
    expect(await probe.actor('Counter', 7n).id()).toEqual({ id: 7n, kind: 'bigint' })
    expect(await probe.actor('Counter', '7').id()).toEqual({ id: '7', kind: 'string' })
    expect(await probe.service('Shards', 'k').index()).toBe(
      (await cluster.post('probe/services/Shards/index?key=k')).body,
    )
    expect([0, 1, 2, 3]).toContain(await probe.service('Shards', ['a', 1n]).index())
    expect(await probe.partition('Shards', 3).index()).toBe(3)
  })

  test('share one connection and go in batches, and a slow one holds up no other', async () => {
    const [proxy, latch] = [await startProxy(cluster.gatewayUrl), await startLatch()]
    const probe = client({ url: proxy.url })
    const slow = probe.service('Tools').waitFor(latch.url)
    const counts = await Promise.all(Array.from({ length: 30_000 }, () => probe.actor('Counter', 'burst').add(1)))
    expect(counts).toEqual(counts.map((_, index) => index + 1))
    expect(proxy.connections).toBe(1)
    expect(proxy.writes).toBeLessThan(3_000)
    await until(() => latch.held.length === 1, 'the slow call')
    latch.release()
    expect(await slow).toBe('released')
  })

  test('with an idempotency key apply once, even from two clients', async () => {
    const add = () => client().actor('Counter', 'keyed', { idempotencyKey: 'order-1' }).add(1)
    expect([await add(), await add()]).toEqual([1, 1])
  })

  test('leave the process free to exit once they are answered', async () => {
    const script = `
      const { connect } = await import('./packages/client/src/index.ts')
      const probe = connect(${JSON.stringify({ url: cluster.gatewayUrl, token: cluster.token, app: 'probe' })})
      const events = probe.events('Counter', 'exit')
      await events.ready
      void probe.actor('Counter', 'exit').emit('hello')
      for await (const { event } of events) { console.log(event); break }
      await new Promise((resolve) => setTimeout(resolve, 200))
      console.log(await probe.actor('Counter', 'exit').addSlowly(200))`
    const output = await mustRun([process.execPath, '--import', 'tsx', '--input-type=module', '-e', script], {
      cwd: ROOT,
    })
    expect(output).toBe('hello\n1\n')
  })
})

describe('errors', () => {
  test("keep the method's name, code and cause, show no server path, and are not retried", async () => {
    const probe = client()
    const error = await probe
      .actor('Counter', 'a')
      .refuse()
      .catch((thrown) => thrown)
    expect(error).toMatchObject({
      name: 'RangeError',
      message: 'Out of stock',
      code: 'outOfStock',
      cause: { message: 'The shelf is empty' },
    })
    expect(error.stack + error.cause.stack).not.toContain('probe-app')
    await expect(probe.service('Tools').throwTransient()).rejects.toBeInstanceOf(RipstopError)
    expect(await probe.service('Tools').runs()).toBe(1)
  })

  test('in one call leave the others alone', async () => {
    const probe = client()
    const outcomes = await Promise.allSettled([
      probe.actor('Counter', 'a').echo(() => {}),
      probe.actor('Counter', '').get(),
      probe.actor('Counter', 'a').echo('x'.repeat(5_000_000)),
      probe.actor('Nope' as 'Counter', 'a').get(),
      probe.partition('Shards', 9).index(),
      probe.actor('Counter', 'a', { timeoutMs: NaN }).get(),
      probe
        .actor('Counter', 'a')
        .echo('"'.repeat(499_000))
        .then(() => 'fits'),
    ])
    expect(outcomes.map((outcome) => (outcome.status === 'rejected' ? outcome.reason.code : outcome.value))).toEqual([
      'invalidValue',
      'invalidArgument',
      'tooLarge',
      'notFound',
      expect.stringMatching(/notFound|invalidArgument/),
      'invalidArgument',
      'fits',
    ])
  })

  test.each([
    [{ url: 'localhost:19081' }, 'such as http://127.0.0.1:19081'],
    [{ url: [] }, 'at least one url'],
    [{ token: undefined }, 'needs a token'],
    [{ timeoutMS: 5 }, 'Did you mean "timeoutMs"?'],
    [{ retry: { strategy: 'immediate', maxAttempts: 9 } }, 'at most one retry may be immediate'],
  ])('in the options %o are named at once', (options, message) => {
    expect(() => client(options as ConnectOptions)).toThrow(message)
  })

  test('name a wrong token, a server that is no gateway, and one that is not there', async () => {
    await expect(client({ token: 'wrong' }).actor('Counter', 'a').get()).rejects.toMatchObject({ code: 'unauthorized' })
    const other = createServer((_request, response) => response.end('<html>'))
    onTestFinished(() => void other.close())
    await expect(
      client({ url: await listen(other) })
        .actor('Counter', 'a')
        .get(),
    ).rejects.toThrow("the gateway's port")
    await expect(
      client({ url: await closedUrl(), timeoutMs: 1_000 })
        .actor('Counter', 'a')
        .get(),
    ).rejects.toMatchObject({
      code: 'unavailable',
      message: expect.stringContaining('ECONNREFUSED'),
    })
  })

  test('follow from a signal, a closed client and a revoked token', async () => {
    const { id, token } = await cluster.mutate('createToken', { scope: 'call:probe' })
    const [probe, controller] = [client({ token }), new AbortController()]
    const aborted = probe.actor('Counter', 'stopped', { signal: controller.signal }).addSlowly(500)
    controller.abort('stop')
    await expect(aborted).rejects.toBe('stop')

    const events = probe.events('Counter', 'a')
    await events.ready
    await cluster.mutate('revokeToken', { id })
    await expect(events.next()).rejects.toMatchObject({ code: 'unauthorized' })
    await expect(probe.actor('Counter', 'a').get()).rejects.toMatchObject({ code: 'unauthorized' })
    probe.close()
    await expect(probe.actor('Counter', 'a').get()).rejects.toMatchObject({ code: 'objectClosed' })
  })
})

describe('when things break', () => {
  /** Gives a call that has been applied, and whose reply was lost. */
  async function loseReply(id: string, options: Partial<ConnectOptions> = {}, spareUrls: string[] = []) {
    const proxy = await startProxy(cluster.gatewayUrl)
    const counter = client({ url: [proxy.url, ...spareUrls], ...options }).actor('Counter', id)
    await counter.get()
    proxy.isLosingReplies = true
    const outcome = counter.add(1).catch((error) => error)
    await until(async () => (await countOf(id)) === 1, 'the call to apply')
    return { proxy, outcome }
  }

  test('a call whose reply was lost is retried, and applies once', async () => {
    const { proxy, outcome } = await loseReply('lost')
    proxy.cut()
    proxy.isLosingReplies = false
    expect([await outcome, await countOf('lost')]).toEqual([1, 1])
  })

  test('a gateway that has gone silent is left for the next that answers', async () => {
    const { outcome } = await loseReply('silent', {}, [await closedUrl(), cluster.gatewayUrl])
    expect([await outcome, await countOf('silent')]).toEqual([1, 1])
  })

  test('a failure after a lost reply is outcomeUnknown', async () => {
    const { proxy, outcome } = await loseReply('unknown', {
      retry: { strategy: 'regular', maxAttempts: 3, baseMs: 10 },
    })
    proxy.isRefusing = true
    proxy.cut()
    expect(await outcome).toMatchObject({ code: 'outcomeUnknown', isTransient: false, cause: { code: 'unavailable' } })
  })

  test('so is a deadline that passes with no reply', async () => {
    const { outcome } = await loseReply('late', { timeoutMs: 2_000 })
    expect(await outcome).toMatchObject({ code: 'outcomeUnknown' })
  })

  test('throttled calls are retried', async () => {
    const fault = {
      kind: 'rule',
      app: 'probe',
      target: { service: 'Counter', method: 'add' },
      effect: 'throttle',
      share: 0.3,
      delayMs: 10,
    }
    await cluster.mutate('injectFault', { fault })
    onTestFinished(async () => void (await cluster.mustRun('fault', 'heal')))
    const counter = client().actor('Counter', 'throttled')
    await Promise.all(Array.from({ length: 200 }, () => counter.add(1)))
    expect(await counter.get()).toBe(200)
  })

  test('every call applies exactly once through cut connections, a kill -9 and a clean restart', async () => {
    const proxy = await startProxy(cluster.gatewayUrl)
    const probe = client({
      url: proxy.url,
      timeoutMs: 90_000,
      retry: { strategy: 'regular', maxAttempts: 1_000, baseMs: 100 },
    })
    let calls = 0
    let isStopping = false
    const loops = Promise.all(
      Array.from({ length: 32 }, async (_, loop) => {
        for (let expected = 1; !isStopping; expected++, calls++) {
          expect(await probe.actor('Counter', `loop-${loop}`).add(1)).toBe(expected)
        }
      }),
    )
    const progress = (from = calls) => Promise.race([loops, until(() => calls > from + 200, 'more calls')])
    for (const disturb of [
      async () => proxy.cut(),
      async () => proxy.cut(),
      () => cluster.restart(),
      () => cluster.stop().then(() => cluster.restart()),
    ]) {
      await progress()
      await disturb()
    }
    await progress()
    isStopping = true
    await loops
  })
})

describe('events', () => {
  test('arrive with their types, and again after a lost connection', async () => {
    const proxy = await startProxy(cluster.gatewayUrl)
    const events = client({ url: proxy.url }).events('Counter', 5n)
    const talker = client().actor('Counter', 5n)
    await events.ready
    await talker.emit('first', new Map([[1n, new Date(0)]]))
    expect((await events.next()).value).toEqual({ event: 'first', payload: new Map([[1n, new Date(0)]]) })

    proxy.cut()
    let next: unknown
    void events.next().then(({ value }) => (next = value))
    await until(() => talker.emit('again').then(() => next), 'the subscription to return')
    expect(next).toEqual({ event: 'again', payload: undefined })
    events.close()
    expect((await events.next()).done).toBe(true)
  })

  test('of an unknown type, or under an aborted signal, end with the reason', async () => {
    await expect(
      client()
        .events('Nope' as 'Counter', 'a')
        .next(),
    ).rejects.toMatchObject({ code: 'notFound' })
    const controller = new AbortController()
    const next = client().events('Counter', 'a', { signal: controller.signal }).next()
    controller.abort('stop')
    await expect(next).rejects.toBe('stop')
  })

  test('that go unread are dropped, oldest first, and counted', async () => {
    const probe = client()
    const events = probe.events('Counter', 'unread')
    await events.ready
    await probe.actor('Counter', 'unread').emit('oldest')
    for (let event = 0; event < 20; event++) await probe.actor('Counter', 'unread').emitLarge(1_000_000)
    await until(() => events.dropped === 5, 'events to be dropped')
    expect((await events.next()).value.event).toBe('large')
  })
})
