import { decodeValue, encodeValue, type Encoded } from '../codec.js'
import type { WireError } from '../errors.js'
import type { Key } from '../keys.js'

// The typed client opens a WebSocket to `/apps/{app}/connect`. Each message, either way, is a JSON array of frames.

export const CLIENT_PROTOCOL = 'ripstop.v1'
export const SESSION_HEADER = 'ripstop-session'
/** On the gateway's reply, so that the client can refuse a call before it costs the connection. */
export const MAX_REQUEST_BYTES_HEADER = 'ripstop-max-request-bytes'

/** A string as it is, any other key encoded and boxed, and null for none. */
export type WireKey = string | [Encoded] | null

export interface CallExtras {
  partitionIndex?: number
  idempotencyKey?: string
  traceparent?: string
}

export type CallFrame = [
  type: 'actor' | 'service',
  sequence: number,
  floor: number,
  isRetry: boolean,
  timeoutMs: number,
  target: string,
  key: WireKey,
  method: string,
  args: Encoded,
  extras?: CallExtras,
]

export type ClientFrame =
  | CallFrame
  | [type: 'subscribe', subscription: number, actorType: string, id: WireKey]
  | [type: 'unsubscribe', subscription: number]

export type GatewayFrame =
  | [type: 'ok', sequence: number, value: Encoded]
  | [type: 'failed', sequence: number, error: WireError, isThrown: boolean]
  | [type: 'subscribed', subscription: number]
  | [type: 'refused', subscription: number, error: WireError]
  | [type: 'event', subscription: number, event: string, payload: Encoded]
  /** Calls in flight will be answered; new ones should go elsewhere. */
  | [type: 'draining']

export function toWireKey(key: Key | undefined): WireKey {
  if (key === undefined) return null
  return typeof key === 'string' ? key : [encodeValue(key, 'key')]
}

export function fromWireKey(key: WireKey): Key | undefined {
  if (key === null) return undefined
  return typeof key === 'string' ? key : (decodeValue(key[0]) as Key)
}
