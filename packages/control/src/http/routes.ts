import { text } from 'node:stream/consumers'
import { pipeline } from 'node:stream/promises'
import { hasCode, RipstopError } from '@ripstop/core'
import type { TokenScope } from '@ripstop/core'
import { z } from 'zod'
import type { Access, Identity } from '../access/access.js'
import { requireScope } from '../access/scopes.js'
import type { Services } from '../api/context.js'
import { toFailure } from '../api/failures.js'
import { exportSelection, name } from '../api/inputs.js'
import { packFiles } from '../backup/archive.js'
import { backupFiles } from '../backup/take.js'
import type { Uploads } from '../backup/uploads.js'
import { within } from '../deadline.js'
import type { Prometheus } from '../exporters/prometheus.js'
import { bodyOf, redirect, sendJson, startDownload } from './exchange.js'
import type { Exchange } from './exchange.js'

const HEALTH_PATIENCE_MS = 2_000
const MAX_SIGN_IN_BYTES = 4_096
const EXPORT_PAGE_ENTRIES = 500

export interface RouteServices extends Services {
  access: Access
  uploads: Uploads
  prometheus: Prometheus
  /** Closes the sockets whose token or sign-in is no longer good. */
  recheckSockets(): Promise<void>
}

export type Route =
  | { scope: 'none'; isLink?: boolean; handle(exchange: Exchange, services: RouteServices): Promise<void> }
  | {
      scope: TokenScope
      /** Its name in the audit log. */
      action?: string
      /** What it gives back is for the audit log. */
      handle(exchange: Exchange, services: RouteServices, identity: Identity): Promise<unknown>
    }

/** Every route but tRPC's and the dashboard's pages, by method and path. */
export const ROUTES: Record<string, Route> = {
  'GET /healthz': { scope: 'none', handle: health },
  'HEAD /healthz': { scope: 'none', handle: health },
  'GET /api/sign-in': { scope: 'none', isLink: true, handle: signInByLink },
  'POST /api/sign-in': { scope: 'none', handle: signInByToken },
  'POST /api/sign-out': { scope: 'read', action: 'signOut', handle: signOut },
  'GET /metrics': { scope: 'read', handle: metrics },
  'GET /api/export': { scope: 'read', handle: exportCollection },
  'GET /api/backup': { scope: 'admin', action: 'backup', handle: downloadBackup },
  'POST /api/backup': { scope: 'admin', action: 'uploadBackup', handle: uploadBackup },
}

export async function runRoute(route: Route, exchange: Exchange, services: RouteServices): Promise<void> {
  if (route.scope === 'none') return route.handle(exchange, services)
  const identity = await services.access.identify(exchange.request)
  const finish = route.action ? await services.audit.begin(identity, route.action, queryOf(exchange)) : undefined
  try {
    requireScope(identity.token, route.scope)
    const result = await route.handle(exchange, services, identity)
    await finish?.({ result })
  } catch (error) {
    await finish?.({ failure: toFailure(error) })
    throw error
  }
}

function queryOf({ url }: Exchange): Record<string, string> {
  return Object.fromEntries(url.searchParams)
}

async function health({ response }: Exchange, { api }: RouteServices): Promise<void> {
  const answer = api.authenticate({ token: '' }).then(
    () => true,
    () => false,
  )
  const isReady = await within(HEALTH_PATIENCE_MS, answer, false)
  sendJson(response, isReady ? 200 : 503, { status: isReady ? 'ok' : 'unavailable' })
}

async function signIn({ request, response }: Exchange, { access, audit }: RouteServices, token: string): Promise<void> {
  const identity = await access.identify(request, token)
  requireScope(identity.token, 'read')
  const finish = await audit.begin(identity, 'signIn', {})
  const cookie = await access.signIns.start(identity.secret, identity.token.id)
  await finish({})
  response.setHeader('set-cookie', access.cookieHeader(request, cookie))
}

async function signInByLink(exchange: Exchange, services: RouteServices): Promise<void> {
  const { access } = services
  const token = access.signIns.redeemLink(queryOf(exchange).code?.trim() ?? '')
  try {
    // A spent link still leads in a browser that is signed in.
    await (token === undefined ? access.identify(exchange.request) : signIn(exchange, services, token))
    redirect(exchange.response, '/')
  } catch (error) {
    if (!hasCode(error, 'unauthorized')) throw error
    redirect(exchange.response, '/sign-in?reason=link')
  }
}

async function signInByToken(exchange: Exchange, services: RouteServices): Promise<void> {
  const body = await text(bodyOf(exchange.request, MAX_SIGN_IN_BYTES, `a sign-in (${MAX_SIGN_IN_BYTES} bytes)`))
  let token: string
  try {
    token = z.strictObject({ token: z.string().trim().min(1) }).parse(JSON.parse(body)).token
  } catch {
    throw new RipstopError('invalidArgument', 'Send the token as JSON: {"token":"…"}')
  }
  await signIn(exchange, services, token)
  exchange.response.writeHead(204).end()
}

async function signOut({ request, response }: Exchange, services: RouteServices): Promise<void> {
  const { access } = services
  await access.signIns.end(access.cookieOf(request) ?? '')
  await services.recheckSockets()
  response.writeHead(204, { 'set-cookie': access.cookieHeader(request) }).end()
}

async function metrics({ response }: Exchange, { prometheus }: RouteServices): Promise<void> {
  const { contentType, body } = await prometheus.scrape()
  response.writeHead(200, { 'content-type': contentType }).end(body)
}

async function exportCollection(exchange: Exchange, { api }: RouteServices): Promise<void> {
  const selection = { ...exportSelection.parse(queryOf(exchange)), limit: EXPORT_PAGE_ENTRIES }
  let page = await api.exportEntries(selection)
  startDownload(exchange.response, 'application/x-ndjson', `${selection.partition}-${selection.collection}.jsonl`)
  await pipeline(async function* () {
    for (; ; page = await api.exportEntries({ ...selection, cursor: page.nextCursor })) {
      yield page.items.map((line) => `${line}\n`).join('')
      if (page.nextCursor === undefined) return
    }
  }, exchange.response)
}

async function downloadBackup(exchange: Exchange, { api }: RouteServices): Promise<void> {
  const { id, manifest } = await api.beginBackup(z.strictObject({ app: name }).parse(queryOf(exchange)))
  try {
    const time = new Date(manifest.takenAt).toISOString().slice(0, 19)
    startDownload(exchange.response, 'application/x-tar', `${manifest.app}-${time}.tar`)
    await pipeline(packFiles(backupFiles(api, id, manifest)), exchange.response)
  } finally {
    // If this fails, the cut ends itself once it is idle.
    await api.endBackup({ id }).catch(() => undefined)
  }
}

async function uploadBackup({ request, response }: Exchange, { uploads }: RouteServices): Promise<unknown> {
  const room = await uploads.room()
  const uploaded = await uploads.receive(bodyOf(request, room, `half of the server's free disk (${room} bytes)`))
  sendJson(response, 200, uploaded)
  return uploaded
}
