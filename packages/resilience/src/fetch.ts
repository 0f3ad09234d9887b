import { RipstopError } from '@ripstop/core'
import { unwatchSignal, watchSignal } from './abort.js'
import { isConnectFailure, parseRetryAfterMs } from './classify.js'
import type { Dependency } from './dependency.js'
import { attemptTimeoutOf, Operation } from './operation.js'
import type { Attempt, PolicyOptions, PolicyScope } from './types.js'

const IDEMPOTENT_METHODS = new Set(['GET', 'HEAD', 'OPTIONS', 'PUT', 'DELETE'])

/** What a classifier, a fallback and `onRetry` see of a response with a status of 400 or more. */
export class HttpError extends Error {
  override readonly name = 'HttpError'
  readonly status: number
  readonly retryAfterMs: number | undefined

  constructor(
    readonly response: Response,
    now = Date.now(),
  ) {
    super(`HTTP ${response.status} ${response.statusText}`.trim())
    this.status = response.status
    this.retryAfterMs = parseRetryAfterMs(response.headers.get('retry-after'), now)
  }
}

export async function fetchUnderPolicy(
  dependency: Dependency,
  policy: PolicyOptions,
  scope: PolicyScope | undefined,
  input: string | URL | Request,
  init: RequestInit = {},
): Promise<Response> {
  const request = input instanceof Request ? input : undefined
  const headers = new Headers(init.headers ?? request?.headers)
  if (scope?.traceparent && !headers.has('traceparent')) headers.set('traceparent', scope.traceparent)
  const isIdempotent =
    IDEMPOTENT_METHODS.has((init.method ?? request?.method ?? 'GET').toUpperCase()) ||
    Boolean(headers.get('idempotency-key'))
  const isBodyStreamed = typeof init.body === 'object' && init.body !== null && Symbol.asyncIterator in init.body
  let isSent = false
  let refusal: Response | undefined

  const send = async ({ signal }: Attempt): Promise<Response> => {
    discard(refusal)
    isSent = true
    const response = await dependency.fetch.call(undefined, request?.clone() ?? input, { ...init, headers, signal })
    if (response.status < 400) return response
    refusal = response
    throw new HttpError(response, dependency.clock.now())
  }
  const isRepeatable = (error: unknown): boolean => {
    const isSafe = !isSent || (!isBodyStreamed && (isIdempotent || wasNotApplied(error)))
    isSent = false
    return isSafe
  }
  const signal = init.signal ?? request?.signal
  const operation = new Operation(dependency, policy, scope, send, { signal, isRepeatable })
  let result: unknown
  try {
    result = await operation.start()
  } catch (error) {
    if (!(error instanceof HttpError)) throw error
    result = error.response
  } finally {
    if (result !== refusal) discard(refusal)
  }
  // Anything but a response came from the policy's fallback.
  if (!(result instanceof Response)) return Response.json(result ?? null)
  return withTimedBody(result, operation, dependency, attemptTimeoutOf(policy))
}

/** A 503 alone does not tell, since proxies also send it when the server behind them broke off. */
function wasNotApplied(error: unknown): boolean {
  if (!(error instanceof HttpError)) return isConnectFailure(error)
  return error.status === 408 || error.status === 429 || (error.status === 503 && error.retryAfterMs !== undefined)
}

/** Frees the connection that an unread body holds. */
function discard(response: Response | undefined): void {
  response?.body?.cancel().catch(() => {})
}

/** The attempt ends with the headers, so each read of the body gets the same timeout, deadline and signals. */
function withTimedBody(
  response: Response,
  operation: Operation,
  { clock, name }: Dependency,
  timeoutMs: number,
): Response {
  if (!response.body || response.body.locked || response.status > 599) return response
  const reader = response.body.getReader()
  const pull = async (controller: ReadableStreamDefaultController): Promise<void> => {
    const cancel = (reason: unknown): void => {
      controller.error(reason)
      reader.cancel(reason).catch(() => {})
    }
    const aborted = operation.signals.find((signal) => signal.aborted)
    if (aborted) return cancel(aborted.reason)
    const watcher = { cancel }
    const timer = clock.setTimer(Math.min(timeoutMs, operation.deadline - clock.monotonic()), () =>
      cancel(new RipstopError('timeout', `The body of a response under policy "${name}" did not arrive in time`)),
    )
    for (const signal of operation.signals) watchSignal(signal, watcher)
    try {
      const chunk = await reader.read()
      if (chunk.done) controller.close()
      else controller.enqueue(chunk.value)
    } finally {
      timer.cancel()
      for (const signal of operation.signals) unwatchSignal(signal, watcher)
    }
  }
  const body = new ReadableStream({ pull, cancel: (reason) => reader.cancel(reason) }, { highWaterMark: 0 })
  return Object.defineProperties(new Response(body, response), {
    url: { value: response.url },
    redirected: { value: response.redirected },
    type: { value: response.type },
  })
}
