import { url as debuggerUrl } from 'node:inspector'
import { findSpinner } from './find-spinner.js'
import type { Crash } from './protocol.js'
import { PULSE_MS, type Vitals } from './vitals.js'

const SLOW_MS = 3_000
/** After this long, a thread that is found in an app's code is spinning. */
const SPIN_MS = 10_000
/** Anywhere else it may be recovering much state, collecting garbage or waiting for a disk, so it gets longer. */
const STUCK_MS = 60_000

/**
 * An app that fills the heap without a pause is stopped at this share of it. V8 would end the thread at the limit, but
 * with its sockets open, and that can abort the whole process (see `trackSockets`).
 */
const RUNAWAY_SHARE = 0.85
/** Less may be a slow method's garbage, in a heap that state has filled. */
const LEAST_GROWTH_SHARE = 0.25
const RUNAWAY_MS = 2 * PULSE_MS

export interface WatchdogListener {
  /** Repeats for as long as the thread stays silent. */
  onSlow(silentMs: number): void
  onStuck(crash: Crash): void
}

/**
 * Watches a thread's pulse, and gives a function that stops watching. Silence is counted in this thread's own ticks
 * rather than by the clock, so time in which the whole process stood still does not count.
 */
export function watchPulse(
  threadId: number,
  vitals: Vitals,
  maxHeapMb: number,
  listener: WatchdogListener,
): () => void {
  let lastPulse = vitals.pulse
  let silentMs = 0
  let residentAtPulse = process.memoryUsage.rss()
  let isLooking = false

  const judge = async (isRunaway: boolean): Promise<void> => {
    const pulse = lastPulse
    isLooking = true
    const spinner = await findSpinner(threadId)
    isLooking = false
    if (vitals.pulse !== pulse) return
    const seconds = Math.round(silentMs / 1000)
    if (spinner) {
      const deed = isRunaway
        ? `ran out of the engine's ${maxHeapMb} MB of memory (--max-heap)`
        : `spun for ${seconds} s`
      listener.onStuck({ reason: `An app ${deed} ${spinner.place}`, release: spinner.release })
    } else if (silentMs >= STUCK_MS) {
      listener.onStuck({ reason: `The engine was stuck for ${seconds} s`, release: vitals.release })
    }
  }

  const timer = setInterval(() => {
    silentMs = vitals.pulse === lastPulse ? silentMs + PULSE_MS : 0
    lastPulse = vitals.pulse
    if (silentMs >= SLOW_MS) listener.onSlow(silentMs)
    const resident = process.memoryUsage.rss()
    if (silentMs === 0) residentAtPulse = resident
    const grownBytes = resident - residentAtPulse
    const maxBytes = maxHeapMb * 2 ** 20
    const isRunaway =
      silentMs >= RUNAWAY_MS &&
      grownBytes > LEAST_GROWTH_SHARE * maxBytes &&
      vitals.memoryBytes + grownBytes > RUNAWAY_SHARE * maxBytes
    // A thread at a breakpoint is silent too.
    if ((isRunaway || silentMs >= SPIN_MS) && !isLooking && debuggerUrl() === undefined) void judge(isRunaway)
  }, PULSE_MS)
  return () => clearInterval(timer)
}
