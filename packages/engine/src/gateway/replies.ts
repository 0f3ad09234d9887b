import { STATUS_CODES, type ServerResponse } from 'node:http'
import type { Duplex } from 'node:stream'
import type { ErrorCode, WireError } from '@ripstop/core'

const STATUS_OF = new Map<unknown, number>(
  Object.entries({
    invalidArgument: 400,
    invalidValue: 400,
    invalidOperation: 400,
    unauthorized: 401,
    forbidden: 403,
    notFound: 404,
    conflict: 409,
    idempotencyMismatch: 409,
    tooLarge: 413,
    overloaded: 429,
    notPrimary: 503,
    objectClosed: 503,
    outcomeUnknown: 504,
  } satisfies Partial<Record<ErrorCode, number>>),
)

export function sendJson(response: ServerResponse, json: string, status = 200): void {
  response.writeHead(status, ['content-type', 'application/json', 'content-length', String(Buffer.byteLength(json))])
  response.end(json)
}

export function sendError(response: ServerResponse, error: WireError, status = statusOf(error)): void {
  const { headers, body } = errorReply(error, status)
  response.writeHead(status, headers).end(body)
}

/** For a request to upgrade, which comes with a bare socket. */
export function refuseUpgrade(socket: Duplex, error: WireError): void {
  const status = statusOf(error)
  const { headers, body } = errorReply(error, status)
  const lines = Object.entries({ ...headers, connection: 'close' }).map(([name, value]) => `${name}: ${value}\r\n`)
  socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${lines.join('')}\r\n${body}`, () => socket.destroy())
}

function statusOf(error: WireError): number {
  return STATUS_OF.get(error.code) ?? (error.isTransient ? 503 : 500)
}

function errorReply(error: WireError, status: number): { headers: Record<string, string | number>; body: string } {
  const { code = status === 422 ? 'methodThrew' : 'internal', message, isTransient, retryAfterMs } = error
  const body = JSON.stringify({ error: { code, message, isTransient, retryAfterMs } })
  const headers: Record<string, string | number> = {
    'content-type': 'application/json',
    'content-length': Buffer.byteLength(body),
  }
  if (status === 401) headers['www-authenticate'] = 'Bearer'
  if (status === 429 || status === 503) headers['retry-after'] = Math.max(1, Math.ceil((retryAfterMs ?? 0) / 1000))
  return { headers, body }
}
