import { once } from 'node:events'
import type { AddressInfo, Server, Socket } from 'node:net'
import type { Endpoint, Message, Network } from '@ripstop/engine'
import type { NodeAddress } from '../cluster/directory.js'
import { Channel } from './channel.js'
import { connectSecurely, createSecureServer } from './tls.js'

/** Processes with different versions do not talk. */
const PROTOCOL_VERSION = 1
const TICK_MS = 500
/** TCP would take minutes to give up on a peer, and ever longer to notice that it is back. */
const MAX_SILENT_TICKS = 6
const REDIAL_MS = 100
const MANAGER = 'manager'
/** These carry secrets, parameters and operators' input as they were typed. Calls carry only encoded values. */
const CARRIES_RAW_TEXT = new Set(['plan', 'request', 'response'])

/** The first value that each end sends. */
interface Hello {
  version: number
  name: string
}

type Envelope = [from: string, to: string, message: Message]

export interface Whereabouts {
  /** Of a node. Other processes do not listen, and are answered over the connections that they opened. */
  addressOf(process: string): NodeAddress | undefined
  manager(): string | undefined
}

/**
 * Joins this process to the others, with one encrypted connection to each. An address is a node's name, `manager`, or
 * `part@process`, where `manager` may stand for the process too.
 */
export class PeerNetwork implements Network {
  private readonly channels = new Set<Channel>()
  /** The channel to send on, by process. */
  private readonly routes = new Map<string, Channel>()
  private readonly dialledAt = new Map<string, number>()
  private readonly endpoints = new Map<string, Endpoint>()
  private readonly receivers = new Map<string, (from: string, message: Message) => void>()
  private readonly ticker = setInterval(() => this.tick(), TICK_MS)
  private server?: Server
  private key?: Buffer

  constructor(
    private readonly name: string,
    /** Carries what stays in this process. */
    private readonly local: Network,
    private readonly whereabouts: Whereabouts,
  ) {}

  /** Gives the port. */
  async listen(host: string, port: number): Promise<number> {
    this.server = createSecureServer(
      () => this.key,
      (socket) => this.open(socket),
    )
    await once(this.server.listen(port, host), 'listening')
    return (this.server.address() as AddressInfo).port
  }

  /** Until this is called, no connection is made or accepted. */
  useKey(key: Buffer): void {
    this.key = key
  }

  attach(address: string, receive: (from: string, message: Message) => void): Endpoint {
    const inProcess = this.local.attach(address, receive)
    const endpoint: Endpoint = {
      send: (to, message) => {
        if (this.endpoints.get(address) !== endpoint) return
        const process = this.processOf(to)
        if (process === this.name) inProcess.send(to, message)
        else if (process !== undefined)
          this.routeTo(process)?.send(
            [address, to, message] satisfies Envelope,
            identityOf(message),
            CARRIES_RAW_TEXT.has(message.type),
          )
      },
      detach: () => {
        inProcess.detach()
        if (this.endpoints.get(address) !== endpoint) return
        this.endpoints.delete(address)
        this.receivers.delete(address)
      },
    }
    this.endpoints.set(address, endpoint)
    this.receivers.set(address, receive)
    return endpoint
  }

  close(): void {
    clearInterval(this.ticker)
    this.key = undefined
    this.server?.close()
    for (const { socket } of this.channels) socket.destroy()
  }

  private processOf(address: string): string | undefined {
    const process = address.slice(address.indexOf('@') + 1)
    return process === MANAGER ? this.whereabouts.manager() : process
  }

  private routeTo(process: string): Channel | undefined {
    const route = this.routes.get(process)
    if (route) return route
    const address = this.whereabouts.addressOf(process)
    const now = performance.now()
    if (!address || !this.key || now - (this.dialledAt.get(process) ?? -Infinity) < REDIAL_MS) return undefined
    this.dialledAt.set(process, now)
    const channel = this.open(connectSecurely(address.host, address.port, this.key), process)
    this.routes.set(process, channel)
    return channel
  }

  private open(socket: Socket, dialled?: string): Channel {
    let peer = dialled
    let isGreeted = false
    const channel: Channel = new Channel(socket, (value) => {
      if (isGreeted) return this.deliver(value as Envelope)
      const { version, name } = value as Hello
      if (version !== PROTOCOL_VERSION || name !== (dialled ?? name)) return void socket.destroy()
      isGreeted = true
      peer = name
      // The peer has given up any earlier connection.
      if (dialled === undefined) this.routes.set(name, channel)
    })
    const hello: Hello = { version: PROTOCOL_VERSION, name: this.name }
    channel.send(hello)
    this.channels.add(channel)
    socket.on('close', () => {
      this.channels.delete(channel)
      if (peer !== undefined && this.routes.get(peer) === channel) this.routes.delete(peer)
    })
    return channel
  }

  private deliver([from, to, message]: Envelope): void {
    try {
      this.receivers.get(to)?.(from, message)
    } catch (error) {
      // It surfaces as any uncaught error does, without costing the others their messages.
      queueMicrotask(() => {
        throw error
      })
    }
  }

  private tick(): void {
    for (const channel of this.channels) {
      if (++channel.silentTicks > MAX_SILENT_TICKS) channel.socket.destroy()
      else channel.ping()
    }
  }
}

/** A request that is resent is answered with a new message each time, under the same id. */
function identityOf(message: Message & { id?: unknown }): unknown {
  return message.type === 'response' ? message.id : message
}

/** Whether the process that joined at this address still answers there. */
export function isAnswering({ name, host, port }: NodeAddress, key: Buffer): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connectSecurely(host, port, key)
    const timer = setTimeout(() => socket.destroy(), 2 * TICK_MS)
    new Channel(socket, (hello) => {
      resolve((hello as Hello).name === name)
      socket.destroy()
    })
    socket.on('close', () => {
      clearTimeout(timer)
      resolve(false)
    })
  })
}
