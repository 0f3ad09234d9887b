import { hash } from 'node:crypto'
import { decodeValue, encodeArguments, RipstopError, type Settings } from '@ripstop/core'
import { withoutApp } from '../membership/records.js'
import type { Destination } from './directory.js'
import type { CallRequest } from './front.js'
import { EXPIRY_SLACK_MS, isSessionCallId, sessionCallId, type Call, type Chain } from './messages.js'

const KEY_LIFETIME_MS = 24 * 3_600_000
const DIGEST_LENGTH = 22
const PLACE_LENGTH = 5

/** The call or turn that makes a call. */
export interface Parent {
  /** Unset if the parent is never run again, so that its calls need no identity of their own. */
  id: string | undefined
  /** Counts the parent's calls to this target and method. */
  nextOrdinal(callee: string): number
  deadlineAt: number | undefined
  expiresAt: number
  attempt: number
  /** An earlier run of the parent may have made this call. */
  isRetry: boolean
  chain: Chain | undefined
}

export function digest(text: string): string {
  return hash('sha256', text, 'base64url').slice(0, DIGEST_LENGTH)
}

/**
 * Gives a request its identity. `routerId` serves when it has none of its own. The ids of keyed and nested calls are
 * part of the stored format: work that is resumed under a later release must find its receipts.
 */
export function identify(
  request: CallRequest,
  destination: Destination,
  parent: Parent | undefined,
  routerId: string,
  now: number,
  settings: Settings,
): Call {
  const { method, args, caller, idempotencyKey, traceparent } = request
  const { partition, actor } = destination
  const timeoutMs = Math.min(request.timeoutMs ?? Infinity, settings.callTimeoutMs)
  const deadlineAt = Math.min(now + timeoutMs, parent?.deadlineAt ?? Infinity)
  const call: Call = {
    id: routerId,
    identity: 'router',
    method,
    args,
    actor,
    deadlineAt,
    expiresAt: deadlineAt + EXPIRY_SLACK_MS,
    fingerprint: '',
    attempt: 0,
    caller: undefined,
    chain: parent?.chain,
    traceparent,
  }
  if (parent?.id !== undefined) {
    const callee = `${withoutApp(partition)}\0${actor ?? ''}\0${method}`
    call.id = `n${placeOf(parent.id)}${digest(`${parent.id}\0${callee}\0${parent.nextOrdinal(callee)}`)}`
    call.identity = 'parent'
    call.fingerprint = digest(args)
    call.expiresAt = Math.max(call.expiresAt, parent.expiresAt)
    call.attempt = parent.attempt
  } else if (idempotencyKey !== undefined) {
    call.id = `k${digest(`${withoutApp(partition)}\0${actor ?? ''}\0${idempotencyKey}`)}`
    call.identity = 'key'
    call.fingerprint = digest(`${method}\0${normalize(args, settings)}`)
    call.expiresAt = now + KEY_LIFETIME_MS
  } else if (caller) {
    call.caller = { ...caller, session: `c${caller.session}` }
    call.id = sessionCallId(call.caller.session, caller.sequence)
    call.identity = 'client'
    // The client retries until its own deadline, which may be later than this attempt's, and a retry can be held up on its way.
    call.expiresAt =
      now + Math.min(request.timeoutMs ?? timeoutMs, KEY_LIFETIME_MS) + settings.callTimeoutMs + EXPIRY_SLACK_MS
  }
  return call
}

/**
 * The end of the id of the chain's first call, if that call is numbered. It counts up, so the receipts of nested calls
 * join their table in order, which costs far less than at random places.
 */
function placeOf(parentId: string): string {
  if (parentId.startsWith('n')) return parentId.slice(1, -DIGEST_LENGTH)
  return isSessionCallId(parentId) ? parentId.slice(-PLACE_LENGTH) : ''
}

export function decodeArguments(args: string): unknown[] {
  let decoded: unknown
  try {
    decoded = decodeValue(args)
  } catch {
    // Reported below, with the right form.
  }
  if (Array.isArray(decoded)) return decoded
  throw new RipstopError('invalidArgument', 'The arguments must be a JSON array, such as [1, "two"]')
}

/** Spacing in the JSON does not make it another call. */
function normalize(args: string, settings: Settings): string {
  return encodeArguments(decodeArguments(args), settings.maxNesting)
}
