import { RipstopError, type Role, type Timer } from '@ripstop/core'
import { ActorExecutor } from '../actors/actor-executor.js'
import type { Primary } from '../services/primary.js'
import type { Code, ReplicaHost } from '../services/replica-host.js'
import type { Owner } from '../services/scope.js'
import { ServiceExecutor, type Handler } from '../services/service-executor.js'
import { ServiceScope } from '../services/service-scope.js'
import { HookFailure, Hooks } from './hooks.js'
import { Listeners } from './listeners.js'

type HookName = 'create' | 'listeners' | 'run' | 'onOpen' | 'onClose' | 'onAbort' | 'onChangeRole' | 'onDataLoss'

export interface ObjectObserver {
  /** What its replica reports has changed. */
  onChange(): void
  onRunFailure(failure: HookFailure): void
  epoch(): number
}

const DEFAULT_STOP_TIMEOUT_MS = 30_000

/**
 * One life of a service's code on one replica, from `create` to its close or abort. Each async method is one
 * transition, with its hooks in order. They run one at a time, and reject with a `HookFailure`.
 */
export class ServiceObject implements Owner {
  readonly hooks: Hooks
  readonly listeners: Listeners
  readonly healthSequence = new Map<string, number>()
  isDiscarded = false
  locals: unknown = undefined
  primary: Primary | undefined = undefined
  role: Role = 'none'

  private readonly options: Partial<Record<HookName, Handler>> & { stopTimeoutMs?: number }
  /** The latest scope of each hook. Code may keep its `ctx`, whose signal then lasts as long as the object. */
  private readonly scopes = new Map<HookName, ServiceScope>()
  private readonly unfinished = new Set<ServiceScope>()
  private running?: { scope: ServiceScope; ended: Promise<void> }
  private deadline?: { at: number; timer: Timer }

  constructor(
    readonly host: ReplicaHost,
    readonly code: Code,
    private readonly observer: ObjectObserver,
  ) {
    // An actor type's hooks belong to its activations.
    this.options = code.definition.kind === 'actor' ? {} : (code.definition.options as ServiceObject['options'])
    this.hooks = new Hooks(this, () => observer.onChange())
    const describe = this.options.listeners && ((): unknown => this.invoke('listeners', this.scopeOf('listeners')))
    this.listeners = new Listeners(host, this.hooks, describe)
  }

  async openStateless(primary: Primary): Promise<void> {
    this.locals = await this.call('create')
    await this.listeners.open('all')
    this.startRun(undefined)
    try {
      await this.call('onOpen')
    } catch (failure) {
      if (!this.isDiscarded) await this.listeners.close()
      throw failure
    }
    this.primary = primary
    primary.serve(new ServiceExecutor(this, primary))
  }

  async closeStateless(): Promise<void> {
    await this.listeners.close()
    await this.stopRun()
    await this.call('onClose')
    this.discard()
  }

  async openStateful(): Promise<void> {
    this.locals = await this.call('create')
    await this.call('onOpen')
  }

  async becomeIdleSecondary(): Promise<void> {
    this.takeRole('idleSecondary')
    await this.call('onChangeRole', 'idleSecondary')
  }

  /** For a primary, whose writes are revoked by now, this is its demotion. */
  async becomeActiveSecondary(): Promise<void> {
    this.takeRole('activeSecondary')
    await this.listeners.close()
    await this.stopRun()
    if (this.primary) this.clearRenewedReports()
    this.primary = undefined
    await this.listeners.open('onSecondary')
    await this.call('onChangeRole', 'activeSecondary')
  }

  async repairDataLoss(primary: Primary): Promise<void> {
    this.primary = primary
    await this.call('onDataLoss')
  }

  async becomePrimary(primary: Primary): Promise<void> {
    this.takeRole('primary', primary.epoch)
    await this.listeners.close()
    this.primary = primary
    await this.listeners.open('all')
    if (primary.isWritable) this.startRun(primary)
    await this.call('onChangeRole', 'primary')
    if (!primary.isWritable) return
    primary.serve(new (this.code.definition.kind === 'actor' ? ActorExecutor : ServiceExecutor)(this, primary))
  }

  async closeStateful(isDropped: boolean): Promise<void> {
    await this.listeners.close()
    if (isDropped) {
      await this.stopRun()
      this.takeRole('none')
      await this.call('onChangeRole', 'none')
    }
    await this.call('onClose')
    await this.stopRun()
    this.discard()
  }

  /** The last resort, which waits for nothing. Without `isHookRun`, the node has crashed. */
  abort(isHookRun = true): void {
    if (this.isDiscarded) return
    const isStateless = this.code.definition.kind === 'stateless'
    if (isStateless) this.cancelRun()
    this.listeners.abort()
    this.hooks.abandonAll()
    // Its span shows a failure, and there is nothing more to do about one.
    if (isHookRun) this.call('onAbort').catch(() => undefined)
    this.cancelRun()
    this.discard()
  }

  /** Tells the hooks that are running that their work is no longer wanted. */
  interrupt(): void {
    for (const scope of this.unfinished) scope.cancel(this.cancellation())
  }

  /** Gives the current transition `stopTimeoutMs` from now, or `capMs`, unless it has less already. */
  setDeadline(capMs: number): void {
    const { clock } = this.host
    const delayMs = Math.min(capMs, this.options.stopTimeoutMs ?? DEFAULT_STOP_TIMEOUT_MS)
    const at = clock.monotonic() + delayMs
    if (this.deadline && this.deadline.at <= at) return
    this.clearDeadline()
    this.deadline = { at, timer: clock.setTimer(delayMs, () => this.abort()) }
  }

  clearDeadline(): void {
    this.deadline?.timer.cancel()
    this.deadline = undefined
  }

  private async call(name: HookName, ...args: unknown[]): Promise<unknown> {
    if (this.isDiscarded) throw new HookFailure(name, 'abandoned')
    if (!this.options[name]) return undefined
    const scope = this.scopeOf(name)
    this.unfinished.add(scope)
    try {
      return await this.hooks.run(name, () => this.invoke(name, scope, args))
    } finally {
      this.unfinished.delete(scope)
    }
  }

  private invoke(name: HookName, scope: ServiceScope, args: unknown[] = []): unknown {
    return this.options[name]?.(scope.context(), ...args)
  }

  private scopeOf(name: HookName): ServiceScope {
    const scope = new ServiceScope(this, name)
    this.scopes.set(name, scope)
    return scope
  }

  private startRun(primary: Primary | undefined): void {
    if (!this.options.run || this.isDiscarded) return
    const scope = new ServiceScope(this, 'run', primary)
    // Writes are revoked before the signal aborts, so a stop may reach `run` as an error of either.
    const isCancellation = (error: unknown): boolean =>
      (scope.cancellation !== undefined || primary?.isWritable === false) &&
      (error instanceof RipstopError || (error as Error | null)?.name === 'AbortError')
    const ended = this.hooks
      .run('run', () => this.invoke('run', scope), { isBackground: true, isCancellation })
      .then(
        () => undefined,
        (failure: HookFailure) => {
          if (failure.kind === 'abandoned') throw failure
          this.observer.onRunFailure(failure)
        },
      )
    // Only `stopRun` has a use for its abandonment.
    ended.catch(() => undefined)
    this.running = { scope, ended }
  }

  private cancelRun(): void {
    if (!this.running || this.running.scope.cancellation) return
    const { cause } = this.hooks
    this.host.emit({ type: 'cancellation', cause, message: `The signal of run was aborted: ${cause}` })
    this.running.scope.cancel(this.cancellation())
  }

  private async stopRun(): Promise<void> {
    if (!this.running) return
    this.cancelRun()
    this.hooks.awaitHook('run')
    await this.running.ended
    this.running = undefined
  }

  /** The `run` and the calls that renewed them have moved on, so their silence must not become an error here. */
  private clearRenewedReports(): void {
    const { health } = this.host
    for (const { source, property, expiresAt, removeWhenExpired } of health.list())
      if (source === 'app' && expiresAt !== undefined && !removeWhenExpired) health.clear(source, property)
  }

  private cancellation(): RipstopError {
    return new RipstopError('cancelled', `${this.host.service} was told to stop: ${this.hooks.cause}`)
  }

  private takeRole(role: Role, epoch = this.observer.epoch()): void {
    const { role: previousRole, hooks, code } = this
    if (role === previousRole) return
    this.role = role
    const { cause } = hooks
    const message = `${this.host.node} went from ${previousRole} to ${role}: ${cause}`
    this.host.emit({ type: 'role', role, previousRole, epoch, version: code.appInfo.version, cause, message })
    this.observer.onChange()
  }

  private discard(): void {
    if (this.isDiscarded) return
    this.isDiscarded = true
    this.primary = undefined
    this.clearDeadline()
    for (const scope of this.scopes.values()) scope.cancel(this.cancellation())
    this.takeRole('none')
    this.host.health.clear('app')
  }
}
