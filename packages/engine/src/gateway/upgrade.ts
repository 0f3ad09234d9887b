import type { IncomingMessage, Server } from 'node:http'
import type { Socket } from 'node:net'
import { CLIENT_PROTOCOL, encodeError, MAX_REQUEST_BYTES_HEADER, RipstopError, SESSION_HEADER } from '@ripstop/core'
import { WebSocketServer } from 'ws'
import { ClientConnection, type ClientIdentity } from './client-connection.js'
import type { GatewayContext } from './context.js'
import { parseAddress } from './parsing.js'
import { refuseUpgrade } from './replies.js'

/** Finds a client whose machine vanished. */
const KEEP_ALIVE_MS = 30_000
const BATCH_ALLOWANCE_BYTES = 2 ** 20

/** Accepts the connections of typed clients. */
export class Upgrades {
  private readonly sockets: WebSocketServer

  constructor(private readonly context: GatewayContext) {
    const { maxRequestBytes } = context.front.settings
    // Arguments travel as a JSON string, whose escapes may double their size.
    this.sockets = new WebSocketServer({ noServer: true, maxPayload: 2 * maxRequestBytes + BATCH_ALLOWANCE_BYTES })
    this.sockets.on('headers', (headers) => headers.push(`${MAX_REQUEST_BYTES_HEADER}: ${maxRequestBytes}`))
  }

  serve(server: Server, request: IncomingMessage, socket: Socket, head: Buffer): void {
    if (request.headers.upgrade?.toLowerCase() !== 'websocket') return serveAsPlainHttp(server, request, socket, head)
    socket.on('error', () => socket.destroy())
    try {
      const client = this.identify(request)
      socket.setKeepAlive(true, KEEP_ALIVE_MS)
      this.sockets.handleUpgrade(
        request,
        socket,
        head,
        (webSocket) => new ClientConnection(this.context, webSocket, client),
      )
    } catch (error) {
      refuseUpgrade(socket, encodeError(error))
    }
  }

  close(): void {
    for (const socket of this.sockets.clients) socket.terminate()
  }

  private identify({ url = '/', headers }: IncomingMessage): ClientIdentity {
    const { access, admission } = this.context
    const [root, app = '', ...rest] = parseAddress(url).parts
    const refusal = access.checkSite(headers) ?? admission.checkOpen() ?? access.checkToken(headers, app, 'call')
    if (refusal) throw refusal
    if (root !== 'apps' || rest.join('/') !== 'connect') {
      throw new RipstopError('notFound', 'The only WebSocket route is /apps/{app}/connect')
    }
    if (headers['sec-websocket-protocol'] !== CLIENT_PROTOCOL) {
      throw new RipstopError(
        'invalidArgument',
        `This gateway speaks ${CLIENT_PROTOCOL}: use the client of the same release`,
      )
    }
    const session = String(headers[SESSION_HEADER] ?? '')
    if (!/^[a-z\d]{16,40}$/i.test(session)) {
      throw new RipstopError('invalidArgument', `The header ${SESSION_HEADER} must be 16 to 40 letters and digits`)
    }
    return { app, session, headers }
  }
}

/**
 * Some HTTP clients, Java's among them, offer an upgrade to HTTP/2 with ordinary requests, and Node hands those over as
 * bare sockets too. To decline, the request goes back to the server without the offer.
 */
function serveAsPlainHttp(server: Server, request: IncomingMessage, socket: Socket, head: Buffer): void {
  const { method, url, httpVersion, rawHeaders } = request
  let text = `${method} ${url} HTTP/${httpVersion}\r\n`
  for (let at = 0; at < rawHeaders.length; at += 2) {
    if (rawHeaders[at]!.toLowerCase() !== 'upgrade') text += `${rawHeaders[at]}: ${rawHeaders[at + 1]}\r\n`
  }
  socket.unshift(Buffer.concat([Buffer.from(`${text}\r\n`, 'latin1'), head]))
  server.emit('connection', socket)
}
