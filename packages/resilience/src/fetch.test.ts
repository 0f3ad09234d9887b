import { once } from 'node:events'
import { createServer, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text } from 'node:stream/consumers'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { parseRetryAfterMs } from './classify.js'
import { createPolicy, type PolicyOptions } from './index.js'

type Reply = (response: ServerResponse) => void

const status =
  (code: number, headers = {}): Reply =>
  (response) =>
    response.writeHead(code, headers).end(`status ${code}`)
const reset: Reply = (response) => response.socket!.resetAndDestroy()
const hangUp: Reply = (response) => response.socket!.end()
const hang: Reply = () => {}

/** A server that gives each reply in turn, and 200 after the last. */
async function serve(...replies: Reply[]) {
  const bodies: string[] = []
  const responses: ServerResponse[] = []
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      responses.push(response)
      ;(replies[bodies.push(body) - 1] ?? status(200))(response)
    })
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`, bodies, responses, server }
}

function policyWith(options: PolicyOptions = {}) {
  const retries: { cause: string; delayMs: number }[] = []
  const retry = { strategy: 'regular', maxAttempts: 3, baseMs: 2, jitter: false } as const
  return { policy: createPolicy({ retry, onRetry: (event) => retries.push(event), ...options }), retries }
}

describe('statuses', () => {
  test.each([200, 201, 204, 304, 400, 401, 403, 404, 409, 422, 501, 505])('%d is returned at once', async (code) => {
    const { url, bodies } = await serve(status(code))
    const response = await policyWith().policy.fetch(url)
    expect([response.status, response.url, bodies.length]).toEqual([code, url, 1])
    expect(await response.text()).toBe(code === 204 || code === 304 ? '' : `status ${code}`)
  })

  test('a redirect is followed within the attempt', async () => {
    const { url } = await serve(status(302, { location: '/next' }))
    expect(await policyWith().policy.fetch(url)).toMatchObject({ status: 200, redirected: true, url: `${url}next` })
  })

  test.each([
    [408, 'timeout'],
    [429, 'throttled'],
    [500, 'unavailable'],
    [502, 'unavailable'],
    [503, 'unavailable'],
    [504, 'timeout'],
  ])('%d is retried as %s', async (code, cause) => {
    const { url } = await serve(status(code))
    const { policy, retries } = policyWith()
    expect(await (await policy.fetch(url)).text()).toBe('status 200')
    expect(retries).toMatchObject([{ cause }])
  })

  test('when retries run out, the last response comes back readable, or the fallback does', async () => {
    const { url, bodies } = await serve(...Array.from({ length: 9 }, () => status(503)))
    expect(await (await policyWith().policy.fetch(url)).text()).toBe('status 503')
    expect(bodies).toHaveLength(3)
    expect(await (await policyWith({ fallback: () => new Response('cached') }).policy.fetch(url)).text()).toBe('cached')
    expect(await (await policyWith({ fallback: () => ({ rate: 1 }) }).policy.fetch(url)).json()).toEqual({ rate: 1 })
  })

  test('a classifier sees the response', async () => {
    const { url } = await serve(status(409))
    const { policy } = policyWith({ classifier: (error: any) => error.response.status === 409 || undefined })
    expect((await policy.fetch(url)).status).toBe(200)
  })

  test('a discarded response gives its connection up', async () => {
    const { url, responses } = await serve((response) => response.writeHead(503).write('endless'))
    await policyWith().policy.fetch(url)
    await vi.waitUntil(() => responses[0]!.destroyed, 10_000)
  })
})

describe('broken connections', () => {
  test.each([
    ['reset', reset, 'connection'],
    ['hang-up', hangUp, 'connection'],
    ['hang', hang, 'timeout'],
  ])('a %s is retried', async (_name, reply, cause) => {
    const { url, responses } = await serve(reply)
    const { policy, retries } = policyWith({ attemptTimeoutMs: 1_000 })
    expect((await policy.fetch(url)).status).toBe(200)
    expect(retries[0]).toMatchObject({ cause })
    await vi.waitUntil(() => responses[0]!.destroyed, 10_000)
  })

  test('a body that stalls times out', async () => {
    const { url } = await serve((response) => response.writeHead(200).write('half'))
    const response = await policyWith({ attemptTimeoutMs: 1_000 }).policy.fetch(url)
    await expect(response.text()).rejects.toMatchObject({ code: 'timeout' })
  })

  test("the caller's signal stops a request, and the reading of a body", async () => {
    const [first, second] = [new AbortController(), new AbortController()]
    const { url } = await serve(
      () => first.abort('stop'),
      (response) => response.writeHead(200).write('half'),
    )
    const { policy, retries } = policyWith()
    await expect(policy.fetch(url, { signal: first.signal })).rejects.toBe('stop')
    const body = (await policy.fetch(url, { signal: second.signal })).text()
    setImmediate(() => second.abort('stop'))
    await expect(body).rejects.toBe('stop')
    expect(retries).toEqual([])
  })
})

describe('Retry-After', () => {
  const now = Date.UTC(2030, 10, 6, 8, 49, 0)

  test.each([
    ['120', 120_000],
    [' 0 ', 0],
    ['Wed, 06 Nov 2030 08:49:37 GMT', 37_000],
    ['Wednesday, 06-Nov-30 08:49:37 GMT', 37_000],
    ['Wed Nov  6 08:49:37 2030', 37_000],
    ['Wed, 06 Nov 2029 08:49:37 GMT', 0],
    ['-5', undefined],
    ['1.5', undefined],
    ['soon 5', undefined],
    ['', undefined],
    [null, undefined],
  ])('%o is %o ms', (header, expected) => {
    expect(parseRetryAfterMs(header, now)).toBe(expected)
  })

  test('replaces the backoff, which returns if the header says nothing useful', async () => {
    const { url } = await serve(status(429, { 'retry-after': '1' }), status(503, { 'retry-after': '0' }))
    const { policy, retries } = policyWith()
    expect((await policy.fetch(url)).status).toBe(200)
    expect(retries.map((retry) => retry.delayMs)).toEqual([1_000, 2])
  })

  test.each(['3600', new Date(Date.now() + 3_600_000).toUTCString(), '9'.repeat(400)])(
    'past the deadline ends the operation (case %#)',
    async (value) => {
      const { url, bodies } = await serve(status(429, { 'retry-after': value }))
      expect((await policyWith({ deadlineMs: 600_000 }).policy.fetch(url)).status).toBe(429)
      expect(bodies).toHaveLength(1)
    },
  )
})

describe('requests that may have been applied', () => {
  const doubtful = [
    ['a 500', status(500)],
    ['a bare 503', status(503)],
    ['a reset', reset],
    ['a hang', hang],
  ] as const

  test.each(doubtful)('after %s, a POST is not sent again, even by an outer policy', async (_name, reply) => {
    const { url, bodies } = await serve(reply)
    const inner = createPolicy({ attemptTimeoutMs: 1_000 })
    await Promise.allSettled([policyWith().policy.execute(() => inner.fetch(url, { method: 'post', body: 'pay' }))])
    expect(bodies).toEqual(['pay'])
  })

  test.each(doubtful)('after %s, a PATCH with an Idempotency-Key is', async (_name, reply) => {
    const { url, bodies } = await serve(reply)
    const request = new Request(url, { method: 'PATCH', body: 'pay', headers: { 'Idempotency-Key': 'k' } })
    expect((await policyWith({ attemptTimeoutMs: 1_000 }).policy.fetch(request)).status).toBe(200)
    expect(bodies).toEqual(['pay', 'pay'])
  })

  test('a POST that was turned away is sent again', async () => {
    const { url, bodies } = await serve(status(429), status(503, { 'retry-after': '0' }))
    expect((await policyWith().policy.fetch(url, { method: 'POST', body: 'pay' })).status).toBe(200)
    expect(bodies).toHaveLength(3)
  })

  test('a POST that could not connect is sent again', async () => {
    const { url, server } = await serve()
    await once(server.close(), 'close')
    const { policy, retries } = policyWith()
    await expect(policy.fetch(url, { method: 'POST' })).rejects.toMatchObject({ retriesExhausted: true })
    expect(retries).toMatchObject([{ cause: 'connection' }, { cause: 'connection' }])
  })

  test('a streamed body is sent once', async () => {
    const { url, bodies } = await serve(status(503))
    const body = new Blob(['once']).stream()
    expect((await policyWith().policy.fetch(url, { method: 'PUT', body, duplex: 'half' })).status).toBe(503)
    expect(bodies).toEqual(['once'])
  })
})
