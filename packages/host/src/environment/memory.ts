import { getHeapStatistics, setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'

/** The rest is for reads, deletes, checkpoints and the collector itself. */
const LOW_SHARE = 0.7
const SAMPLE_MS = 50
/** Forced collections may take a tenth of the time at most. */
const REST_PER_COLLECTION = 9
const MIN_REST_MS = 250

type Collector = (options?: { type: 'minor' }) => void

/** Gives a cheap test of whether this thread's live objects are near `limitBytes`. */
export function watchMemory(limitBytes: number): () => boolean {
  const isOverMark = (): boolean => {
    // Stored rows are in buffers, which V8 counts apart from its heap.
    const { used_heap_size, external_memory } = getHeapStatistics()
    return used_heap_size + external_memory > limitBytes * LOW_SHARE
  }
  let collect: Collector | undefined
  let isLow = false
  let nextSampleAt = 0

  return () => {
    const now = performance.now()
    if (now < nextSampleAt) return isLow
    nextSampleAt = now + SAMPLE_MS
    isLow = isOverMark()
    if (isLow) {
      // The figure includes garbage. Only a collection tells whether the heap is really full, or is so no longer.
      collect ??= exposeCollector()
      // The buffers that one collection finds dead are counted until the next.
      collect()
      if (isOverMark()) collect({ type: 'minor' })
      isLow = isOverMark()
      const tookMs = performance.now() - now
      nextSampleAt = now + tookMs + (isLow ? Math.max(MIN_REST_MS, tookMs * REST_PER_COLLECTION) : tookMs)
    }
    return isLow
  }
}

function exposeCollector(): Collector {
  setFlagsFromString('--expose-gc')
  return runInNewContext('gc') as Collector
}
