import type { IncomingMessage, ServerResponse } from 'node:http'
import { RipstopError } from '@ripstop/core'
import { httpStatusOf, toFailure } from '../api/failures.js'

export const TRPC_PREFIX = '/api/trpc/'
const JSON_RPC_SERVER_ERROR = -32603

export interface Exchange {
  request: IncomingMessage
  response: ServerResponse
  url: URL
}

export function sendJson(response: ServerResponse, status: number, body: unknown): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body))
}

export function redirect(response: ServerResponse, location: string): void {
  response.writeHead(303, { location, 'cache-control': 'no-store' }).end()
}

export function startDownload(response: ServerResponse, contentType: string, fileName: string): void {
  response.writeHead(200, {
    'content-type': contentType,
    'content-disposition': `attachment; filename="${fileName.replaceAll(/[^\w.-]+/g, '-').slice(-200)}"`,
  })
}

export function sendFailure(request: IncomingMessage, response: ServerResponse, thrown: unknown): void {
  // Cutting the connection is the only way left to say that a download is not whole.
  if (response.headersSent) return void response.destroy()
  const failure = toFailure(thrown)
  const httpStatus = httpStatusOf(failure)
  if (httpStatus === 401) response.setHeader('www-authenticate', 'Bearer')
  if (failure.isTransient) response.setHeader('retry-after', 1)
  const error = request.url?.startsWith(TRPC_PREFIX)
    ? { message: failure.message, code: JSON_RPC_SERVER_ERROR, data: { httpStatus, ripstop: failure } }
    : failure
  sendJson(response, httpStatus, { error })
  // The rest is discarded, since many clients read no reply until they have sent it all.
  request.resume()
}

/** The body as it arrives. Fails as soon as it is known to pass `maxBytes`, and leaves the connection fit to say so. */
export async function* bodyOf(request: IncomingMessage, maxBytes: number, limit: string): AsyncGenerator<Buffer> {
  const tooLarge = (): Error => new RipstopError('tooLarge', `The request is too large for ${limit}`)
  if (Number(request.headers['content-length']) > maxBytes) throw tooLarge()
  let bytes = 0
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    bytes += chunk.length
    if (bytes > maxBytes) throw tooLarge()
    yield chunk
  }
}
