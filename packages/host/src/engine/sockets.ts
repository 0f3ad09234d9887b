import { subscribe } from 'node:diagnostics_channel'
import type { Socket } from 'node:net'

/** The global under which the engine's thread offers `cutSockets` to the inspector. */
export const CUT_SOCKETS = '__ripstopCutSockets'

/**
 * Gives a function that closes every socket of this thread, now and from then on, those of apps included.
 *
 * It must run before the thread is ended. A worker that is ended in the midst of JavaScript still finishes that turn of
 * its event loop, and if a request is waiting on a socket, Node's HTTP parser then aborts the whole process.
 */
export function trackSockets(): () => void {
  const sockets = new Set<Socket>()
  let isCut = false
  const track = (message: unknown): void => {
    const { socket } = message as { socket: Socket }
    sockets.add(socket.once('close', () => sockets.delete(socket)))
    if (isCut) process.nextTick(() => socket.destroy())
  }
  subscribe('net.server.socket', track)
  subscribe('net.client.socket', track)

  const cutSockets = (): void => {
    isCut = true
    for (const socket of sockets) socket.destroy()
  }
  Object.defineProperty(globalThis, CUT_SOCKETS, { value: cutSockets })
  return cutSockets
}
