import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import type { Listener } from './definitions.js'

export interface HttpListenerOptions {
  /** A free one by default, since several replicas may share a machine. */
  port?: number
  /** 127.0.0.1 by default. The listener checks no token. */
  host?: string
}

const CLOSE_GRACE_MS = 5_000

/** For `create` in a service's `listeners`. Its address is `http://host:port`. */
export function httpListener(
  handler: (request: IncomingMessage, response: ServerResponse) => unknown,
  { port = 0, host = '127.0.0.1' }: HttpListenerOptions = {},
): Listener {
  const serve = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    // A kept-alive connection would otherwise hold up a close that began during this request.
    response.once('close', () => server.listening || server.closeIdleConnections())
    try {
      await handler(request, response)
    } catch (error) {
      console.error(error)
      if (response.headersSent) response.destroy()
      else response.writeHead(500).end()
    }
  }
  const server = createServer((request, response) => void serve(request, response))
  return {
    async open() {
      await once(server.listen(port, host), 'listening')
      return `http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`
    },
    async close() {
      const deadline = setTimeout(() => server.closeAllConnections(), CLOSE_GRACE_MS)
      await new Promise((resolve) => server.close(resolve))
      clearTimeout(deadline)
    },
    abort() {
      server.close()
      server.closeAllConnections()
    },
  }
}
