import type { Runtime } from 'node:inspector'
import { IS_LIVE_OVER } from '../environment/memory.js'
import { inspectThread } from './thread-inspector.js'
import { PULSE_MS, type Vitals } from './vitals.js'

const FULL_SHARE = 0.8
/** With less, what fills the heap is not the code that is running now. */
const LEAST_GROWTH_SHARE = 0.1
const LEAST_SILENCE_MS = 2 * PULSE_MS

/**
 * Notices code that fills a thread's memory without a pause. V8 would end the thread at its limit, but with its sockets
 * open, and that can abort the whole process (see `trackSockets`). Buffers it would not limit at all.
 */
export class MemoryRunaway {
  private residentAtPulse = process.memoryUsage.rss()

  constructor(
    private readonly threadId: number,
    private readonly vitals: Vitals,
    private readonly maxBytes: number,
  ) {}

  /** To be called at every pulse. It is cheap, but counts garbage and the other threads too. */
  isSuspect(silentMs: number): boolean {
    const resident = process.memoryUsage.rss()
    if (silentMs === 0) this.residentAtPulse = resident
    const grownBytes = resident - this.residentAtPulse
    return (
      silentMs >= LEAST_SILENCE_MS &&
      grownBytes > LEAST_GROWTH_SHARE * this.maxBytes &&
      this.vitals.memoryBytes + grownBytes > FULL_SHARE * this.maxBytes
    )
  }

  /** Interrupts the thread for a collection. One that takes too long to answer has much that is alive. */
  confirm(): Promise<boolean> {
    const expression = `${IS_LIVE_OVER}(${FULL_SHARE * this.maxBytes})`
    return inspectThread(this.threadId, async (ask) => {
      const answer = await ask<Runtime.EvaluateReturnType>('Runtime.evaluate', { expression })
      return answer?.result.value !== false
    })
  }
}
