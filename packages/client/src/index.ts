import { decodeError, wireError, type Key } from '@ripstop/core'
import { Calls, type Target } from './calls.js'
import { Link } from './link.js'
import { settingsOf } from './options.js'
import { Subscriptions } from './subscriptions.js'
import type { AppShape, CallOptions, Client, ConnectOptions, UntypedApp } from './types.js'

export { RipstopError } from '@ripstop/core'
export type { ActorEvent, CallOptions, Client, ConnectOptions, EventStream } from './types.js'

const CLOSED = wireError('objectClosed', 'The client was closed')

/** `await` and `JSON.stringify` look for these on any object, and must not make calls. */
const NOT_METHODS = new Set(['then', 'toJSON'])

/** Gives a client for one app. It connects on first use, and all its calls share the connection. */
export function connect<App extends AppShape = UntypedApp>(options: ConnectOptions): Client<App> {
  const settings = settingsOf(options)
  const link = new Link(settings)
  const calls = new Calls(link, settings)
  const subscriptions = new Subscriptions(link, settings.retry)
  link.users.push(calls, subscriptions)
  let isClosed = false

  const handler: ProxyHandler<Target> = {
    get(target, method) {
      if (typeof method !== 'string' || NOT_METHODS.has(method)) return undefined
      return (...args: unknown[]) =>
        isClosed ? Promise.reject(decodeError(CLOSED)) : calls.start(target, method, args)
    },
  }
  const proxy = (
    kind: Target['kind'],
    name: string,
    key?: Key,
    partitionIndex?: number,
    options?: CallOptions,
  ): never => new Proxy({ kind, name, key, partitionIndex, options }, handler) as never

  return {
    actor: (type, id, options) => proxy('actor', type, id, undefined, options),
    service: (name, key, options) => proxy('service', name, key, undefined, options),
    partition: (name, index, options) => proxy('service', name, undefined, index, options),
    events(type, id, options) {
      if (isClosed) throw decodeError(CLOSED)
      return subscriptions.start(type, id, options?.signal)
    },
    close() {
      isClosed = true
      subscriptions.close()
      calls.close(CLOSED)
      link.close()
    },
  }
}
