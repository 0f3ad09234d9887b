import type { IncomingMessage, ServerResponse } from 'node:http'
import { encodeError, toPlainJson, type WireError } from '@ripstop/core'
import type { CallRequest } from '../routing/front.js'
import type { GatewayContext } from './context.js'
import { parseArguments } from './parsing.js'
import { sendError, sendJson } from './replies.js'

const NO_BODY = new Uint8Array()
/** A sender that is cut off mid-upload sees a reset instead of the refusal, so it gets this long to read it. */
const LINGER_MS = 5_000

/** Reads the arguments, makes the call and writes the reply. Every plain HTTP call takes this path, so it is lean. */
export function serveCall(
  context: GatewayContext,
  request: IncomingMessage,
  response: ServerResponse,
  call: CallRequest,
): void {
  const { front, admission, pacers } = context
  const declaredBytes = Number(request.headers['content-length'] ?? 0)
  const refusal = pacers.http.checkBacklog() ?? admission.enter(declaredBytes)
  if (refusal) return refuseUnread(context, request, response, refusal)
  let heldBytes = declaredBytes

  const dispatch = (body: Uint8Array): void => {
    try {
      call.args = parseArguments(body, front.settings.maxNesting, call.idempotencyKey !== undefined)
    } catch (error) {
      admission.leave(heldBytes)
      return sendError(response, encodeError(error))
    }
    pacers.http.call(call, (outcome) => {
      if (outcome.isOk) sendJson(response, toPlainJson(outcome.value))
      else sendError(response, outcome.error, outcome.isThrown ? 422 : undefined)
      admission.leave(heldBytes)
    })
  }
  if (declaredBytes === 0 && request.headers['transfer-encoding'] === undefined) return dispatch(NO_BODY)

  let chunks: Buffer[] | undefined = []
  let receivedBytes = 0
  const finishReading = (): void => {
    if (!chunks) return
    const body = chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks)
    chunks = undefined
    dispatch(body)
  }
  const abandon = (): void => {
    if (chunks) admission.leave(heldBytes)
    chunks = undefined
  }
  request.on('data', (chunk: Buffer) => {
    if (!chunks) return
    chunks.push(chunk)
    receivedBytes += chunk.length
    if (receivedBytes === declaredBytes) return finishReading()
    if (receivedBytes <= heldBytes) return
    const overflow = admission.grow(heldBytes, receivedBytes)
    if (overflow) {
      abandon()
      refuseUnread(context, request, response, overflow)
    } else heldBytes = receivedBytes
  })
  if (declaredBytes === 0) request.on('end', finishReading)
  request.on('error', abandon)
}

/** Replies at once. What is left of the body is discarded, but not for ever. */
export function refuseUnread(
  { clock }: GatewayContext,
  request: IncomingMessage,
  response: ServerResponse,
  error: WireError,
): void {
  sendError(response, error)
  clock.defer(() => {
    if (request.complete || request.socket.destroyed) return
    const { socket } = request
    const timer = clock.setTimer(LINGER_MS, () => request.complete || socket.destroy())
    const settle = (): void => {
      timer.cancel()
      socket.off('close', settle)
    }
    request.once('end', settle)
    socket.once('close', settle)
  })
}
