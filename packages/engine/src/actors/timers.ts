import { randomId, type Timer } from '@ripstop/core'
import type { Schedule } from '@ripstop/sdk'
import type { CallOutcome } from '../routing/front.js'
import { describeActor } from '../services/dead-letters.js'
import { Invocation } from '../services/invocation.js'
import type { Primary } from '../services/primary.js'
import type { Activation } from './activation.js'

/** A turn that the runtime asks for, and that no failover repeats. */
export class LocalTurn extends Invocation {
  readonly args = '[]'
  override isRepeatable = false
  override mayHaveRun = false

  constructor(
    readonly kind: 'timer' | 'deactivate',
    readonly id: string,
    readonly name: string,
    readonly actor: string,
    now: number,
    readonly handlers: { isWanted(): boolean; run?: (ctx: unknown) => unknown; onEnd?(outcome?: CallOutcome): void },
  ) {
    super(now)
  }

  override isWanted(): boolean {
    return this.handlers.isWanted()
  }

  conclude(outcome: CallOutcome): void {
    this.handlers.onEnd?.(outcome)
  }

  withdraw(): void {
    this.handlers.onEnd?.()
  }
}

/** The timers of a primary's actors. A name is set again by replacing its timer. */
export class Timers {
  private readonly idPrefix: string
  private firings = 0

  constructor(private readonly primary: Primary) {
    this.idPrefix = `t${randomId(primary.host.random)}-`
  }

  nextId(): string {
    return this.idPrefix + String(++this.firings)
  }

  set(activation: Activation, name: string, { dueMs, periodMs }: Schedule, run: (ctx: unknown) => unknown): void {
    const { primary } = this
    const { host } = primary
    this.delete(activation, name)
    const isWanted = (): boolean => activation.timers?.get(name) === registration
    const onEnd = (outcome?: CallOutcome): void => {
      if (outcome && !outcome.isOk)
        host.log(
          'error',
          `The timer "${name}" of ${describeActor(host.service, activation.key)} threw: ${outcome.error.message}`,
          outcome.error.stack && JSON.stringify({ stack: outcome.error.stack }),
        )
      if (!isWanted()) return
      if (periodMs === undefined || !outcome) this.delete(activation, name)
      else timer = host.clock.setTimer(periodMs, fire)
    }
    const fire = (): void =>
      primary.submit(
        new LocalTurn('timer', this.nextId(), name, activation.key, host.clock.now(), { isWanted, run, onEnd }),
      )
    let timer = host.clock.setTimer(dueMs, fire)
    const registration: Timer = { cancel: () => timer.cancel() }
    ;(activation.timers ??= new Map()).set(name, registration)
  }

  delete(activation: Activation, name: string): boolean {
    activation.timers?.get(name)?.cancel()
    return activation.timers?.delete(name) ?? false
  }

  clear(activation: Activation): void {
    for (const timer of activation.timers?.values() ?? []) timer.cancel()
    activation.timers = undefined
  }
}
