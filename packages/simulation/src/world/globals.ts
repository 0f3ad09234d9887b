import crypto from 'node:crypto'
import { syncBuiltinESMExports } from 'node:module'
import timers from 'node:timers'
import timerPromises from 'node:timers/promises'
import { promisify } from 'node:util'
import { sleep, type Clock, type Random, type Timer } from '@ripstop/core'

/** What stands in for the globals while a simulation has the thread. */
export interface VirtualGlobals {
  clock: Clock
  random: Random
  fetch: typeof fetch
}

type AnyFunction = (...args: never[]) => unknown
type Callback = (...args: unknown[]) => void

let active: VirtualGlobals | undefined
let users = 0
let restorers: (() => void)[] = []

/** Has the methods of Node's `Timeout`, which libraries call. */
class VirtualTimeout {
  private timer: Timer | undefined

  constructor(
    private readonly clock: Clock,
    private readonly delayMs: number,
    private readonly repeats: boolean,
    private readonly callback: () => void,
  ) {
    this.refresh()
  }

  refresh(): this {
    this.timer?.cancel()
    this.timer = this.clock.setTimer(this.delayMs, () => {
      if (this.repeats) this.refresh()
      this.callback()
    })
    return this
  }

  close(): this {
    this.timer?.cancel()
    return this
  }

  ref(): this {
    return this
  }

  unref(): this {
    return this
  }

  hasRef(): boolean {
    return true
  }
}

function replace(target: object, name: string, value: unknown): void {
  const original = Object.getOwnPropertyDescriptor(target, name)
  Object.defineProperty(target, name, { value, configurable: true, writable: true, enumerable: original?.enumerable })
  restorers.push(() =>
    original ? Object.defineProperty(target, name, original) : Reflect.deleteProperty(target, name),
  )
}

/** The function stays real for code that runs between a simulation's turns, such as the test runner. */
function divert<Args extends unknown[]>(
  target: object,
  name: string,
  virtual: (globals: VirtualGlobals, ...args: Args) => unknown,
): void {
  const real = Reflect.get(target, name) as AnyFunction
  const diverted = (...args: Args): unknown => (active ? virtual(active, ...args) : Reflect.apply(real, target, args))
  replace(target, name, Object.assign(diverted, real))
}

function divertTimers(target: object): void {
  const start =
    (repeats: boolean) =>
    ({ clock }: VirtualGlobals, callback: Callback, delayMs: unknown, ...args: unknown[]): VirtualTimeout =>
      new VirtualTimeout(clock, Number(delayMs) || 0, repeats, () => callback(...args))
  divert(target, 'setTimeout', start(false))
  divert(target, 'setInterval', start(true))
  divert(target, 'setImmediate', (globals, callback: Callback, ...args: unknown[]) =>
    start(false)(globals, callback, 0, ...args),
  )
  for (const name of ['setTimeout', 'setImmediate'] as const) {
    Object.defineProperty(Reflect.get(target, name), promisify.custom, { get: () => timerPromises[name] })
  }
  for (const name of ['clearTimeout', 'clearInterval', 'clearImmediate']) {
    const real = Reflect.get(target, name) as Callback
    replace(target, name, (handle: unknown) => (handle instanceof VirtualTimeout ? void handle.close() : real(handle)))
  }
}

function divertTime(): void {
  divert(Date, 'now', ({ clock }) => clock.now())
  // A proxy keeps `instanceof` true between dates made inside a simulation and outside it.
  const VirtualDate = new Proxy(Date, {
    construct: (RealDate, args, newTarget) =>
      Reflect.construct(RealDate, active && args.length === 0 ? [active.clock.now()] : args, newTarget) as Date,
    apply: (RealDate) => new RealDate(RealDate.now()).toString(),
  })
  replace(globalThis, 'Date', VirtualDate)
  replace(Date.prototype, 'constructor', VirtualDate)
  divert(performance, 'now', ({ clock }) => clock.monotonic())
  divertTimers(globalThis)
  divertTimers(timers)
  divert(
    timerPromises,
    'setTimeout',
    ({ clock }, delayMs?: number, value?: unknown, options?: { signal?: AbortSignal }) =>
      sleep(clock, delayMs ?? 0, options?.signal).then(() => value),
  )
  divert(timerPromises, 'setImmediate', ({ clock }, value?: unknown) => sleep(clock, 0).then(() => value))
  divert(AbortSignal, 'timeout', ({ clock }, delayMs: number) => {
    const controller = new AbortController()
    clock.setTimer(delayMs, () => controller.abort(new DOMException('The operation timed out', 'TimeoutError')))
    return controller.signal
  })
}

function randomUuid({ random }: VirtualGlobals): string {
  return 'xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx'.replace(/[xy]/g, (place) =>
    Math.floor(place === 'x' ? random() * 16 : 8 + random() * 4).toString(16),
  )
}

/** Diverts time, chance and `fetch` until the returned function is called. Simulations may overlap. */
export function divertGlobals(): () => void {
  if (users++ === 0) {
    divertTime()
    divert(Math, 'random', ({ random }) => random())
    divert(crypto, 'randomUUID', randomUuid)
    divert(globalThis.crypto, 'randomUUID', randomUuid)
    divert(globalThis, 'fetch', (globals, ...args: Parameters<typeof fetch>) => globals.fetch(...args))
    syncBuiltinESMExports()
  }
  return () => {
    if (--users > 0) return
    for (const restore of restorers.reverse()) restore()
    restorers = []
    syncBuiltinESMExports()
  }
}

export function activateGlobals(globals: VirtualGlobals): () => void {
  active = globals
  return () => (active = undefined)
}
