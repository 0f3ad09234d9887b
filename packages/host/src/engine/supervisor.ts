import { setTimeout as delay } from 'node:timers/promises'
import {
  apiOver,
  type ClusterApi,
  type ClusterConnection,
  messageOf,
  RipstopError,
  type TelemetryBatch,
} from '@ripstop/core'
import type { Logger } from '../logger.js'
import { EngineThread, type ThreadOptions } from './engine-thread.js'
import type { Crash } from './protocol.js'

/** A drain takes 5 s at most and a stuck hook 30 s, by default. */
const STOP_TIMEOUT_MS = 45_000
const FIRST_BACKOFF_MS = 100
const MAX_BACKOFF_MS = 5_000
/** An engine that lived this long was not part of a crash loop. */
const STEADY_MS = 30_000
/** Two crashes quarantine an app, so a first start that needs many more has another cause. */
const MAX_CRASHES_BEFORE_READY = 10

/** Runs the engine in a worker thread, restarts it from disk when it dies, and stands for it in this thread. */
export class Supervisor implements ClusterConnection {
  readonly api = apiOver((method, input) => this.request(method, input))
  /** Resolves to the gateway's port when the engine first serves, and rejects if it cannot start. */
  readonly ready: Promise<number>
  private readonly listeners = new Set<(batch: TelemetryBatch) => void>()
  /** What happened before the first subscriber came. */
  private backlog?: TelemetryBatch[] = []
  private readonly stopping = new AbortController()
  private running!: Promise<void>
  private thread!: EngineThread
  private downReason = 'The engine is starting'

  constructor(
    private readonly options: ThreadOptions,
    private readonly logger: Logger,
  ) {
    this.ready = new Promise((resolve, reject) => {
      this.running = this.run(resolve).catch(reject)
    })
  }

  subscribe(listener: (batch: TelemetryBatch) => void): () => void {
    const backlog = this.backlog ?? []
    this.backlog = undefined
    this.listeners.add(listener)
    for (const batch of backlog) listener(batch)
    return () => void this.listeners.delete(listener)
  }

  async stop(): Promise<void> {
    this.stopping.abort()
    this.downReason = 'The engine has stopped'
    this.thread.stop()
    const deadline = setTimeout(() => {
      this.logger.warn(`The engine did not stop within ${STOP_TIMEOUT_MS / 1000} s, so it is being ended`)
      this.thread.kill({ kind: 'stopped' })
    }, STOP_TIMEOUT_MS)
    await this.running
    clearTimeout(deadline)
  }

  private request(method: keyof ClusterApi, input: unknown): Promise<unknown> {
    if (this.thread.isReady) return this.thread.request(method, input)
    return Promise.reject(new RipstopError('unavailable', this.downReason, { retryAfterMs: 1_000 }))
  }

  private async run(onReady: (gatewayPort: number) => void): Promise<void> {
    const { signal } = this.stopping
    let options = this.options
    let crash: Crash | undefined
    let hasServed = false
    for (let failures = 0; !signal.aborted; failures++) {
      const startedAt = performance.now()
      this.thread = new EngineThread(options, crash, {
        onReady: (port) => {
          options = { ...options, gateway: { ...options.gateway, port } }
          if (hasServed) this.logger.info('The engine is serving again')
          hasServed = true
          onReady(port)
        },
        onTelemetry: (batch) => this.publish(batch),
        onStrayError: (message) => this.logger.error(message),
      })
      const end = await this.thread.ended
      if (end.kind === 'stopped' || signal.aborted) return

      if (end.kind === 'crashed') crash = end.crash
      const reason = end.kind === 'crashed' ? end.crash.reason : messageOf(end.error)
      if (!hasServed && (end.kind === 'startFailed' || failures >= MAX_CRASHES_BEFORE_READY)) throw new Error(reason)
      this.downReason = `The engine is restarting. ${reason}`
      this.logger.error({ release: crash?.release }, this.downReason)

      if (performance.now() - startedAt > STEADY_MS) failures = 0
      const backoffMs = Math.min(MAX_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** failures)
      await delay(backoffMs, undefined, { signal }).catch(() => {})
    }
  }

  private publish(batch: TelemetryBatch): void {
    this.backlog?.push(batch)
    for (const listener of this.listeners) listener(batch)
  }
}
