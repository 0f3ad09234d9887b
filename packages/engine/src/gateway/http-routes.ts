import type { IncomingMessage, ServerResponse } from 'node:http'
import { encodeError, RipstopError, wireError, type Key } from '@ripstop/core'
import type { GatewayContext } from './context.js'
import { serveEvents } from './event-stream.js'
import { refuseUnread, serveCall } from './http-call.js'
import {
  checkParameters,
  actorIdOf,
  parseAddress,
  parseIdempotencyKey,
  parsePage,
  parseTraceparent,
  type Address,
} from './parsing.js'
import { sendError, sendJson } from './replies.js'

interface Route {
  verbs: string[]
  parameters: string[]
  /** `parts` is `apps`, the app, `actors` or `services`, the target, and what follows it. */
  serve(
    context: GatewayContext,
    request: IncomingMessage,
    response: ServerResponse,
    address: Address,
  ): Promise<void> | void
}

const ACTOR_CALL: Route = {
  verbs: ['POST'],
  parameters: ['idKind'],
  serve: (context, request, response, { parts, query }) =>
    call(context, request, response, parts, 'actor', actorIdOf(parts[4]!, query)),
}

const SERVICE_CALL: Route = {
  verbs: ['POST'],
  parameters: ['key'],
  serve: (context, request, response, { parts, query }) =>
    call(context, request, response, parts, 'service', query?.get('key') ?? undefined),
}

const ACTOR: Route = {
  verbs: ['GET', 'DELETE'],
  parameters: ['idKind'],
  async serve(context, request, response, { parts, query }) {
    const [app, type, id] = [parts[1]!, parts[3]!, actorIdOf(parts[4]!, query)]
    if (request.method === 'GET') return serveEvents(context, request, response, { app, type, id })
    return reply(context, response, () => context.front.deleteActor(app, type, id))
  },
}

const ACTOR_TYPE: Route = {
  verbs: ['GET'],
  parameters: ['cursor', 'limit', 'prefix'],
  serve: (context, _request, response, { parts, query }) =>
    reply(context, response, () => context.front.listActors(parts[1]!, parts[3]!, parsePage(query))),
}

export const ROUTES = { ACTOR_CALL, SERVICE_CALL, ACTOR, ACTOR_TYPE }

const ROUTES_HELP =
  'Call an actor with POST /apps/{app}/actors/{Type}/{id}/{method}, and a service with ' +
  'POST /apps/{app}/services/{Service}/{method}. Write a "/" inside a part as %2F'

export function serveRequest(context: GatewayContext, request: IncomingMessage, response: ServerResponse): void {
  const { access, admission } = context
  const { headers, method = '' } = request
  try {
    const address = parseAddress(request.url ?? '/')
    const { parts } = address
    if (parts.length === 1 && parts[0] === 'healthz') {
      const closed = admission.checkOpen()
      return closed ? sendError(response, closed) : sendJson(response, '{"status":"ready"}')
    }
    const route = routeOf(parts)
    // Tokens are known only once the cluster is ready, so readiness comes first: a 401 would stop callers retrying.
    const refusal =
      access.checkSite(headers) ??
      admission.checkOpen() ??
      access.checkToken(headers, parts[1] ?? '', method === 'GET' ? 'read' : 'call')
    if (!route) {
      const missing = wireError('notFound', `There is no such route. ${ROUTES_HELP}`)
      return refuseUnread(context, request, response, refusal ?? missing)
    }
    if (refusal) return refuseUnread(context, request, response, refusal)
    if (!route.verbs.includes(method)) {
      response.setHeader('allow', route.verbs.join(', '))
      const message = `This route takes ${route.verbs.join(' or ')}, not ${method}. ${ROUTES_HELP}`
      return sendError(response, wireError('invalidArgument', message), 405)
    }
    checkParameters(address.query, route.parameters)
    route.serve(context, request, response, address)?.catch((error: unknown) => {
      if (response.headersSent) response.destroy()
      else sendError(response, encodeError(error))
    })
  } catch (error) {
    refuseUnread(context, request, response, encodeError(error))
  }
}

function routeOf(parts: string[]): Route | undefined {
  if (parts[0] !== 'apps') return undefined
  if (parts[2] === 'services') return parts.length === 5 ? SERVICE_CALL : undefined
  if (parts[2] !== 'actors') return undefined
  return parts.length === 6 ? ACTOR_CALL : parts.length === 5 ? ACTOR : parts.length === 4 ? ACTOR_TYPE : undefined
}

function call(
  context: GatewayContext,
  request: IncomingMessage,
  response: ServerResponse,
  parts: string[],
  kind: 'actor' | 'service',
  key: Key | undefined,
): void {
  const { headers } = request
  if (headers['content-encoding'] !== undefined && headers['content-encoding'] !== 'identity') {
    throw new RipstopError('invalidArgument', 'The gateway does not read compressed bodies: leave out Content-Encoding')
  }
  serveCall(context, request, response, {
    app: parts[1]!,
    kind,
    target: parts[3]!,
    key,
    method: parts[parts.length - 1]!,
    args: '',
    idempotencyKey: parseIdempotencyKey(headers['idempotency-key']),
    traceparent: parseTraceparent(headers.traceparent),
  })
}

/** Work that has no body still counts as a call in flight. */
async function reply(
  { admission }: GatewayContext,
  response: ServerResponse,
  work: () => Promise<unknown>,
): Promise<void> {
  const refusal = admission.enter(0)
  if (refusal) return sendError(response, refusal)
  try {
    sendJson(response, JSON.stringify((await work()) ?? null))
  } finally {
    admission.leave(0)
  }
}
