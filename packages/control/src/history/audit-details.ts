import type { WireError } from '@ripstop/core'
import type { AuditEnd } from '../api/context.js'
import type { AuditEntry } from '../api/records.js'
import { storable } from './rows.js'

/** A list of what is kept, not of what is left out: a refused input is recorded too, and can have a secret anywhere. */
const KEPT_FIELDS = `app name partition service target type id idKind key method node action from to replicas instances
  placement parameters policy override fault durationMs isConfirmed isForced isDevelopment seed pauseMs
  stabilizeTimeoutMs apps nodes transaction scope label faultDomain upgradeDomain properties capacities intent
  ignoreConstraints kind source property state ttlMs removeWhenExpired sequenceNumber`.split(/\s+/)
const MAX_DETAIL_LENGTH = 8_192
const MAX_TEXT_LENGTH = 1_000

type Fields = Record<string, unknown>

function fieldsOf(value: unknown): Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value) ? (value as Fields) : {}
}

function firstText(...candidates: unknown[]): string {
  return candidates.find((candidate) => typeof candidate === 'string') ?? ''
}

/** What the audit log says of an attempt: never a secret, a token, code, or a call's arguments or result. */
export function describeAttempt(
  action: string,
  rawInput: unknown,
  end?: AuditEnd,
): Pick<AuditEntry, 'target' | 'detail' | 'outcome' | 'error'> {
  const result = fieldsOf(end?.result)
  const failure = end?.failure ?? callFailure(result)
  // Until it has succeeded, the id to revoke may be a token pasted by mistake.
  const isUnsafe = action === 'revokeToken' && (!end || failure !== undefined)
  const input = isUnsafe ? {} : fieldsOf(rawInput)
  const secrets = fieldsOf(input.secrets)
  const hidden = Object.values(secrets).filter(
    (secret): secret is string => typeof secret === 'string' && secret !== '',
  )
  const scrub = (text: string): string =>
    storable(hidden.reduce((clean, secret) => clean.replaceAll(secret, '[secret]'), text).slice(0, MAX_TEXT_LENGTH))

  const detail: Fields = Object.fromEntries(KEPT_FIELDS.map((field) => [field, input[field]]))
  if (input.secrets !== undefined) detail.secretNames = Object.keys(secrets)
  if (typeof input.bundle === 'string') detail.bundleBytes = Buffer.byteLength(input.bundle)
  if (typeof result.description === 'string') detail.operation = { id: result.id, description: result.description }
  const json = JSON.stringify(detail, (_key, value: unknown) => (typeof value === 'string' ? scrub(value) : value))

  const subject = { ...fieldsOf(input.fault), ...input }
  const { partition, node, app, name, id } = subject
  return {
    target: scrub(firstText(partition, node, app, name, result.app, id, result.description, result.id)),
    detail: json.length > MAX_DETAIL_LENGTH ? JSON.stringify({ clipped: json.slice(0, MAX_DETAIL_LENGTH) }) : json,
    outcome: !end ? 'started' : !failure ? 'ok' : failure.code === 'forbidden' ? 'denied' : 'failed',
    error: failure && scrub(isUnsafe ? String(failure.code) : failure.message),
  }
}

/** The message of a method's error may quote its arguments, so only the fact is kept. */
function callFailure(result: Fields): Pick<WireError, 'code' | 'message'> | undefined {
  if (result.isOk !== false) return undefined
  return { message: result.isThrown ? 'The method threw' : `The call failed: ${String(fieldsOf(result.error).code)}` }
}
