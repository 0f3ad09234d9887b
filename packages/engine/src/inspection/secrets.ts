import { decodeValue, encodeValue, type Encoded } from '@ripstop/core'
import type { Redactor } from '../services/replica-host.js'

/** A stored value with the app's secrets blanked out of its strings, before anything shortens them. */
export function withoutSecrets(encoded: Encoded, host: Redactor): Encoded {
  if (host.redact(encoded) === encoded) return encoded
  const blank = (value: unknown): unknown => {
    if (typeof value === 'string') return host.redact(value)
    if (Array.isArray(value)) return value.map(blank)
    if (value instanceof Set) return new Set([...value].map(blank))
    if (value instanceof Map) return new Map([...value].map(([key, item]) => [blank(key), blank(item)]))
    if (typeof value !== 'object' || value === null || Object.getPrototypeOf(value) !== Object.prototype) return value
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [host.redact(key), blank(item)]))
  }
  return encodeValue(blank(decodeValue(encoded)), 'value', Infinity)
}
