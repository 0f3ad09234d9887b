import { messageOf, randomId, type Operation, type Wait } from '@ripstop/core'
import type { Environment } from '../environment.js'
import type { Records } from './records.js'

const KEPT_OPERATIONS = 1_000
const DEFAULT_TIMEOUT_MS = 120_000

/** Gives what the operation waits for, or nothing once it is done. A throw fails it. */
export type Progress = () => string | Omit<Wait, 'since'> | undefined

interface Running {
  operation: Operation
  progress: Progress
  deadline: number
}

/**
 * Long work that operators follow. What is in the records goes on without its operation. A move's later steps are not
 * there yet, so they end with this manager.
 */
export class Operations {
  private readonly all = new Map<string, Operation>()
  private readonly running = new Set<Running>()

  constructor(
    private readonly environment: Pick<Environment, 'clock' | 'random'>,
    private readonly records: Records,
  ) {}

  find(id: string): Operation | undefined {
    const operation = this.all.get(id)
    return operation && { ...operation }
  }

  /** Resolves once the records that begin the work are durable. */
  async start(
    description: string,
    progress: Progress = () => undefined,
    { id = `op-${randomId(this.environment.random)}`, timeoutMs = DEFAULT_TIMEOUT_MS } = {},
  ): Promise<Operation> {
    const { clock } = this.environment
    const operation: Operation = { id, description, state: 'running', startedAt: clock.now() }
    await this.records.synced()
    this.all.set(id, operation)
    for (const [oldId, { state }] of this.all) {
      if (this.all.size <= KEPT_OPERATIONS) break
      if (state !== 'running') this.all.delete(oldId)
    }
    const running = { operation, progress, deadline: clock.monotonic() + timeoutMs }
    this.running.add(running)
    this.check(running)
    return { ...operation }
  }

  checkAll(): void {
    for (const running of this.running) this.check(running)
  }

  private check(running: Running): void {
    const { clock } = this.environment
    const { operation } = running
    const end = (error?: string): void => {
      this.running.delete(running)
      const state = error === undefined ? 'succeeded' : 'failed'
      Object.assign(operation, { state, error, endedAt: clock.now(), waiting: undefined })
    }
    try {
      const progress = running.progress()
      if (progress === undefined) return end()
      const wait = typeof progress === 'string' ? { for: progress } : progress
      if (clock.monotonic() >= running.deadline)
        return end(`It is still waiting for ${wait.for}. ${wait.wayOut ?? ''}`.trim())
      operation.waiting = {
        since: operation.waiting?.for === wait.for ? operation.waiting.since : clock.now(),
        ...wait,
      }
    } catch (error) {
      end(messageOf(error))
    }
  }
}
