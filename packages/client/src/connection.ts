import type { IncomingMessage } from 'node:http'
import type { Socket } from 'node:net'
import { text } from 'node:stream/consumers'
import {
  CLIENT_PROTOCOL,
  FrameBatcher,
  MAX_REQUEST_BYTES_HEADER,
  messageOf,
  SESSION_HEADER,
  systemClock,
  wireError,
  type ClientFrame,
  type GatewayFrame,
  type WireError,
} from '@ripstop/core'
import { classifyError } from '@ripstop/resilience'
import { WebSocket } from 'ws'

export const TICK_MS = 50
// Counted in ticks rather than by the clock, so that a stall of this process is not blamed on the gateway.
const PING_AFTER_TICKS = 1_000 / TICK_MS
const DEAD_AFTER_TICKS = 5_000 / TICK_MS
/** A ping waits behind what is still being sent. */
const DEAD_AFTER_TICKS_WHILE_UPLOADING = 20_000 / TICK_MS

export interface ConnectionListener {
  onOpen(connection: Connection): void
  onFrames(connection: Connection, frames: GatewayFrame[]): void
  /** Called once, whether or not it ever opened. */
  onEnd(connection: Connection, reason: WireError): void
}

/** One WebSocket to one gateway. It never keeps the process alive by itself. */
export class Connection {
  hasOpened = false
  maxRequestBytes = Infinity
  /** Calls sent here and not yet answered. */
  callsInFlight = 0
  private readonly webSocket: WebSocket
  private readonly outgoing: FrameBatcher<ClientFrame>
  private socket: Socket | undefined
  private hasEnded = false
  private silentTicks = 0
  private lastBytesRead = 0

  constructor(
    private readonly url: URL,
    credentials: { token: string; session: string },
    private readonly listener: ConnectionListener,
  ) {
    const webSocket = (this.webSocket = new WebSocket(url, CLIENT_PROTOCOL, {
      headers: { authorization: `Bearer ${credentials.token}`, [SESSION_HEADER]: credentials.session },
      perMessageDeflate: false,
    }))
    this.outgoing = new FrameBatcher(systemClock, (message) => webSocket.send(message))
    webSocket.on('upgrade', ({ socket, headers }) => {
      this.socket = socket.unref()
      this.maxRequestBytes = Number(headers[MAX_REQUEST_BYTES_HEADER] ?? Infinity)
    })
    webSocket.on('open', () => {
      this.hasOpened = true
      listener.onOpen(this)
    })
    webSocket.on('message', (message: Buffer) => this.receive(message))
    webSocket.on('unexpected-response', (_request, response) => void this.readRefusal(response))
    webSocket.on('error', (error) => this.lose(messageOf(error) || String((error as { code?: string }).code)))
    webSocket.on('close', (code) => this.lose(`the connection closed with code ${code}`))
  }

  send(frame: ClientFrame, length?: number): void {
    this.outgoing.add(frame, length)
  }

  /** To be called every `TICK_MS` while something is awaited. A gateway that has gone silent is given up on. */
  tick(): void {
    const bytesRead = this.socket?.bytesRead ?? 0
    this.silentTicks = bytesRead === this.lastBytesRead ? this.silentTicks + 1 : 0
    this.lastBytesRead = bytesRead
    if (this.silentTicks === PING_AFTER_TICKS && this.hasOpened) this.webSocket.ping()
    const patience = this.webSocket.bufferedAmount > 0 ? DEAD_AFTER_TICKS_WHILE_UPLOADING : DEAD_AFTER_TICKS
    if (this.silentTicks >= patience) this.lose(`no answer for ${this.silentTicks * TICK_MS} ms`)
  }

  close(): void {
    this.lose('the client closed the connection')
  }

  private receive(message: Buffer): void {
    if (this.hasEnded) return
    try {
      this.listener.onFrames(this, JSON.parse(message.toString()) as GatewayFrame[])
    } catch (error) {
      this.lose(`it sent a malformed message (${messageOf(error)})`)
    }
  }

  private async readRefusal(response: IncomingMessage): Promise<void> {
    const status = response.statusCode
    let refusal: Partial<WireError> | undefined
    try {
      refusal = (JSON.parse(await text(response)) as { error?: Partial<WireError> }).error
    } catch {
      // A proxy, or a server that is no gateway, answered: the status is all there is to go by.
    }
    if (typeof refusal?.message === 'string' && typeof refusal.isTransient === 'boolean') {
      return this.end({ ...refusal, name: 'RipstopError', message: refusal.message, isTransient: refusal.isTransient })
    }
    if (classifyError({ status }).isTransient) return this.lose(`HTTP ${status}`)
    const hint = "Is that the gateway's port (19081 by default), and does any proxy on the way pass WebSockets?"
    this.end(wireError('invalidArgument', `${this.url.origin} answered HTTP ${status}, not as a gateway does. ${hint}`))
  }

  private lose(cause: string): void {
    this.end(wireError('unavailable', `Cannot reach the gateway at ${this.url.origin}: ${cause}`))
  }

  private end(reason: WireError): void {
    if (this.hasEnded) return
    this.hasEnded = true
    this.webSocket.terminate()
    this.listener.onEnd(this, reason)
  }
}
