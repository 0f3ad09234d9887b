import { randomId, type Clock } from '@ripstop/core'
import type { Environment } from '@ripstop/engine/contracts'
import { VirtualApps } from './apps.js'
import { Dice } from './dice.js'
import { VirtualDisk } from './disk.js'
import { activateGlobals, divertGlobals } from './globals.js'
import { VirtualNetwork } from './network.js'
import { Scheduler, type Owner } from './scheduler.js'

/** The wall time at which every simulation starts. */
export const START_TIME = Date.UTC(2030, 0, 1)

const DEFER_MS = 0.01

const refuseFetch: typeof fetch = (input) => {
  const url = input instanceof Request ? input.url : String(input)
  return Promise.reject(new Error(`A simulation has no network to fetch ${url} from: give simulate() a fetch option`))
}

/** All that is outside the engine, driven by one seed. */
export class World {
  readonly scheduler = new Scheduler()
  readonly apps = new VirtualApps(this.scheduler)
  /** A timer belongs to the part whose code sets it, so it ends with that part's process. */
  readonly clock = this.clockOf(() => this.scheduler.current)
  readonly dice: Dice
  readonly network: VirtualNetwork
  readonly disks = new Map<string, VirtualDisk>()
  /** The parts that are told that their heap is nearly full. */
  readonly lowOnMemory = new Set<string>()
  readonly lowOnDisk = new Set<string>()
  /** How far the wall clock has been set ahead. */
  clockShiftMs = 0
  fetch = refuseFetch

  constructor(seed: number) {
    this.dice = new Dice(seed)
    this.network = new VirtualNetwork(this.scheduler, this.dice.fork())
  }

  now(): number {
    return START_TIME + Math.floor(this.scheduler.nowMs + this.clockShiftMs)
  }

  note(source: string, text: string): void {
    this.scheduler.trace.note(this.scheduler.nowMs, source, text)
  }

  diskOf(name: string): VirtualDisk {
    let disk = this.disks.get(name)
    if (!disk) this.disks.set(name, (disk = new VirtualDisk(this.scheduler, this.dice.fork())))
    return disk
  }

  environmentOf(owner: Owner): Environment {
    const { random } = this.dice.fork()
    return {
      clock: this.clockOf(() => owner),
      random,
      secret: () => randomId(random, 32),
      disk: this.diskOf(owner.name).accessFor(owner),
      network: this.network.accessFor(owner),
      fetch: (input, init) => this.fetch(input, init),
      apps: this.apps,
      isDiskLow: () => this.lowOnDisk.has(owner.name),
      isMemoryLow: () => this.lowOnMemory.has(owner.name),
    }
  }

  /** Runs `main` with `Date`, timers, `Math.random` and `fetch` virtual. */
  async run<Result>(main: () => Promise<Result>): Promise<Result> {
    const globals = {
      clock: this.clock,
      random: this.dice.fork().random,
      fetch: (...args: Parameters<typeof fetch>): Promise<Response> => this.fetch(...args),
    }
    const restoreGlobals = divertGlobals()
    try {
      return await this.scheduler.run(main, () => activateGlobals(globals))
    } finally {
      restoreGlobals()
    }
  }

  private clockOf(ownerNow: () => Owner): Clock {
    const { scheduler } = this
    return {
      now: () => this.now(),
      monotonic: () => scheduler.nowMs,
      // Like Node's timers, these count whole milliseconds and take at least one.
      setTimer: (delayMs, callback) => scheduler.schedule(ownerNow(), delayMs > 1 ? Math.ceil(delayMs) : 1, callback),
      defer: (callback) => void scheduler.schedule(ownerNow(), DEFER_MS, callback),
    }
  }
}
