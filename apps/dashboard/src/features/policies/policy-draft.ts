import type { PolicySettings, RetryOptions } from '@ripstop/core'
import { durationText, parseDuration } from '@/lib/format'

const COUNT_FIELDS = ['maxAttempts', 'retriesPerMinute', 'failures', 'successesToClose'] as const
const DURATION_FIELDS = [
  'baseMs',
  'incrementMs',
  'maxMs',
  'attemptTimeoutMs',
  'deadlineMs',
  'windowMs',
  'probeAfterMs',
] as const

export type NumberField = (typeof COUNT_FIELDS)[number] | (typeof DURATION_FIELDS)[number]

/** A policy as the editor's fields hold it. An empty field is unset. */
export type PolicyDraft = Record<NumberField, string> & { strategy: RetryOptions['strategy']; jitter: boolean }

export type DraftErrors = Partial<Record<NumberField, string>>

export function isCountField(field: NumberField): boolean {
  return (COUNT_FIELDS as readonly string[]).includes(field)
}

/** The waits that mean something under each strategy. */
export const WAIT_FIELDS: Record<RetryOptions['strategy'], NumberField[]> = {
  exponential: ['baseMs', 'maxMs'],
  incremental: ['baseMs', 'incrementMs', 'maxMs'],
  regular: ['baseMs'],
  immediate: [],
}

export function draftOf({ retry, budget, breaker, ...limits }: PolicySettings): PolicyDraft {
  const numbers: Partial<Record<NumberField, number>> = { ...limits, ...retry, ...budget, ...breaker }
  const texts = [...COUNT_FIELDS, ...DURATION_FIELDS].map((field) => {
    const value = numbers[field]
    return [field, value === undefined ? '' : isCountField(field) ? String(value) : durationText(value)]
  })
  return {
    ...(Object.fromEntries(texts) as Record<NumberField, string>),
    strategy: retry?.strategy ?? 'exponential',
    jitter: retry?.jitter ?? true,
  }
}

/** Reads the fields. Whether the numbers make a sound policy is for the server to say. */
export function readDraft(draft: PolicyDraft): { settings: PolicySettings; errors: DraftErrors } {
  const errors: DraftErrors = {}
  const isSet = (field: NumberField): boolean => draft[field].trim() !== ''

  function optional(field: NumberField): number | undefined {
    if (!isSet(field)) return undefined
    const text = draft[field].trim()
    const value = isCountField(field) ? (/^\d{1,15}$/.test(text) ? Number(text) : undefined) : parseDuration(text)
    if (value === undefined)
      errors[field] = isCountField(field) ? 'Give a whole number.' : 'Give a time, such as 500ms or 5s.'
    return value
  }
  function required(field: NumberField): number {
    if (!isSet(field)) errors[field] = 'This is needed too.'
    return optional(field) ?? 0
  }

  const { strategy, jitter } = draft
  const waits = WAIT_FIELDS[strategy]
  const settings: PolicySettings = {
    attemptTimeoutMs: optional('attemptTimeoutMs'),
    deadlineMs: optional('deadlineMs'),
  }
  if (isSet('maxAttempts') || waits.some(isSet)) {
    settings.retry = {
      strategy,
      maxAttempts: required('maxAttempts'),
      ...Object.fromEntries(waits.map((field) => [field, optional(field)])),
      ...(!jitter && { jitter }),
    }
  }
  if (isSet('retriesPerMinute')) settings.budget = { retriesPerMinute: required('retriesPerMinute') }
  if ((['failures', 'windowMs', 'probeAfterMs', 'successesToClose'] as const).some(isSet)) {
    settings.breaker = {
      failures: required('failures'),
      windowMs: required('windowMs'),
      probeAfterMs: required('probeAfterMs'),
      successesToClose: optional('successesToClose'),
    }
  }
  return { settings, errors }
}

/** Only the parts that differ from the app's own, so that a later version's changes to the rest still apply. */
export function overrideOf(settings: PolicySettings, defined: PolicySettings): PolicySettings {
  const own = readDraft(draftOf(defined)).settings
  return Object.fromEntries(
    Object.entries(settings).filter(
      ([part, value]) =>
        value !== undefined && JSON.stringify(value) !== JSON.stringify(own[part as keyof PolicySettings]),
    ),
  )
}
