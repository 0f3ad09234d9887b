import type { IncomingMessage, ServerResponse } from 'node:http'
import { repeat, toPlainJson, type ActorId } from '@ripstop/core'
import type { ActorEvent } from '../routing/front.js'
import type { GatewayContext } from './context.js'
import { MAX_STREAM_BUFFER_BYTES, type Stream } from './streams.js'

/** Proxies close a response that stays silent. */
const HEARTBEAT_MS = 15_000

/** Serves an actor's events as server-sent events. The headers go out once events flow. */
export async function serveEvents(
  { front, clock, access, admission, streams }: GatewayContext,
  request: IncomingMessage,
  response: ServerResponse,
  { app, type, id }: { app: string; type: string; id: ActorId },
): Promise<void> {
  const write = (text: string): void => {
    if (response.writableEnded || response.destroyed) return
    if (response.writableLength > MAX_STREAM_BUFFER_BYTES || access.checkToken(request.headers, app, 'read')) {
      response.destroy()
      return
    }
    if (!response.headersSent) {
      response.writeHead(200, {
        'content-type': 'text/event-stream',
        'cache-control': 'no-store',
        'x-accel-buffering': 'no',
      })
    }
    response.write(text)
  }
  const unsubscribe = await front.subscribe(app, type, id, (event) => write(formatEvent(event)))
  if (response.destroyed) return unsubscribe()

  write(': subscribed\n\n')
  const heartbeat = repeat(clock, HEARTBEAT_MS, () => write(':\n\n'))
  const stream: Stream = {
    check() {
      if (access.checkToken(request.headers, app, 'read')) stream.drain()
    },
    drain() {
      // An orderly end would wait for a reader that may have stopped reading.
      if (response.writableLength > 0) response.destroy()
      else response.end()
    },
  }
  streams.add(stream)
  response.once('close', () => {
    streams.remove(stream)
    heartbeat.cancel()
    unsubscribe()
  })
  if (admission.checkOpen()) stream.drain()
}

function formatEvent({ event, payload }: ActorEvent): string {
  // A line break in the name would start a field of its own. JSON has none.
  return `event: ${event.replace(/[\r\n]/g, encodeURIComponent)}\ndata: ${toPlainJson(payload)}\n\n`
}
