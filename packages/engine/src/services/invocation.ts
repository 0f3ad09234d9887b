import {
  encodeError,
  encodeValue,
  ENCODED_UNDEFINED,
  wireError,
  type Encoded,
  type ErrorCode,
  type Settings,
  type TurnView,
  type WireError,
} from '@ripstop/core'
import type { CallOutcome } from '../routing/front.js'
import type { Chain } from '../routing/messages.js'
import { checkSize } from '../state/state-host.js'
import type { Batch } from '../state/writer.js'
import type { Redactor } from './replica-host.js'
import type { Scope } from './scope.js'

/** A piece of work for a primary: a call, a message, a reminder, a timer or a deactivation. */
export abstract class Invocation {
  abstract readonly kind: TurnView['kind']
  /** The same each time that the work is run. */
  abstract readonly id: string
  /** The method, reminder or timer. */
  abstract readonly name: string
  /** An encoded list of arguments; for a reminder, of its payload alone. */
  abstract readonly args: Encoded
  /** The encoded id of its actor. */
  abstract readonly actor: string | undefined

  /** Only a call has one while it waits. The others get theirs when they start. */
  deadlineAt = Infinity
  expiresAt = 0
  attempt = 0
  fingerprint = ''
  /** An earlier run may have been cut short. */
  isRetry = false
  /** False if no earlier run can have left anything under this id. */
  mayHaveRun = true
  /** False if it will never be run again, so its own calls need no lasting identity. */
  isRepeatable = true
  /** Run it even if an earlier run left steps that cannot be replayed. */
  isForced = false
  /** Its result cannot be rebuilt by running it again. */
  needsReceipt = false
  chain: Chain | undefined = undefined
  /** For its own calls. */
  traceparent: string | undefined = undefined
  trace: TurnView | undefined = undefined

  /** Set when it starts. */
  scope: Scope | undefined = undefined
  /** It has concluded or was withdrawn. If it is still in a queue, it is skipped. */
  isOver = false

  constructor(readonly receivedAt: number) {}

  /** False for work that was cancelled while it waited. */
  isWanted(): boolean {
    return true
  }

  /**
   * Called as soon as it has run. `batch` has its changes if it made any, and is still open, so what is added now
   * commits with them. Nothing may leave before `seen` has committed.
   */
  abstract conclude(outcome: CallOutcome, batch: Batch | undefined, seen: Batch): void

  /** The primary gives it up without an outcome. */
  abstract withdraw(): void

  /** Told of each record that it adds to before it concludes. */
  onProgress(_batch: Batch, _addedBytes: number): void {}
}

/** The outcome of work that has no result. */
export const DONE: CallOutcome = { isOk: true, value: ENCODED_UNDEFINED }

export function refusal(code: ErrorCode, message: string, retryAfterMs?: number): CallOutcome {
  return { isOk: false, isThrown: false, error: wireError(code, message, retryAfterMs) }
}

export function thrown(error: unknown): CallOutcome {
  return { isOk: false, isThrown: true, error: encodeError(error) }
}

/** An error is stored, shown and backed up, so no secret may be in it. */
export function redacted(outcome: CallOutcome, host: Redactor): CallOutcome {
  return outcome.isOk || !outcome.isThrown ? outcome : { ...outcome, error: redactError(outcome.error, host) }
}

export function redactError(error: WireError, host: Redactor): WireError {
  const wire = { ...error, message: host.redact(error.message) }
  // The platform's own codes decide what is retried, so a secret that happens to be part of one must not garble it.
  if (error.name !== 'RipstopError') {
    wire.name = host.redact(error.name)
    if (typeof error.code === 'string') wire.code = host.redact(error.code)
  }
  if (error.stack) wire.stack = host.redact(error.stack)
  if (error.cause) wire.cause = redactError(error.cause, host)
  return wire
}

export function returned(result: unknown, settings: Settings): CallOutcome {
  try {
    const value = encodeValue(result, 'result', settings.maxNesting)
    checkSize(value, 'The result', settings, 'maxRequestBytes')
    return { isOk: true, value }
  } catch (error) {
    return thrown(error)
  }
}
