// The lists of procedures and routes come from the code, so a new one fails here until its scope is written down.
import { once } from 'node:events'
import { readFileSync, rmSync, statSync } from 'node:fs'
import { type IncomingMessage, request } from 'node:http'
import { join } from 'node:path'
import { io } from 'socket.io-client'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { appRouter } from '../../packages/control/src/api/router.js'
import { ROUTES } from '../../packages/control/src/http/routes.js'
import { TestCluster, until } from '../process/harness.js'
import { filesWith, startDesk } from './desk.js'

const CALLERS = ['none', 'unknown', 'revoked', 'call:other', 'call:desk', 'read', 'admin'] as const
const READERS = ['read', 'admin']
const PROCEDURES = Object.entries(appRouter._def.procedures).map(([name, { _def }]: any) => [name, _def.type])
const MUTATIONS = PROCEDURES.filter(([, type]) => type === 'mutation').map(([name]) => name)
/** Any other query is for readers, and any other mutation for admins. */
const EXCEPTIONS = {
  whoami: ['call:other', 'call:desk', ...READERS],
  tokens: ['admin'],
  createSignInLink: READERS,
  callMethod: ['call:desk', 'admin'],
}

let cluster: TestCluster
const tokens = {}
beforeAll(async () => {
  cluster = await startDesk()
  for (const caller of CALLERS.slice(2)) {
    tokens[caller] = await cluster.mutate('createToken', { scope: caller === 'revoked' ? 'admin' : caller })
  }
  await cluster.mutate('revokeToken', { id: tokens.revoked.id })
  tokens.unknown = { token: 'rst_unknown' }
})
afterAll(() => cluster?.dispose())

async function statusOf(method: string, path: string, caller: string, extra = {}, body?: unknown): Promise<number> {
  const headers = { 'content-type': 'application/json', ...extra }
  if (tokens[caller]) headers.authorization = `Bearer ${tokens[caller].token}`
  const outgoing = request(cluster.url + path, { method, headers }).end(body && JSON.stringify(body))
  const [response] = (await once(outgoing, 'response')) as [IncomingMessage]
  await once(response.resume(), 'end')
  return response.statusCode
}

/** `send` gives a status. A caller that is let in may still be told that its input is wrong. */
async function expectOnly(allowed: string[], send: (caller: string, headers?: object) => Promise<number>) {
  for (const caller of CALLERS) {
    const status = await send(caller)
    const expected = allowed.includes(caller) ? 'let in' : ['none', 'unknown', 'revoked'].includes(caller) ? 401 : 403
    expect([caller, [200, 204, 400, 404].includes(status) ? 'let in' : status]).toEqual([caller, expected])
  }
  expect(await send('admin', { host: 'elsewhere.example' })).toBe(403)
  expect(await send('admin', { origin: 'https://elsewhere.example' })).toBe(403)
}

test.each(PROCEDURES)('the procedure %s checks token, scope, host and origin', async (name, type) => {
  // Every input is strict, so this one is refused after the checks, and changes nothing.
  const input = name === 'callMethod' ? { app: 'desk', target: 'Lobby', method: 'greeting' } : { unknownField: true }
  await expectOnly(EXCEPTIONS[name] ?? (type === 'query' ? READERS : ['admin']), (caller, headers) =>
    type === 'query'
      ? statusOf('GET', `/api/trpc/${name}`, caller, headers)
      : statusOf('POST', `/api/trpc/${name}`, caller, headers, input),
  )
})

test('every attempt at a mutation is in the audit log, with who made it', async () => {
  const actionsOf = async (caller: string, outcomes: string[]): Promise<string[]> => {
    const { items } = await cluster.query('audit', { tokenId: tokens[caller].id, limit: 1_000 })
    return items.filter(({ outcome }) => outcomes.includes(outcome)).map(({ action }) => action)
  }
  expect(new Set(await actionsOf('admin', ['ok', 'failed']))).toEqual(new Set(MUTATIONS))
  expect(new Set(await actionsOf('call:other', ['denied']))).toEqual(new Set(MUTATIONS))
})

test('a batch gives each procedure its own check', async () => {
  const response = await fetch(`${cluster.url}/api/trpc/status,tokens?batch=1&input={}`, {
    headers: { authorization: `Bearer ${tokens.read.token}` },
  })
  expect(await response.json()).toMatchObject([{ result: {} }, { error: { data: { httpStatus: 403 } } }])
})

describe('the other routes', () => {
  const OPEN = ['GET /healthz', 'HEAD /healthz', 'GET /api/sign-in', 'POST /api/sign-in']
  const GUARDED = {
    'POST /api/sign-out': READERS,
    'GET /metrics': READERS,
    'GET /api/export': READERS,
    'GET /api/backup': ['admin'],
    'POST /api/backup': ['admin'],
  }

  test('are all listed here', () => {
    expect(Object.keys(ROUTES).sort()).toEqual([...OPEN, ...Object.keys(GUARDED)].sort())
  })

  test.each(Object.entries(GUARDED))('%s checks token, scope, host and origin', async (route, allowed) => {
    const [method, path] = route.split(' ')
    await expectOnly(allowed, (caller, headers) => statusOf(method, path, caller, headers))
  })

  test('signing in takes a token that may read, and a link works once', async () => {
    await expectOnly(READERS, (caller, headers) =>
      statusOf('POST', '/api/sign-in', 'none', headers, { token: tokens[caller]?.token ?? 'none' }),
    )
    const visit = () => fetch(cluster.signInUrl, { redirect: 'manual' })
    expect((await visit()).headers.getSetCookie()).toHaveLength(1)
    expect((await visit()).headers.getSetCookie()).toHaveLength(0)
  })

  test('a page leads to the sign-in, and /healthz needs nothing', async () => {
    expect(await statusOf('GET', '/nodes', 'none')).toBe(303)
    expect(await statusOf('GET', '/nodes', 'call:desk')).toBe(403)
    for (const method of ['GET', 'HEAD']) expect(await statusOf(method, '/healthz', 'none')).toBe(200)
  })
})

describe('the socket', () => {
  function open(token: string | undefined, extraHeaders = {}) {
    const socket = io(cluster.url, { transports: ['websocket'], auth: { token }, extraHeaders, reconnection: false })
    onTestFinished(() => void socket.close())
    const status = new Promise<number>((resolve) => {
      socket.on('connect', () => resolve(200))
      socket.on('connect_error', ({ message }) => resolve(message === 'unauthorized' ? 401 : 403))
    })
    return { socket, status }
  }

  test('checks token, scope, host and origin', () =>
    expectOnly(READERS, (caller, headers) => open(tokens[caller]?.token, headers).status))

  test('closes when its token is revoked, and so does a sign-in made with that token', async () => {
    const { id, token } = await cluster.mutate('createToken', { scope: 'read' })
    const signIn = await fetch(`${cluster.url}/api/sign-in`, { method: 'POST', body: JSON.stringify({ token }) })
    const cookie = signIn.headers.getSetCookie()[0].split(';')[0]
    const [byToken, byCookie, bystander] = [open(token), open(undefined, { cookie }), open(tokens.read.token)]
    expect(await Promise.all([byToken.status, byCookie.status, bystander.status])).toEqual([200, 200, 200])

    await cluster.mutate('revokeToken', { id })
    await until(() => byToken.socket.disconnected && byCookie.socket.disconnected, 'both sockets to close')
    expect(await statusOf('GET', '/api/trpc/status', 'none', { cookie })).toBe(401)
    expect(bystander.socket.connected).toBe(true)
  })
})

test('a new admin token ends the old one, and its sign-ins', async () => {
  const other = await TestCluster.start({ env: { RIPSTOP_TOKEN: undefined } })
  onTestFinished(() => other.dispose())
  const file = join(other.data, 'admin-token')
  const signIn = await fetch(other.signInUrl, { redirect: 'manual' })
  const cookie = signIn.headers.getSetCookie()[0].split(';')[0]
  const bearer = () => ({ authorization: `Bearer ${readFileSync(file, 'utf8').trim()}` })
  const statuses = (...all: object[]) =>
    Promise.all(all.map(async (headers: any) => (await fetch(`${other.url}/metrics`, { headers })).status))
  const old = bearer()
  expect([statSync(file).mode & 0o777, statSync(other.data).mode & 0o777]).toEqual([0o600, 0o700])
  expect(await statuses(old, { cookie })).toEqual([200, 200])

  rmSync(file)
  await other.restart()
  expect(await statuses(old, { cookie }, bearer())).toEqual([401, 401, 200])
})

test('tokens are nowhere on disk, and they and their revocation outlive kill -9', async () => {
  await cluster.kill()
  for (const caller of CALLERS.slice(2)) expect(filesWith(cluster.data, tokens[caller].token)).toEqual([])
  expect(filesWith(cluster.data, cluster.token)).toEqual([])
  await cluster.restart()
  expect(await statusOf('GET', '/api/trpc/status', 'read')).toBe(200)
  expect(await statusOf('GET', '/api/trpc/status', 'revoked')).toBe(401)
})
