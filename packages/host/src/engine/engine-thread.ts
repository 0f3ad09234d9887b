import { availableParallelism, totalmem } from 'node:os'
import { setFlagsFromString } from 'node:v8'
import { Worker } from 'node:worker_threads'
import { type ClusterApi, decodeError, messageOf, RipstopError, type TelemetryBatch } from '@ripstop/core'
import type { Crash, EngineConfig, FromEngine, ToEngine } from './protocol.js'
import { CUT_SOCKETS } from './sockets.js'
import { inspectThread } from './thread-inspector.js'
import { PULSE_MS, Vitals } from './vitals.js'
import { watchPulse } from './watchdog.js'

export interface ThreadOptions extends EngineConfig {
  /** Three quarters of the machine's or container's memory by default. */
  maxHeapMb?: number
}

export interface ThreadListener {
  onReady(gatewayPort: number): void
  onTelemetry(batch: TelemetryBatch): void
  onStrayError(message: string): void
}

export type ThreadEnd = { kind: 'stopped' } | { kind: 'startFailed'; error: Error } | { kind: 'crashed'; crash: Crash }

interface Pending {
  method: keyof ClusterApi
  resolve: (value: unknown) => void
  reject: (error: Error) => void
}

/** These change nothing and are asked all the time, so they fail early rather than wait out a stuck engine. */
const POLLS = new Set<keyof ClusterApi>(['authenticate', 'status', 'health', 'operation', 'upgrades'])
const YOUNG_HEAP_MB = 96

/** One life of the engine: a worker thread, from its start to its end. */
export class EngineThread {
  /** Resolves once the thread is gone and its files are closed. */
  readonly ended: Promise<ThreadEnd>
  isReady = false
  private readonly worker: Worker
  private readonly pending = new Map<number, Pending>()
  private nextId = 0
  private end?: ThreadEnd

  constructor(
    { maxHeapMb = defaultHeapMb(), ...config }: ThreadOptions,
    crash: Crash | undefined,
    private readonly listener: ThreadListener,
  ) {
    tuneCollector()
    const vitals = Vitals.create()
    this.worker = new Worker(new URL('./engine-worker.js', import.meta.url), {
      name: 'engine',
      workerData: { ...config, crash, vitals: vitals.buffer },
      resourceLimits: {
        maxOldGenerationSizeMb: maxHeapMb,
        maxYoungGenerationSizeMb: Math.min(YOUNG_HEAP_MB, maxHeapMb / 8),
      },
    })
    const stopWatching = watchPulse(this.worker.threadId, vitals, maxHeapMb, {
      onSlow: (silentMs) => this.failPolls(silentMs),
      onStuck: (stuck) => this.kill({ kind: 'crashed', crash: stuck }),
    })
    this.worker.on('message', (message: FromEngine) => this.receive(message))
    this.worker.on('error', (error: NodeJS.ErrnoException) => {
      const reason =
        error.code === 'ERR_WORKER_OUT_OF_MEMORY'
          ? `The engine ran out of its ${maxHeapMb} MB of memory (--max-heap)`
          : `The engine failed: ${messageOf(error)}`
      this.end ??= { kind: 'crashed', crash: { reason, release: vitals.release } }
    })
    this.ended = new Promise((resolve) => {
      this.worker.on('exit', (code) => {
        stopWatching()
        this.isReady = false
        for (const { method, reject } of this.pending.values()) reject(interrupted(method))
        resolve(this.end ?? { kind: 'crashed', crash: { reason: `The engine exited with code ${code}` } })
      })
    })
  }

  request(method: keyof ClusterApi, input: unknown): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const id = this.nextId++
      this.post({ type: 'request', id, method, input })
      this.pending.set(id, { method, resolve, reject })
    })
  }

  /** Drains and closes. An engine that is still starting has nothing to drain. */
  stop(): void {
    if (this.isReady) this.post({ type: 'stop' })
    else this.kill({ kind: 'stopped' })
  }

  /** Ends the thread whatever it is doing. */
  kill(end: ThreadEnd): void {
    if (this.end) return
    this.end = end
    this.isReady = false
    void inspectThread(this.worker.threadId, (ask) =>
      ask('Runtime.evaluate', { expression: `${CUT_SOCKETS}()` }),
    ).finally(() => this.terminate(end))
  }

  /** Only for a thread whose sockets are cut, as they are when it says that it is ending. */
  private terminate(end: ThreadEnd): void {
    this.end ??= end
    this.isReady = false
    void this.worker.terminate()
    // If the thread is evaluating for the inspector just then, only that evaluation ends.
    if (this.worker.threadId >= 0) setTimeout(() => this.terminate(end), PULSE_MS).unref()
  }

  private post(message: ToEngine): void {
    this.worker.postMessage(message)
  }

  private receive(message: FromEngine): void {
    switch (message.type) {
      case 'result':
        return this.take(message.id)?.resolve(message.value)
      case 'failure':
        return this.take(message.id)?.reject(decodeError(message.error))
      case 'telemetry':
        return this.listener.onTelemetry(message.batch)
      case 'strayError':
        return this.listener.onStrayError(message.message)
      case 'ready':
        this.isReady = !this.end
        return this.listener.onReady(message.gatewayPort)
      case 'startFailed':
        return this.terminate({ kind: 'startFailed', error: decodeError(message.error) })
      case 'exiting':
        return this.terminate({ kind: 'crashed', crash: message.crash })
      case 'stopped':
        return this.terminate({ kind: 'stopped' })
    }
  }

  private take(id: number): Pending | undefined {
    const pending = this.pending.get(id)
    this.pending.delete(id)
    return pending
  }

  private failPolls(silentMs: number): void {
    const message =
      `The engine has not answered for ${Math.round(silentMs / 1000)} s. ` +
      "If an app's code is spinning, the engine will be restarted."
    for (const [id, { method }] of this.pending) {
      if (POLLS.has(method)) this.take(id)?.reject(new RipstopError('unavailable', message, { retryAfterMs: 1_000 }))
    }
  }
}

function interrupted(method: keyof ClusterApi): RipstopError {
  return method === 'call'
    ? new RipstopError('outcomeUnknown', 'The engine stopped during the call, which may or may not have taken effect')
    : new RipstopError('unavailable', 'The engine stopped before it answered', { retryAfterMs: 1_000 })
}

function tuneCollector(): void {
  // After a burst of long transactions, V8 would put every later one's objects straight in the old generation,
  // where they keep the rest of their call alive. Young collections then take five times as long, for good.
  setFlagsFromString('--no-allocation-site-pretenuring')
  // It would also mark on four threads however few the cores, and calls and syncs would wait behind them.
  setFlagsFromString(`--concurrent-marking-max-worker-num=${Math.ceil(availableParallelism() / 2)}`)
}

function defaultHeapMb(): number {
  const bytes = Math.min(totalmem(), process.constrainedMemory() || Infinity)
  return Math.floor((bytes * 0.75) / 2 ** 20)
}
