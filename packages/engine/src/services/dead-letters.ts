import { decodePart, formatKey, RipstopError, type WireError } from '@ripstop/core'
import { retryDelayMs } from '@ripstop/resilience'
import type { CallOutcome } from '../routing/front.js'
import { SystemTable } from '../state/store.js'
import type { Batch } from '../state/writer.js'
import { Throttle } from '../throttle.js'
import type { DurableInvocation, DurableMessage } from './inbox.js'
import type { Primary } from './primary.js'

const SOURCE = 'System.DeadLetters'
/** For work that could not even start, as when this version lacks its method for the length of an upgrade. */
const NOT_STARTED_RETRY_MS = 1_000
const KEPT_ATTEMPTS = 20

export function describeActor(type: string, actor: string | undefined): string {
  return actor === undefined ? type : `${type} ${formatKey(decodePart(actor, 0)[0])}`
}

/** Decides what becomes of a failed message or reminder, and keeps those whose retries are spent. */
export class DeadLetters {
  private reported = 0
  private readonly events = new Throttle()
  private readonly resolving = new Set<string>()

  constructor(private readonly primary: Primary) {}

  /** Gives the next attempt, if there is to be one. Otherwise the work has succeeded, or was parked in `batch`. */
  judge(
    batch: Batch,
    invocation: DurableInvocation,
    outcome: CallOutcome,
  ): { message: DurableMessage; delayMs: number } | undefined {
    const { host, executor } = this.primary
    const { message } = invocation
    const policy = message.kind === 'send' ? 'sends' : 'reminders'
    const now = host.clock.now()
    const number = message.attempts.length + 1
    const elapsedMs = now - (message.attempts[0]?.at ?? invocation.receivedAt)
    if (outcome.isOk) {
      host.policies.recordAttempt(policy, { number, elapsedMs })
      const { scope } = invocation
      if (scope?.ordinals) batch.after((isCommitted) => isCommitted && scope.releaseCalls())
      return undefined
    }
    if (!outcome.isThrown && outcome.error.isTransient) return { message, delayMs: NOT_STARTED_RETRY_MS }
    const { error } = outcome
    const retry = host.policies.retryOf(policy, executor?.code.app.policies ?? {})
    // Long histories keep their length, which counts the attempts, but not their details.
    const earlier = message.attempts.map((attempt, index) =>
      index === number - KEPT_ATTEMPTS
        ? { ...attempt, error: { name: attempt.error.name, message: '', isTransient: false } }
        : attempt,
    )
    const failed = { ...message, attempt: message.attempt + 1, attempts: [...earlier, { at: now, error }] }
    const delayMs =
      number < retry.maxAttempts ? retryDelayMs(retry, number, host.random, error.retryAfterMs) : undefined
    host.policies.recordAttempt(policy, { number, elapsedMs, error, retryInMs: delayMs })
    if (delayMs !== undefined) return { message: failed, delayMs }
    this.park(batch, failed, error, now)
    return undefined
  }

  async resolve(id: string, action: 'retry' | 'drop'): Promise<void> {
    const { host, writer, inbox } = this.primary
    const row = host.store.rows(SystemTable.deadLetters).get(id)
    if (row === undefined || this.resolving.has(id))
      throw new RipstopError('notFound', `${host.partition.id} has no dead letter ${id}`)
    const batch = writer.begin()
    batch.put(SystemTable.deadLetters, id, undefined)
    if (action === 'retry')
      inbox.add(batch, 'operator', { ...(JSON.parse(row) as DurableMessage), attempts: [], isForced: true })
    this.resolving.add(id)
    const isCommitted = await batch.settled()
    this.resolving.delete(id)
    if (!isCommitted)
      throw new RipstopError(
        'outcomeUnknown',
        'The primary changed meanwhile. Look whether the dead letter is still there',
      )
  }

  tick(): void {
    const { health, store } = this.primary.host
    const count = store.rows(SystemTable.deadLetters).size
    if (count === this.reported) return
    this.reported = count
    if (count === 0) return health.clear(SOURCE)
    const description = `${count} ${count === 1 ? 'message or reminder has' : 'messages or reminders have'} used up every retry. Retry or drop them under Dead letters, or with \`ripstop dead-letters\``
    health.set({ source: SOURCE, property: 'Dead letters', state: 'warning', description })
  }

  stop(): void {
    this.primary.host.health.clear(SOURCE)
  }

  private park(batch: Batch, message: DurableMessage, error: WireError, now: number): void {
    const { host, writer } = this.primary
    batch.put(SystemTable.deadLetters, writer.nextOrder(), JSON.stringify(message))
    const text = `${describeActor(host.service, message.actor)}: the ${message.kind} "${message.name}" failed ${message.attempts.length} times and became a dead letter: ${error.message}`
    host.log('error', text)
    if (!this.events.admits(now)) return
    batch.after((isCommitted) => isCommitted && host.emit({ type: 'deadLetter', severity: 'warning', message: text }))
  }
}
