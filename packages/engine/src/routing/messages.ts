import type { Encoded } from '@ripstop/core'
import type { CallerSession, CallOutcome } from './front.js'

/** The calls that led to a call. */
export interface Chain {
  /** The first call's id, and when it arrived. */
  id: string
  startedAt: number
  depth: number
  /** The ids of the actor turns that wait for this call, outermost first. */
  holders: readonly string[]
}

export interface Call {
  /** The same on every attempt. It names the receipt. */
  id: string
  /**
   * Where the id comes from. `router` and `client` ids are numbered within a session; a `key` or a `parent` can bring
   * the same id back at any time, from anywhere.
   */
  identity: 'router' | 'client' | 'key' | 'parent'
  method: string
  args: Encoded
  actor: string | undefined
  deadlineAt: number
  /** When its receipt may go. */
  expiresAt: number
  /** Tells a repeat from another call under the same id. Empty where that cannot happen. */
  fingerprint: string
  /** Counts the times that the work it belongs to has thrown. A later attempt runs again what threw in an earlier. */
  attempt: number
  caller: CallerSession | undefined
  chain: Chain | undefined
  traceparent: string | undefined
}

/** Names one router's attempt at one call. */
export interface Ticket {
  partition: number
  /** The primary's epoch, or a stateless instance's id. No other may answer. */
  epoch: number
  session: string
  sequence: number
}

export interface CallMessage extends Ticket {
  type: 'call'
  /** The router is done with every call of its session below this. */
  floor: number
  isRetry: boolean
  call: Call
}

/** `moved`: it did not run, and never will, in this epoch. `interrupted`: the role ended while it ran. */
export type Answer = CallOutcome | 'moved' | 'interrupted'

export interface ReplyMessage {
  type: 'reply'
  session: string
  sequence: number
  epoch: number
  answer: Answer
}

/** Follows calls that wait for each other. If it comes back to where it began, they wait in a cycle. */
export interface ProbeMessage extends Ticket {
  type: 'probe'
  initiator: string
  /** The actors on the way. */
  path: string[]
}

/** The work that made these calls is durably over, so their receipts need not last. */
export interface ReleaseMessage {
  type: 'release'
  partition: number
  id: string
}

export interface EventMessage {
  type: 'actorEvent'
  partition: string
  actor: string
  /** With the epoch, tells a repeat from news. */
  epoch: number
  number: number
  event: string
  payload: Encoded
}

/** Receipts outlive their calls by this much, for clocks that disagree. */
export const EXPIRY_SLACK_MS = 5_000

const SEQUENCE_DIGITS = 8

/** Ids of one session sort by number, so that finished ones can be deleted as a range. */
export function sessionCallId(session: string, sequence: number): string {
  return `${session}.${sequence.toString(36).padStart(SEQUENCE_DIGITS, '0')}`
}

export function isSessionCallId(id: string): boolean {
  return id.at(-SEQUENCE_DIGITS - 1) === '.'
}
