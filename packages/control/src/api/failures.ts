import { encodeError, RipstopError, wireError } from '@ripstop/core'
import type { WireError } from '@ripstop/core'
import { ZodError } from 'zod'

const STATUS_BY_CODE: Record<string, number> = {
  unauthorized: 401,
  forbidden: 403,
  notFound: 404,
  conflict: 409,
  tooLarge: 413,
  overloaded: 429,
  internal: 500,
  unavailable: 503,
  timeout: 504,
  outcomeUnknown: 504,
  storageFull: 507,
}

export function describeIssues({ issues }: ZodError): string {
  const shown = issues.slice(0, 5).map(({ path, message }) => `${path.join('.') || 'input'}: ${message}`)
  return shown.join('; ')
}

/** Anything thrown, as what a client is told: a Ripstop code and a message, and never a stack. */
export function toFailure(thrown: unknown): WireError {
  if (thrown instanceof ZodError) return wireError('invalidArgument', describeIssues(thrown))
  const { stack: _stack, cause: _cause, ...wire } = encodeError(thrown)
  return thrown instanceof RipstopError ? wire : wireError('internal', wire.message)
}

export function httpStatusOf({ code, isTransient }: WireError): number {
  return STATUS_BY_CODE[String(code)] ?? (isTransient ? 503 : 400)
}
