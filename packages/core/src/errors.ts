/** Every platform error code, and whether trying again may help. */
const IS_TRANSIENT = {
  invalidArgument: false,
  invalidApp: false,
  invalidPolicy: false,
  invalidValue: false,
  invalidOperation: false,
  unauthorized: false,
  forbidden: false,
  notFound: false,
  conflict: false,
  tooLarge: false,
  duplicateKey: false,
  idempotencyMismatch: false,
  replayDiverged: false,
  reentrantConflict: false,
  reentrancyDisallowed: false,
  notPrimary: false,
  objectClosed: false,
  cancelled: false,
  outcomeUnknown: false,
  breakerOpen: false,
  unsupportedFormat: false,
  damaged: false,
  internal: false,
  overloaded: true,
  storageFull: true,
  unavailable: true,
  timeout: true,
  lockTimeout: true,
  deadlock: true,
  transactionFaulted: true,
  notReadable: true,
} as const

export type ErrorCode = keyof typeof IS_TRANSIENT

export interface RipstopErrorOptions {
  isTransient?: boolean
  retryAfterMs?: number
  cause?: unknown
}

export class RipstopError extends Error {
  override readonly name: string = 'RipstopError'
  readonly code: ErrorCode
  readonly isTransient: boolean
  declare readonly retryAfterMs?: number

  constructor(code: ErrorCode, message: string, options: RipstopErrorOptions = {}) {
    super(message, options.cause === undefined ? undefined : { cause: options.cause })
    this.code = code
    this.isTransient = options.isTransient ?? IS_TRANSIENT[code]
    if (options.retryAfterMs !== undefined) this.retryAfterMs = options.retryAfterMs
  }
}

/** An error as plain data, for another thread, node or process. */
export interface WireError {
  name: string
  message: string
  code?: string | number
  isTransient: boolean
  retryAfterMs?: number
  /** A policy has spent its retries on this failure, so no layer above may retry it. */
  retriesExhausted?: boolean
  stack?: string
  cause?: WireError
}

const MAX_CAUSE_DEPTH = 5
const MAX_TEXT_LENGTH = 16_384

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is RipstopError {
  return error instanceof RipstopError && codes.includes(error.code)
}

export function messageOf(error: unknown): string {
  return encodeError(error).message
}

/** Never throws, whatever was thrown. */
export function encodeError(thrown: unknown, depth = 0): WireError {
  try {
    if (typeof thrown !== 'object' || thrown === null) {
      return { name: 'Error', message: clip(String(thrown)), isTransient: false }
    }
    const { name, message, code, isTransient, retryAfterMs, retriesExhausted, stack, cause } = thrown as Record<
      string,
      unknown
    >
    const wire: WireError = {
      name: typeof name === 'string' ? clip(name) : 'Error',
      message: clip(typeof message === 'string' ? message : JSON.stringify(thrown)),
      isTransient: isTransient === true,
    }
    if (typeof code === 'string' || typeof code === 'number') wire.code = code
    if (typeof retryAfterMs === 'number') wire.retryAfterMs = retryAfterMs
    if (retriesExhausted === true) wire.retriesExhausted = true
    if (typeof stack === 'string' && !(thrown instanceof RipstopError)) wire.stack = clip(stack)
    if (cause !== undefined && depth < MAX_CAUSE_DEPTH) wire.cause = encodeError(cause, depth + 1)
    return wire
  } catch {
    return { name: 'Error', message: 'A value was thrown that cannot be described', isTransient: false }
  }
}

export function decodeError(wire: WireError): Error {
  const { name, message, code, isTransient, retryAfterMs, retriesExhausted, stack } = wire
  const cause = wire.cause && decodeError(wire.cause)
  const isPlatform = name === 'RipstopError' && typeof code === 'string' && Object.hasOwn(IS_TRANSIENT, code)
  const error = isPlatform
    ? new RipstopError(code as ErrorCode, message, { isTransient, retryAfterMs, cause })
    : Object.assign(
        new Error(message, cause && { cause }),
        { name },
        code !== undefined && { code },
        isTransient && { isTransient },
        retryAfterMs !== undefined && { retryAfterMs },
      )
  return Object.assign(error, retriesExhausted && { retriesExhausted }, stack !== undefined && { stack })
}

/** A platform error as plain data, without the cost of a stack trace. */
export function wireError(code: ErrorCode, message: string, retryAfterMs?: number): WireError {
  const wire: WireError = { name: 'RipstopError', message, code, isTransient: IS_TRANSIENT[code] }
  if (retryAfterMs !== undefined) wire.retryAfterMs = retryAfterMs
  return wire
}

function clip(text: string): string {
  return text.slice(0, MAX_TEXT_LENGTH).toWellFormed()
}

/** Stacks show the app's source paths, which are neither for callers nor worth storing for them. */
export function withoutStacks({ stack: _stack, cause, ...error }: WireError): WireError {
  return cause ? { ...error, cause: withoutStacks(cause) } : error
}
