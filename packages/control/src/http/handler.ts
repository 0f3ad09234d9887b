import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http'
import { text } from 'node:stream/consumers'
import { hasCode, RipstopError } from '@ripstop/core'
import type { Settings } from '@ripstop/core'
import { nodeHTTPRequestHandler } from '@trpc/server/adapters/node-http'
import type { OriginGuard } from '../access/origin.js'
import { requireScope } from '../access/scopes.js'
import { appRouter } from '../api/router.js'
import { bodyOf, redirect, sendFailure, TRPC_PREFIX } from './exchange.js'
import type { Exchange } from './exchange.js'
import { ROUTES, runRoute } from './routes.js'
import type { RouteServices } from './routes.js'

export type PageHandler = (request: IncomingMessage, response: ServerResponse) => void | Promise<void>

export interface HandlerOptions {
  services: RouteServices
  guard: OriginGuard
  settings: Settings
  handlePage: PageHandler
  signInLink(token: string): string
}

const MAX_BATCH_SIZE = 100
const PUBLIC_PAGES = /^\/(sign-in|favicon\.ico|icon\.svg|_next\/static\/.+)$/
const CARRIES_BUNDLE = /(^|,)(deploy|planDeploy)(,|$)/

// Next's pages carry inline scripts and styles. All else must come from this server.
const SECURITY_HEADERS = new Map([
  [
    'content-security-policy',
    "default-src 'self'; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; " +
      "img-src 'self' data: blob:; worker-src 'self' blob:; object-src 'none'; base-uri 'none'; " +
      "form-action 'self'; frame-ancestors 'none'",
  ],
  ['x-content-type-options', 'nosniff'],
  ['x-frame-options', 'DENY'],
  ['referrer-policy', 'same-origin'],
  ['cross-origin-resource-policy', 'same-origin'],
])

export function createHandler(options: HandlerOptions): RequestListener {
  return (request, response) => {
    dispatch(request, response, options).catch((error: unknown) => sendFailure(request, response, error))
  }
}

async function dispatch(request: IncomingMessage, response: ServerResponse, options: HandlerOptions): Promise<void> {
  for (const [header, value] of SECURITY_HEADERS) response.setHeader(header, value)
  const url = request.url?.startsWith('/') ? URL.parse(`http://host${request.url}`) : null
  if (!url) throw new RipstopError('invalidArgument', 'The request has no valid path')
  const { pathname } = url
  const exchange = { request, response, url }
  // Load balancers probe under names of their own, and learn nothing by it.
  if (pathname !== '/healthz') options.guard.checkHost(request)

  const route = ROUTES[`${request.method} ${pathname}`]
  if (!route && !pathname.startsWith('/api/')) return servePage(exchange, options)
  response.setHeader('cache-control', 'no-store')
  if (!(route?.scope === 'none' && route.isLink)) options.guard.checkOrigin(request)
  if (route) return runRoute(route, exchange, options.services)
  if (pathname.startsWith(TRPC_PREFIX)) return serveProcedure(exchange, options)
  throw new RipstopError('notFound', `There is no route ${request.method} ${pathname}`)
}

async function serveProcedure({ request, response, url }: Exchange, options: HandlerOptions): Promise<void> {
  const { services, settings } = options
  const { secret, ...caller } = await services.access.identify(request)
  const path = url.pathname.slice(TRPC_PREFIX.length)
  // JSON's escapes make a bundle longer on the way. The engine enforces the exact limit.
  const [maxBytes, limit] =
    CARRIES_BUNDLE.test(path) && caller.token.scope === 'admin'
      ? [settings.maxBundleBytes * 2, `maxBundleBytes (${settings.maxBundleBytes})`]
      : [settings.maxRequestBytes, `maxRequestBytes (${settings.maxRequestBytes})`]
  const body = await text(bodyOf(request, maxBytes, limit))
  await nodeHTTPRequestHandler({
    router: appRouter,
    req: Object.assign(request, { body: body || undefined }),
    res: response,
    path,
    maxBatchSize: MAX_BATCH_SIZE,
    createContext: () => ({ ...services, caller, signInLink: () => options.signInLink(secret) }),
  })
}

async function servePage({ request, response, url }: Exchange, options: HandlerOptions): Promise<void> {
  if (request.method !== 'GET' && request.method !== 'HEAD') {
    const hint = `Calls to apps go to the gateway, at ${options.services.gatewayUrl}`
    throw new RipstopError('notFound', `There is no route ${request.method} ${url.pathname}. ${hint}`)
  }
  // The page server must see the very path that was checked.
  request.url = url.pathname + url.search
  if (!PUBLIC_PAGES.test(url.pathname)) {
    try {
      requireScope((await options.services.access.identify(request)).token, 'read')
    } catch (error) {
      if (!hasCode(error, 'unauthorized')) throw error
      return redirect(response, request.url === '/' ? '/sign-in' : `/sign-in?next=${encodeURIComponent(request.url)}`)
    }
  }
  await options.handlePage(request, response)
}
