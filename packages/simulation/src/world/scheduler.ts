import type { Timer } from '@ripstop/core'
import { TaskQueue } from './task-queue.js'
import { Trace } from './trace.js'

/** Whose work a task is: a node, the manager or the gateway of one engine process, or the test itself. */
export class Owner {
  isDead = false
  /** Present while paused: the tasks that have come due meanwhile. */
  held: Task[] | undefined

  constructor(readonly name: string) {}
}

class Task implements Timer {
  constructor(
    readonly atMs: number,
    readonly order: number,
    readonly owner: Owner,
    public callback: (() => void) | undefined,
  ) {}

  cancel(): void {
    this.callback = undefined
  }
}

/** Called as the simulation takes the thread; the result is called as it gives the thread back. */
export type EnterSimulation = () => () => void

const TASKS_PER_TURN = 500
const realSetImmediate = setImmediate

/**
 * Runs tasks one at a time in virtual time. Node drains promises and ticks between two immediates without going
 * round the event loop, so a turn queues many immediates at once, and nothing real can run among them.
 */
export class Scheduler {
  readonly trace = new Trace()
  readonly tester = new Owner('test')
  nowMs = 0
  taskCount = 0
  /** The owner of the running task, and of the promise callbacks that follow it. */
  current = this.tester
  private readonly queue = new TaskQueue<Task>()
  private nextOrder = 0
  private realWork: (() => Promise<void>)[] = []
  private ending: { error?: unknown } | undefined

  schedule(owner: Owner, delayMs: number, callback: () => void): Timer {
    const task = new Task(this.nowMs + delayMs, this.nextOrder++, owner, callback)
    this.queue.push(task)
    return task
  }

  sleep(delayMs: number): Promise<void> {
    return new Promise((resolve) => this.schedule(this.tester, delayMs, resolve))
  }

  pause(owner: Owner): void {
    owner.held ??= []
  }

  resume(owner: Owner): void {
    const held = owner.held ?? []
    owner.held = undefined
    for (const task of held) this.schedule(owner, 0, () => task.callback?.())
  }

  /** Stops virtual time while `work` uses the real world, so that how long it takes changes nothing. */
  outside<Result>(work: () => Result | Promise<Result>): Promise<Result> {
    return new Promise((resolve) => {
      this.realWork.push(async () => {
        const result = Promise.resolve().then(work)
        await Promise.allSettled([result])
        this.schedule(this.tester, 0, () => resolve(result))
      })
    })
  }

  fail(error: unknown): void {
    this.ending ??= { error }
  }

  /** Runs until `main` settles. An error that nothing catches, in any task, ends the run. */
  async run<Result>(main: () => Promise<Result>, enter: EnterSimulation): Promise<Result> {
    let result: Result | undefined
    this.schedule(this.tester, 0, () => {
      main().then(
        (value) => {
          result = value
          this.ending ??= {}
        },
        (error: unknown) => this.fail(error),
      )
    })
    while (!this.ending) {
      await this.turn(enter)
      for (const work of this.realWork.splice(0)) await work()
    }
    if ('error' in this.ending) throw this.ending.error
    return result as Result
  }

  private turn(enter: EnterSimulation): Promise<void> {
    const onRejection = (error: unknown): void => this.fail(error)
    let leave: () => void
    realSetImmediate(() => {
      leave = enter()
      process.on('unhandledRejection', onRejection)
    })
    for (let count = 0; count < TASKS_PER_TURN; count++) realSetImmediate(this.step)
    return new Promise((resolve) => {
      realSetImmediate(() => {
        process.off('unhandledRejection', onRejection)
        leave()
        resolve()
      })
    })
  }

  private readonly step = (): void => {
    if (this.ending || this.realWork.length > 0) return
    for (let task = this.queue.pop(); task; task = this.queue.pop()) {
      const { owner, callback } = task
      if (!callback || owner.isDead) continue
      if (owner.held) {
        owner.held.push(task)
        continue
      }
      this.nowMs = task.atMs
      this.current = owner
      this.taskCount++
      this.trace.mix(task.order)
      this.trace.mix(task.atMs * 1000)
      try {
        callback()
      } catch (error) {
        this.fail(error)
      }
      return
    }
    this.fail(new Error('The simulation waits for something that no timer, message or disk will bring'))
  }
}
