import type { Span } from '@ripstop/core'
import { TRACEPARENT } from '../routing/traceparent.js'
import type { ReplicaHost } from './replica-host.js'

/** Gives the W3C trace context for a call's own calls, and its span if the trace is sampled. */
export function startSpan(
  host: ReplicaHost,
  traceparent: string,
  method: string,
  now: number,
): [string | undefined, Omit<Span, 'durationMs'> | undefined] {
  const [, traceId, parentSpanId, flags = ''] = TRACEPARENT.exec(traceparent) ?? []
  if (traceId === undefined) return [undefined, undefined]
  if ((parseInt(flags, 16) & 1) === 0) return [traceparent, undefined]
  const spanId = Array.from({ length: 16 }, () => Math.floor(host.random() * 16).toString(16)).join('')
  const attributes = { 'ripstop.app': host.app, 'ripstop.partition': host.partition.id, 'ripstop.node': host.node }
  return [
    `00-${traceId}-${spanId}-${flags}`,
    { traceId, spanId, parentSpanId, name: `${host.service}.${method}`, startedAt: now, attributes },
  ]
}
