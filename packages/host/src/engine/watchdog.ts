import { url as debuggerUrl } from 'node:inspector'
import { findSpinner } from './find-spinner.js'
import { MemoryRunaway } from './memory-runaway.js'
import type { Crash } from './protocol.js'
import { PULSE_MS, type Vitals } from './vitals.js'

const SLOW_MS = 3_000
/** After this long, a thread that is found in an app's code is spinning. */
const SPIN_MS = 10_000
/** Anywhere else it may be recovering much state, collecting garbage or waiting for a disk, so it gets longer. */
const STUCK_MS = 60_000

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
  const memory = new MemoryRunaway(threadId, vitals, maxHeapMb * 2 ** 20)
  let lastPulse = vitals.pulse
  let silentMs = 0
  let isLooking = false

  const judge = async (isMemorySuspect: boolean): Promise<void> => {
    const pulse = lastPulse
    const isRunaway = isMemorySuspect && (await memory.confirm())
    const spinner = isRunaway || silentMs >= SPIN_MS ? await findSpinner(threadId) : undefined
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
    const isMemorySuspect = memory.isSuspect(silentMs)
    // A thread at a breakpoint is silent too.
    if ((!isMemorySuspect && silentMs < SPIN_MS) || isLooking || debuggerUrl() !== undefined) return
    isLooking = true
    void judge(isMemorySuspect).finally(() => (isLooking = false))
  }, PULSE_MS)
  return () => clearInterval(timer)
}
