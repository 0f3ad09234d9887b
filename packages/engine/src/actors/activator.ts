import { messageOf } from '@ripstop/core'
import type { CallOutcome } from '../routing/front.js'
import { describeActor } from '../services/dead-letters.js'
import { DONE, thrown, type Invocation } from '../services/invocation.js'
import type { ReplicaHost } from '../services/replica-host.js'
import { EXISTENCE, type Activation } from './activation.js'
import { TurnContext } from './actor-context.js'
import type { ActorExecutor, Work } from './actor-executor.js'
import { LocalTurn } from './timers.js'

/** Activates and deactivates a primary's actors, and runs the hooks that go with that. */
export class Activator {
  active = 0
  private readonly host: ReplicaHost

  constructor(private readonly executor: ActorExecutor) {
    this.host = executor.primary.host
  }

  /** Runs the first turn of an actor that is not active. */
  begin(activation: Activation, invocation: Invocation, work: Work, now: number): void {
    const { executor } = this
    if (executor.options.create || executor.options.onActivate)
      return void this.beginWithHooks(activation, invocation, work)
    this.activate(activation, now)
    executor.run(executor.enter(activation, invocation), work)
  }

  /** Resolves when it is done, or was called off. */
  deactivate(activation: Activation, isWanted: () => boolean): Promise<unknown> | undefined {
    const { executor } = this
    if (activation.isIdle && !executor.options.onDeactivate && executor.primary.isServing) {
      this.retire(activation)
      executor.evictIfUnused(activation)
      return undefined
    }
    return new Promise((onEnd) => executor.primary.submit(this.deactivation(activation, isWanted, onEnd)))
  }

  /** Runs a deactivation, or a deletion, which deactivates first. */
  end(activation: Activation, invocation: Invocation = this.deactivation(activation)): void {
    const { executor } = this
    const finish = (): void => {
      this.retire(activation)
      const turn = executor.enter(activation, invocation)
      turn.isDestroying = invocation.kind === 'delete'
      turn.leave()
      if (!executor.primary.isWritable) return
      executor.activity.endTrace(invocation.trace, DONE)
      executor.primary.conclude(invocation, DONE, executor.commit(turn), activation.seen)
      executor.pump(activation)
    }
    if (activation.isActive && executor.options.onDeactivate)
      void this.runOnDeactivate(activation, invocation).then(finish)
    else finish()
  }

  /** The role has ended. Gives whether it started an `onDeactivate`, which nothing waits for. */
  dismiss(activation: Activation, isGraceful: boolean): boolean {
    this.executor.timers.clear(activation)
    if (!activation.isActive) return false
    this.host.counters.deactivations++
    if (!isGraceful || !this.executor.options.onDeactivate || activation.turn) return false
    void this.runOnDeactivate(activation, this.deactivation(activation))
    return true
  }

  private activate(activation: Activation, now: number): void {
    const { executor } = this
    activation.isActive = true
    this.active++
    executor.activity.noteChange(activation, 'activated', now)
    // On a full disk, a read must still be served.
    if (activation.read(EXISTENCE) !== undefined || this.host.refusalOfGrowth()) return
    executor.write(activation, executor.primary.writer.begin(), new Map([[EXISTENCE, '']]))
  }

  private async beginWithHooks(activation: Activation, invocation: Invocation, work: Work): Promise<void> {
    const { executor } = this
    const { activity, options } = executor
    const turn = executor.enter(activation, invocation, 'activate')
    const trace = activity.trace(invocation, 'activate', 'onActivate')
    if (trace) trace.startedAt = trace.queuedAt
    let outcome = DONE
    try {
      const context = new TurnContext(turn)
      activation.locals = await options.create?.(context as never)
      await options.onActivate?.(context)
    } catch (error) {
      outcome = thrown(error)
    }
    activity.endTrace(trace, outcome)
    if (!outcome.isOk || !executor.primary.isWritable) {
      executor.timers.clear(activation)
      activation.locals = undefined
      return executor.finish(turn, outcome)
    }
    turn.leave()
    this.activate(activation, this.host.clock.now())
    executor.commit(turn)
    const next = executor.enter(activation, invocation)
    if (turn.cancellation) next.cancel(turn.cancellation)
    executor.run(next, work)
  }

  private deactivation(
    { key }: Activation,
    isWanted = (): boolean => true,
    onEnd?: (outcome?: CallOutcome) => void,
  ): LocalTurn {
    const id = this.executor.timers.nextId()
    return new LocalTurn('deactivate', id, 'onDeactivate', key, this.host.clock.now(), { isWanted, onEnd })
  }

  /** Leaves its turn in place, so that nothing starts before the caller has retired the activation. */
  private async runOnDeactivate(activation: Activation, invocation: Invocation): Promise<void> {
    const { executor, host } = this
    executor.timers.clear(activation)
    const turn = executor.enter(activation, invocation, 'deactivate')
    try {
      await executor.options.onDeactivate?.(new TurnContext(turn))
    } catch (error) {
      host.log('error', `onDeactivate of ${describeActor(host.service, activation.key)} threw: ${messageOf(error)}`)
    }
  }

  private retire(activation: Activation): void {
    const hook = activation.turn?.stack().find((turn) => turn.hook === 'deactivate')
    hook?.leave()
    if (!activation.isActive) return
    this.executor.timers.clear(activation)
    activation.isActive = false
    activation.locals = undefined
    this.active--
    this.executor.activity.noteChange(activation, 'deactivated', this.host.clock.now())
  }
}
