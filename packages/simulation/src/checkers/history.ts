import { encodeError, type ErrorCode } from '@ripstop/core'
import { formatTime } from '../world/trace.js'
import { Violation } from './violation.js'

/** One request of a client. `failed` means that it certainly had no effect. */
export interface Call<Result = unknown> {
  id: number
  description: string
  /** Positions in one sequence of all starts and ends. An unknown outcome never ends. */
  start: number
  end: number
  startedAtMs: number
  outcome: 'ok' | 'failed' | 'unknown'
  result?: Result
  error?: string
  /** Made by code on a primary, which no router shields from a change of role. */
  isFromInside?: boolean
}

/** The instant of a backup: after `start` and before `end`, in the positions of `Call`. */
export interface Cut {
  start: number
  end: number
}

/** The code of the errors that workloads throw on purpose. */
export const ON_PURPOSE = 'onPurpose'

const REFUSALS: ReadonlySet<unknown> = new Set<ErrorCode | typeof ON_PURPOSE>([
  'unavailable',
  'overloaded',
  'storageFull',
  'timeout',
  'lockTimeout',
  'deadlock',
  'transactionFaulted',
  'notPrimary',
  'notReadable',
  'objectClosed',
  'cancelled',
  ON_PURPOSE,
])

export interface HistoryHost {
  nowMs(): number
  note(text: string): void
  fail(violation: Violation): void
}

/** What clients asked and what they were told. */
export class History {
  readonly calls: Call[] = []
  private position = 0

  constructor(private readonly host: HistoryHost) {}

  mark(): number {
    return this.position++
  }

  begin<Result>(description: string): Call<Result> {
    const call: Call<Result> = {
      id: this.calls.length + 1,
      description,
      start: this.mark(),
      end: Infinity,
      startedAtMs: this.host.nowMs(),
      outcome: 'unknown',
    }
    this.calls.push(call)
    return call
  }

  /** Never rejects. An error that no fault explains fails the run. */
  async complete<Result>(call: Call<Result>, send: () => Promise<Result>): Promise<void> {
    try {
      call.result = await send()
      call.outcome = 'ok'
    } catch (thrown) {
      const { code, message, stack = message } = encodeError(thrown)
      call.error = `${code}: ${message}`
      if (REFUSALS.has(code)) call.outcome = 'failed'
      else if (code !== 'outcomeUnknown')
        this.host.fail(new Violation('unexpected error', `${describeCall(call)}\n${stack}`))
    }
    if (call.outcome !== 'unknown') call.end = this.mark()
    this.host.note(describeCall(call))
  }
}

export function describeCall({ id, description, startedAtMs, outcome, error }: Call): string {
  return `#${id} ${description}, sent at ${formatTime(startedAtMs)}: ${outcome}${error ? ` (${error})` : ''}`
}

/** What may be said of a call in a backup: it is in if it ended before, and out if it began after. */
export function asOf<Result>(call: Call<Result>, cut: Cut | undefined): Call<Result> {
  if (!cut || call.end < cut.start || call.outcome === 'failed') return call
  return { ...call, result: undefined, end: Infinity, outcome: call.start > cut.end ? 'failed' : 'unknown' }
}

/** Holds the number of times that a call's effect is found against what its client was told. */
export function checkApplied(call: Call, times: number, where: string): void {
  if (times > 1) throw new Violation('applied twice', `${where} has ${times} times ${describeCall(call)}`)
  if (times === 0 && call.outcome === 'ok') throw new Violation('lost write', `${where} lacks ${describeCall(call)}`)
  if (times === 1 && call.outcome === 'failed')
    throw new Violation('failed call applied', `${where} has ${describeCall(call)}`)
}

export function countEach<Item>(items: Iterable<Item>): (item: Item) => number {
  const counts = new Map<Item, number>()
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1)
  return (item) => counts.get(item) ?? 0
}
