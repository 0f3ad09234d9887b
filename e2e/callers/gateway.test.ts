import { once } from 'node:events'
import { request, type IncomingMessage, type OutgoingHttpHeaders } from 'node:http'
import { connect } from 'node:net'
import { text } from 'node:stream/consumers'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { ROUTES } from '../../packages/engine/src/gateway/http-routes.js'
import { until, type TestCluster } from '../process/harness.js'
import { startLatch, startProbeCluster } from './support.js'

const MAX_REQUEST_BYTES = 100_000
const MAX_CALLS_IN_FLIGHT = 8

let cluster: TestCluster
beforeAll(async () => {
  cluster = await startProbeCluster({ maxRequestBytes: MAX_REQUEST_BYTES, maxCallsInFlight: MAX_CALLS_IN_FLIGHT })
})
afterAll(() => cluster?.dispose())

/** `line` is a verb and what follows `/apps/probe/`, or a whole path. Unlike `fetch`, this sends any header. */
function open(line: string, headers: OutgoingHttpHeaders = {}) {
  const [method, path] = line.split(' ') as [string, string]
  const all = Object.entries({ authorization: `Bearer ${cluster.token}`, ...headers }).filter(
    ([, value]) => value !== undefined,
  )
  const { hostname, port } = new URL(cluster.gatewayUrl)
  const fullPath = path.startsWith('/') ? path : `/apps/probe/${path}`
  const outgoing = request({ hostname, port, method, path: fullPath, headers: Object.fromEntries(all), agent: false })
  outgoing.on('error', () => {})
  onTestFinished(() => void outgoing.destroy())
  return outgoing
}

async function replyTo(outgoing: ReturnType<typeof open>) {
  const [response] = (await once(outgoing, 'response')) as [IncomingMessage]
  const raw = await text(response)
  return { status: response.statusCode, headers: response.headers, raw, body: JSON.parse(raw) }
}

const send = (line: string, body?: string | Uint8Array, headers?: OutgoingHttpHeaders) =>
  replyTo(open(line, headers).end(body))
const bearer = (token: string) => ({ authorization: `Bearer ${token}` })

async function listenTo(id: string, headers?: OutgoingHttpHeaders) {
  const [response] = (await once(open(`GET actors/Counter/${id}`, headers).end(), 'response')) as [IncomingMessage]
  const stream = { response, text: '', isClosed: false }
  response.on('data', (chunk) => (stream.text += chunk)).on('error', () => {})
  response.on('close', () => (stream.isClosed = true))
  return stream
}

describe('calls', () => {
  test('reach actors and services, and answer in plain JSON', async () => {
    expect(await send('POST actors/Counter/a/add', '[2]')).toMatchObject({ status: 200, raw: '2' })
    expect((await send('POST actors/Counter/a/get')).raw).toBe('2')
    expect((await send('POST actors/Counter/a/nothing')).raw).toBe('null')
    expect((await send('POST services/Tools/runs')).raw).toBe('0')
    const replies = []
    for (let key = 0; key < 24; key++) replies.push((await send(`POST services/Shards/index?key=k${key}`)).body)
    expect(new Set(replies)).toEqual(new Set([0, 1, 2, 3]))
  })

  test.each(['a/b?c#d', 'é 😀 + %41', '__proto__', '7'])('keep the id %s', async (id) => {
    expect((await send(`POST actors/Counter/${encodeURIComponent(id)}/id`)).body).toEqual({ id, kind: 'string' })
  })

  test('take an int64 id, and give a bigint as a decimal string', async () => {
    const { body } = await send('POST actors/Counter/-9223372036854775808/id?idKind=int64')
    expect(body).toEqual({ id: '-9223372036854775808', kind: 'bigint' })
  })

  test.each([
    ["curl's form content type", '["é"]', { 'content-type': 'application/x-www-form-urlencoded' }],
    ['a BOM and CRLF', '\ufeff[\r\n "é"\r\n]\r\n', {}],
    ['a chunked body', '["é"]', { 'transfer-encoding': 'chunked' }],
    ['an offer of HTTP/2', '["é"]', { connection: 'Upgrade, HTTP2-Settings', upgrade: 'h2c', 'http2-settings': '' }],
    ['a malformed traceparent', '["é"]', { traceparent: 'nonsense' }],
    ['a traceparent', '["é"]', { traceparent: `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01` }],
  ])('work with %s', async (_name, body, headers) => {
    expect((await send('POST actors/Counter/a/echo', body, headers)).body).toEqual(['é'])
  })

  test('keep a character that is split between two packets', async () => {
    const bytes = Buffer.from('["😀"]')
    const outgoing = open('POST actors/Counter/a/echo', { 'content-length': bytes.length })
    outgoing.write(bytes.subarray(0, 4))
    await send('GET /healthz')
    expect((await replyTo(outgoing.end(bytes.subarray(4)))).body).toEqual(['😀'])
  })

  test('with a repeated Idempotency-Key give the first result, unless the arguments differ', async () => {
    const headers = { 'idempotency-key': 'order-1' }
    expect((await send('POST actors/Counter/once/add', '[5]', headers)).raw).toBe('5')
    expect((await send('POST actors/Counter/once/add', '[ 5 ]', headers)).raw).toBe('5')
    const changed = await send('POST actors/Counter/once/add', '[6]', headers)
    expect(changed).toMatchObject({ status: 409, body: { error: { code: 'idempotencyMismatch' } } })
    expect((await send('POST actors/Counter/once/get')).raw).toBe('5')
  })
})

describe('errors', () => {
  test('that a method threw are 422, with message and code and no stack', async () => {
    const { status, body } = await send('POST actors/Counter/a/refuse')
    expect([status, body]).toEqual([
      422,
      { error: { code: 'outOfStock', message: 'Out of stock', isTransient: false } },
    ])
    expect((await send('POST actors/Counter/a/crash')).body.error.code).toBe('methodThrew')
    expect((await send('POST services/Tools/throwTransient')).status).toBe(422)
  })

  test.each<[string, string | Uint8Array | undefined, number, string]>([
    ['POST actors/Counter/a/add', '5', 400, 'put it in brackets: [5]'],
    ['POST actors/Counter/a/add', '{"by":1}', 400, 'JSON array'],
    ['POST actors/Counter/a/add', "'[1]'", 400, 'such as []'],
    ['POST actors/Counter/a/add', '~["a",[1]]', 400, 'not JSON'],
    ['POST actors/Counter/a/add', Buffer.from('\ufeff[1]', 'utf16le'), 400, 'not UTF-8'],
    ['POST actors/Counter/a/echo', '['.repeat(20_000) + ']'.repeat(20_000), 400, 'maxNesting (100)'],
    ['POST actors/Counter/100%/get', undefined, 400, 'percent-encoding'],
    ['POST services/Shards/index?key=%ff', undefined, 400, 'percent-encoding'],
    ['POST actors/Counter//get', undefined, 400, '1 to 512 bytes'],
    ['POST actors/Counter/x/get?idKind=int64', undefined, 400, 'not an int64'],
    ['POST actors/Counter/9223372036854775808/get?idKind=int64', undefined, 400, 'not an int64'],
    ['POST actors/Counter/1/get?idkind=int64', undefined, 400, 'takes idKind'],
    ['POST services/Shards/index', undefined, 400, 'key'],
    ['GET actors/Counter?limit=0', undefined, 400, 'from 1 to 10000'],
    ['POST /apps/nope/actors/Counter/a/get', undefined, 404, 'nope'],
    ['POST actors/Countr/a/get', undefined, 404, 'Countr'],
    ['POST actors/Counter/a/constructor', undefined, 404, 'constructor'],
    ['GET actors/Countr/a', undefined, 404, 'Countr'],
    ['DELETE actors/Countr/a', undefined, 404, 'Countr'],
    ['POST actors/Counter/a/b/get', undefined, 404, '%2F'],
    ['GET /', undefined, 404, 'POST /apps/{app}/actors'],
    ['GET actors/Counter/a/get', undefined, 405, 'takes POST'],
  ])('%s (case %#)', async (line, body, status, message) => {
    const reply = await send(line, body)
    expect(reply).toMatchObject({
      status,
      body: { error: { isTransient: false, message: expect.stringContaining(message) } },
    })
  })
})

describe('limits', () => {
  test('a body that is declared too large is refused before it is sent', async () => {
    const outgoing = open('POST actors/Counter/a/echo', { 'content-length': 10 ** 12 })
    outgoing.flushHeaders()
    const { status, body } = await replyTo(outgoing)
    expect([status, body.error.message]).toEqual([
      413,
      expect.stringContaining(`maxRequestBytes (${MAX_REQUEST_BYTES})`),
    ])
  })

  test('a chunked body is refused as it passes the limit, and one at the limit is served', async () => {
    const outgoing = open('POST actors/Counter/a/nothing')
    outgoing.write('x'.repeat(MAX_REQUEST_BYTES + 1))
    expect((await replyTo(outgoing)).status).toBe(413)
    expect((await send('POST actors/Counter/a/nothing', `["${'x'.repeat(MAX_REQUEST_BYTES - 4)}"]`)).status).toBe(200)
  })

  test('calls past maxCallsInFlight get 429 with Retry-After', async () => {
    const latch = await startLatch()
    const held = Array.from({ length: MAX_CALLS_IN_FLIGHT }, () =>
      send('POST services/Tools/waitFor', JSON.stringify([latch.url])),
    )
    await until(() => latch.held.length === MAX_CALLS_IN_FLIGHT, 'the calls to start')
    expect(await send('POST actors/Counter/a/get')).toMatchObject({
      status: 429,
      headers: { 'retry-after': '1' },
      body: {
        error: { code: 'overloaded', isTransient: true, message: expect.stringContaining('maxCallsInFlight (8)') },
      },
    })
    latch.release()
    expect((await Promise.all(held)).map((reply) => reply.body)).toEqual(held.map(() => 'released'))
  })

  test('uploads that break off give their places back, and run nothing', async () => {
    const uploads = Array.from({ length: MAX_CALLS_IN_FLIGHT }, () =>
      open('POST actors/Counter/cut/add', { 'content-length': 9 }),
    )
    for (const upload of uploads) upload.write('[1]')
    await until(async () => (await send('POST actors/Counter/cut/get')).status === 429, 'the gateway to fill')
    for (const upload of uploads) upload.destroy()
    await until(async () => (await send('POST actors/Counter/cut/get')).raw === '0', 'the gateway to empty')
  })
})

describe('access', () => {
  // The routes and their verbs come from the code, so a new one fails here until it has a path.
  const PATHS = {
    ACTOR_CALL: 'actors/Counter/a/get',
    SERVICE_CALL: 'services/Tools/runs',
    ACTOR: 'actors/Counter/gone',
    ACTOR_TYPE: 'actors/Counter',
  }
  const LINES = Object.entries(ROUTES).flatMap(([name, { verbs }]) =>
    verbs.map((verb) => [`${verb} ${PATHS[name]}`, verb === 'GET' ? 200 : 403] as const),
  )

  async function statusOf(line: string, headers: OutgoingHttpHeaders) {
    const [response] = (await once(open(line, headers).end(), 'response')) as [IncomingMessage]
    return response.statusCode
  }

  test.each(LINES)('%s checks token, scope, host and origin', async (line, withReadScope) => {
    const withScope = async (scope: string) =>
      statusOf(line, bearer((await cluster.mutate('createToken', { scope })).token))
    expect(await statusOf(line, { authorization: undefined })).toBe(401)
    expect(await statusOf(line, bearer('wrong'))).toBe(401)
    expect(await withScope('call:other')).toBe(403)
    expect(await withScope('call:probe')).toBe(200)
    expect(await withScope('read')).toBe(withReadScope)
    expect(await statusOf(line, { host: 'elsewhere.example' })).toBe(403)
    expect(await statusOf(line, { origin: 'https://elsewhere.example' })).toBe(403)
    expect(await statusOf(line, { host: 'LOCALHOST:1', authorization: `bearer  ${cluster.token}` })).toBe(200)
    expect(await statusOf(line, { host: '[::1]:1', origin: 'http://[::1]:1' })).toBe(200)
  })

  test("the typed client's route checks them too", async () => {
    const upgrade = { connection: 'upgrade', upgrade: 'websocket' }
    const { token } = await cluster.mutate('createToken', { scope: 'read' })
    expect(await statusOf('GET connect', { ...upgrade, authorization: undefined })).toBe(401)
    expect(await statusOf('GET connect', { ...upgrade, ...bearer(token) })).toBe(403)
    expect(await statusOf('GET connect', { ...upgrade, host: 'elsewhere.example' })).toBe(403)
    expect(await statusOf('GET connect', { ...upgrade, origin: 'https://elsewhere.example' })).toBe(403)
    expect(await statusOf('GET connect', upgrade)).toBe(400)
  })

  test('/healthz needs nothing', async () => {
    expect(await statusOf('GET /healthz', { authorization: undefined, host: 'balancer.example' })).toBe(200)
  })
})

describe('actors', () => {
  test('are listed in pages, and can be deleted', async () => {
    const ids = Array.from({ length: 7 }, (_, index) => `listed-${index}`)
    for (const id of [...ids, 'listed-gone']) await send(`POST actors/Counter/${id}/add`, '[1]')
    expect((await send('DELETE actors/Counter/listed-gone')).status).toBe(200)
    const found: string[] = []
    let cursor = ''
    do {
      const { body } = await send(`GET actors/Counter?prefix=listed-&limit=3&cursor=${encodeURIComponent(cursor)}`)
      expect(body.items.length).toBeLessThanOrEqual(3)
      found.push(...body.items.map((item: { id: string }) => item.id))
      cursor = body.nextCursor
    } while (cursor)
    expect(found.sort()).toEqual(ids)
    expect((await send('POST actors/Counter/listed-gone/get')).raw).toBe('0')
  })

  test('stream their events, in which text stays text', async () => {
    const stream = await listenTo('talker')
    expect(stream.response.headers['content-type']).toBe('text/event-stream')
    await send('POST actors/Counter/talker/emit', JSON.stringify(['a\ndata: b', { text: 'c\n\nd' }]))
    await send('POST actors/Counter/talker/emit', '["last"]')
    await until(() => stream.text.includes('last'), 'the events')
    expect(stream.text).toBe(
      ': subscribed\n\nevent: a%0Adata: b\ndata: {"text":"c\\n\\nd"}\n\nevent: last\ndata: null\n\n',
    )
  })

  test('revoking a token ends its stream', async () => {
    const { id, token } = await cluster.mutate('createToken', { scope: 'call:probe' })
    const stream = await listenTo('talker', bearer(token))
    await cluster.mutate('revokeToken', { id })
    await until(() => stream.isClosed, 'the stream to close')
    expect((await send('POST actors/Counter/a/get', '', bearer(token))).status).toBe(401)
  })

  test('a reader that has stopped is cut off, not buffered for', async () => {
    const socket = connect(Number(new URL(cluster.gatewayUrl).port), '127.0.0.1')
    socket.write(
      `GET /apps/probe/actors/Counter/loud HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer ${cluster.token}\r\n\r\n`,
    )
    await once(socket, 'data')
    socket.pause().on('error', () => {})
    for (let event = 0; event < 40; event++) await send('POST actors/Counter/loud/emitLarge', '[1000000]')
    await new Promise((resolve) => socket.resume().on('close', resolve))
    expect(socket.bytesRead).toBeLessThan(30_000_000)
  })
})

test('on shutdown, calls in flight are answered, new ones get 503, and streams end', async () => {
  const [latch, stream] = [await startLatch(), await listenTo('talker')]
  const held = send('POST services/Tools/waitFor', JSON.stringify([latch.url]))
  await until(() => latch.held.length === 1, 'the call to start')
  const stopped = cluster.stop()
  await until(() => stream.isClosed, 'the stream to close')
  expect((await send('GET /healthz')).status).toBe(503)
  expect(await send('POST actors/Counter/a/get')).toMatchObject({ status: 503, headers: { 'retry-after': '1' } })
  latch.release()
  expect((await held).body).toBe('released')
  expect(await stopped).toBe(0)
})
