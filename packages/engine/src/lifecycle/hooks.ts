import { encodeError, messageOf, randomId, type Timer, type Wait } from '@ripstop/core'
import { redactError } from '../services/invocation.js'
import type { Owner } from '../services/scope.js'

export const LIFECYCLE_SOURCE = 'System.Lifecycle'
/** A failure shows for this long, so that one restart that happens to work does not hide it. */
export const FAILURE_LIFETIME_MS = 60_000
const SLOW_HOOK_SOURCE = 'System.SlowHook'
const SLOW_HOOK_MS = 15_000

/** A hook threw, or was given up on. */
export class HookFailure extends Error {
  /** As JSON, for a log line. */
  readonly stackOfCause: string | undefined

  constructor(
    readonly hook: string,
    readonly kind: 'threw' | 'abandoned',
    error?: unknown,
  ) {
    super(kind === 'threw' ? `${hook} threw: ${messageOf(error)}` : `${hook} did not end in time, and was abandoned`)
    this.stackOfCause = kind === 'threw' ? JSON.stringify({ stack: encodeError(error).stack }) : undefined
  }
}

interface RunningHook {
  readonly name: string
  /** Unset for a `run` that nobody has asked to stop. */
  awaitedSince?: number
  warning?: Timer
  end(outcome: 'abandoned'): void
}

export interface HookOptions {
  /** Nothing waits for it until `awaitHook`. */
  isBackground?: boolean
  /** Tells a clean exit by way of a throw. */
  isCancellation?(error: unknown): boolean
}

/** Runs the hooks of one service object, puts their spans on the timeline, and names the one that is stuck. */
export class Hooks {
  /** Why the hooks that start now are run. */
  cause = ''
  private readonly running = new Set<RunningHook>()

  constructor(
    private readonly owner: Owner,
    private readonly onChange: () => void,
  ) {}

  get waiting(): Wait | undefined {
    for (const { name, awaitedSince } of this.running) {
      if (awaitedSince === undefined) continue
      const what = name === 'run' ? 'run to honour its signal' : `${name} to return`
      const wayOut =
        'It is abandoned stopTimeoutMs after its replica is told to stop, as by `ripstop fault restart-replica`'
      return { for: `${this.owner.host.service}'s ${what} on ${this.owner.host.node}`, since: awaitedSince, wayOut }
    }
    return undefined
  }

  /** Calls `work` before it returns. Rejects only with a `HookFailure`. */
  run<Result>(name: string, work: () => Result, options: HookOptions = {}): Promise<Awaited<Result> | undefined> {
    const { host, code } = this.owner
    const startedAt = host.clock.now()
    const span = { span: randomId(host.random), hook: name, version: code.appInfo.version, cause: this.cause }
    host.emit({ type: 'hookStarted', ...span, message: `${name} started` })
    return new Promise((resolve, reject) => {
      const end = (outcome: 'ok' | 'error' | 'cancelled' | 'abandoned', result?: unknown): void => {
        if (!this.running.delete(hook)) return
        hook.warning?.cancel()
        host.health.clear(SLOW_HOOK_SOURCE, name)
        const isFailure = outcome === 'error' || outcome === 'abandoned'
        const failure = isFailure ? new HookFailure(name, outcome === 'error' ? 'threw' : outcome, result) : undefined
        host.emit({
          type: 'hookEnded',
          ...span,
          startedAt,
          outcome,
          error: outcome === 'error' ? redactError(encodeError(result), host) : undefined,
          severity: outcome === 'error' ? 'error' : outcome === 'abandoned' ? 'warning' : 'info',
          message: failure?.message ?? `${name} ${outcome === 'ok' ? 'ended' : 'was cancelled'}`,
        })
        this.onChange()
        if (failure) reject(failure)
        else resolve(outcome === 'ok' ? (result as Awaited<Result>) : undefined)
      }
      const hook: RunningHook = { name, end }
      this.running.add(hook)
      if (!options.isBackground) this.watch(hook)
      code.enter()
      new Promise((start) => start(work())).then(
        (result) => end('ok', result),
        (error: unknown) => end(options.isCancellation?.(error) ? 'cancelled' : 'error', error),
      )
    })
  }

  awaitHook(name: string): void {
    for (const hook of this.running) if (hook.name === name && hook.awaitedSince === undefined) this.watch(hook)
  }

  /** Stops waiting for them. Their code may go on, but the object's fence keeps it from reaching anything. */
  abandonAll(): void {
    for (const hook of this.running) hook.end('abandoned')
  }

  private watch(hook: RunningHook): void {
    const { clock, health } = this.owner.host
    hook.awaitedSince = clock.now()
    hook.warning = clock.setTimer(SLOW_HOOK_MS, () => {
      const problem = hook.name === 'run' ? 'has ignored its signal' : 'has been running'
      const description = `${hook.name} of version ${this.owner.code.appInfo.version} ${problem} for over ${SLOW_HOOK_MS / 1_000} s`
      health.set({ source: SLOW_HOOK_SOURCE, property: hook.name, state: 'warning', description })
    })
    this.onChange()
  }
}
