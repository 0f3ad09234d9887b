import type { Server } from 'node:http'
import type { Socket } from 'node:net'
import type { Clock } from '@ripstop/core'
import type { Front } from '../routing/front.js'
import { Access } from './access.js'
import { Admission } from './admission.js'
import type { GatewayContext } from './context.js'
import { serveRequest } from './http-routes.js'
import { Pacer } from './pacer.js'
import { OpenStreams } from './streams.js'
import { Upgrades } from './upgrade.js'

export interface GatewayOptions {
  clock: Clock
  /** Host names to answer to, besides `localhost` and IP addresses. */
  allowedHosts?: readonly string[]
}

export interface Gateway {
  /** Handles the requests and upgrades of a server that has no other listener for them. */
  attach(server: Server): void
  /** Refuses new work and ends streams. Resolves when calls in flight are answered, or after `drainTimeoutMs`. */
  drain(): Promise<void>
  /** Ends every connection that is left. */
  close(): void
}

/** Puts a cluster on HTTP: plain calls, server-sent events, and the typed client's connection. */
export function createGateway(front: Front, { clock, allowedHosts = [] }: GatewayOptions): Gateway {
  const context: GatewayContext = {
    front,
    clock,
    access: new Access(front, allowedHosts),
    admission: new Admission(front),
    pacers: { http: new Pacer(front, clock), client: new Pacer(front, clock) },
    streams: new OpenStreams(clock),
  }
  const upgrades = new Upgrades(context)
  const servers: Server[] = []
  return {
    attach(server) {
      servers.push(server)
      server.on('connection', () => Object.values(context.pacers).forEach((pacer) => pacer.noteConnection()))
      server.on('request', (request, response) => serveRequest(context, request, response))
      server.on('upgrade', (request, socket: Socket, head) => upgrades.serve(server, request, socket, head))
    },
    drain() {
      const idle = context.admission.drain()
      context.streams.drain()
      return new Promise((resolve) => {
        const timer = clock.setTimer(front.settings.drainTimeoutMs, resolve)
        void idle.then(() => {
          timer.cancel()
          // The last replies are written before a caller of `close` can cut them off.
          clock.defer(resolve)
        })
      })
    },
    close() {
      upgrades.close()
      for (const server of servers) server.closeAllConnections()
    },
  }
}
