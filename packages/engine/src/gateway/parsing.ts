import { checkActorId, encodeArguments, messageOf, RipstopError, type ActorId, type Encoded } from '@ripstop/core'
import { parseActorId } from '../routing/directory.js'
import { MAX_PAGE_SIZE } from '../routing/page-across.js'
import { TRACEPARENT } from '../routing/traceparent.js'

const MAX_IDEMPOTENCY_KEY_LENGTH = 256
const ARGUMENTS_FORM = 'Send the arguments as a JSON array, such as [] or ["account-1", 25]'

const utf8 = new TextDecoder('utf-8', { fatal: true })

export interface Address {
  /** The decoded parts of the path. */
  parts: string[]
  query: URLSearchParams | undefined
}

export function parseAddress(url: string): Address {
  const queryAt = url.indexOf('?')
  const parts = (queryAt < 0 ? url.slice(1) : url.slice(1, queryAt)).split('/')
  const query = queryAt < 0 ? undefined : new URLSearchParams(url.slice(queryAt + 1))
  if (!url.includes('%')) return { parts, query }
  try {
    // URLSearchParams would quietly turn a broken escape into another key.
    decodeURIComponent(url)
  } catch {
    throw malformed('The URL has a broken percent-encoding. Encode text as UTF-8, and write a "%" as %25')
  }
  return { parts: parts.map(decodeURIComponent), query }
}

/** A misspelt parameter would send the call to another actor or partition, so none is ignored. */
export function checkParameters(query: URLSearchParams | undefined, known: readonly string[]): void {
  if (!query) return
  for (const name of query.keys()) {
    if (!known.includes(name))
      throw malformed(`"${name}" is not a parameter of this route, which takes ${known.join(', ')}`)
  }
}

export function actorIdOf(text: string, query: URLSearchParams | undefined): ActorId {
  const idKind = query?.get('idKind') ?? 'string'
  if (idKind !== 'string' && idKind !== 'int64') throw malformed(`idKind is string or int64, not "${idKind}"`)
  const id = parseActorId(text, idKind)
  checkActorId(id)
  return id
}

export function parsePage(query: URLSearchParams | undefined): { cursor?: string; limit?: number; prefix?: string } {
  const limit = query?.get('limit') || undefined
  if (limit !== undefined && !(/^[1-9]\d*$/.test(limit) && Number(limit) <= MAX_PAGE_SIZE)) {
    throw malformed(`limit is a whole number from 1 to ${MAX_PAGE_SIZE}, not "${limit}"`)
  }
  return {
    cursor: query?.get('cursor') || undefined,
    prefix: query?.get('prefix') || undefined,
    limit: limit === undefined ? undefined : Number(limit),
  }
}

export function parseIdempotencyKey(key: unknown): string | undefined {
  if (key === undefined || (typeof key === 'string' && key !== '' && key.length <= MAX_IDEMPOTENCY_KEY_LENGTH))
    return key
  throw malformed(`An idempotency key is text of 1 to ${MAX_IDEMPOTENCY_KEY_LENGTH} characters`)
}

/** The standard has a malformed trace context ignored, not refused. */
export function parseTraceparent(header: unknown): string | undefined {
  return typeof header === 'string' && TRACEPARENT.test(header) ? header : undefined
}

/** With `isCompared`, spacing is removed, so that it cannot make a repeated call look like another. */
export function parseArguments(body: Uint8Array, maxNesting: number, isCompared: boolean): Encoded {
  let text: string
  let args: unknown
  try {
    text = utf8.decode(body).trim()
  } catch {
    throw malformed(`The body is not UTF-8 text. ${ARGUMENTS_FORM}`)
  }
  if (text === '') return '[]'
  try {
    args = JSON.parse(text)
  } catch (error) {
    throw malformed(`The body is not JSON (${messageOf(error)}). ${ARGUMENTS_FORM}`)
  }
  if (!Array.isArray(args)) {
    const example = text.length <= 80 ? `: [${text}]` : ''
    throw malformed(
      `The body must be a JSON array of the arguments. To pass this one value, put it in brackets${example}`,
    )
  }
  // A short text cannot be nested too deeply.
  if (!isCompared && text.length <= 2 * maxNesting) return text
  return encodeArguments(args, maxNesting)
}

function malformed(message: string): RipstopError {
  return new RipstopError('invalidArgument', message)
}
