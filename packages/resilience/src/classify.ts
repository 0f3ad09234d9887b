import type { FailureCause } from '@ripstop/core'
import type { Classification } from './types.js'

const MAX_CAUSE_DEPTH = 5

/** Failures that come before a byte of the request has left. */
const NOT_CONNECTED = new Set(['ECONNREFUSED', 'EAI_AGAIN', 'EADDRNOTAVAIL', 'UND_ERR_CONNECT_TIMEOUT'])

/** `ENOTFOUND` and certificate errors are left out: they are mistakes that waiting does not mend. */
const NETWORK_CAUSES = new Map<unknown, FailureCause>([
  ['ECONNREFUSED', 'connection'],
  ['ECONNRESET', 'connection'],
  ['ECONNABORTED', 'connection'],
  ['EPIPE', 'connection'],
  ['EAI_AGAIN', 'connection'],
  ['EADDRNOTAVAIL', 'connection'],
  ['EHOSTDOWN', 'connection'],
  ['EHOSTUNREACH', 'connection'],
  ['ENETDOWN', 'connection'],
  ['ENETRESET', 'connection'],
  ['ENETUNREACH', 'connection'],
  ['UND_ERR_SOCKET', 'connection'],
  ['ETIMEDOUT', 'timeout'],
  ['UND_ERR_CONNECT_TIMEOUT', 'timeout'],
  ['UND_ERR_HEADERS_TIMEOUT', 'timeout'],
  ['UND_ERR_BODY_TIMEOUT', 'timeout'],
])

const PLATFORM_CAUSES = new Map<unknown, FailureCause>([
  ['overloaded', 'throttled'],
  ['timeout', 'timeout'],
  ['lockTimeout', 'timeout'],
  ['unavailable', 'unavailable'],
  ['storageFull', 'unavailable'],
  ['notReadable', 'unavailable'],
  ['breakerOpen', 'unavailable'],
])

const TERMINAL: Classification = Object.freeze({ isTransient: false, cause: 'other' })

/** The default classifier. The outermost error that it recognises in the chain of causes decides. */
export function classifyError(error: unknown): Classification {
  for (const link of causesOf(error)) {
    const classification = recognise(link)
    if (classification) return classification
  }
  return TERMINAL
}

export function isConnectFailure(error: unknown): boolean {
  return causesOf(error).some(({ code, syscall }) => syscall === 'connect' || NOT_CONNECTED.has(code as string))
}

/** An error, its cause, the cause of that, and so on. */
export function causesOf(error: unknown): Record<string, unknown>[] {
  const chain: Record<string, unknown>[] = []
  for (let link = error; typeof link === 'object' && link !== null && chain.length < MAX_CAUSE_DEPTH;) {
    chain.push(link as Record<string, unknown>)
    link = (link as { cause?: unknown }).cause
  }
  return chain
}

/** Reads `Retry-After`: whole seconds, or a date in any of HTTP's three forms. Anything else counts as absent. */
export function parseRetryAfterMs(header: string | null | undefined, now: number): number | undefined {
  const text = header?.trim() ?? ''
  if (/^\d+$/.test(text)) return Number(text) * 1000
  if (!/^(Mon|Tue|Wed|Thu|Fri|Sat|Sun).* \d\d:\d\d:\d\d /.test(text)) return undefined
  // The oldest form names no zone, and means GMT like the others.
  const at = Date.parse(text.endsWith('GMT') ? text : `${text} GMT`)
  return Number.isNaN(at) ? undefined : Math.max(0, at - now)
}

function recognise(error: Record<string, unknown>): Classification | undefined {
  const { name, code, isTransient } = error
  const retryAfterMs = typeof error.retryAfterMs === 'number' ? error.retryAfterMs : undefined
  const status = error.status ?? error.statusCode ?? (error.response as { status?: unknown } | undefined)?.status
  const isHttp = typeof status === 'number' && status >= 400 && status <= 599
  const cause = isHttp ? causeOfStatus(status) : name === 'TimeoutError' ? 'timeout' : NETWORK_CAUSES.get(code)
  if (typeof isTransient === 'boolean') {
    return { isTransient, cause: PLATFORM_CAUSES.get(code) ?? cause ?? 'other', retryAfterMs }
  }
  if (cause) return { isTransient: true, cause, retryAfterMs }
  return isHttp ? TERMINAL : undefined
}

function causeOfStatus(status: number): FailureCause | undefined {
  if (status === 429) return 'throttled'
  if (status === 408 || status === 504) return 'timeout'
  // Not implemented, and HTTP version not supported, will be the same next time.
  return status >= 500 && status !== 501 && status !== 505 ? 'unavailable' : undefined
}
