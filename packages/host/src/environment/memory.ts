import { getHeapStatistics, setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'

/** The rest is for reads, deletes, checkpoints and the collector itself. */
const LOW_SHARE = 0.7
const SAMPLE_MS = 50
/** Forced collections may take a tenth of the time at most. */
const REST_PER_COLLECTION = 9
const MIN_REST_MS = 250

type Collector = (options?: { type: 'minor' }) => void

/** The global under which the engine's thread offers `isLiveOver` to the inspector. */
export const IS_LIVE_OVER = '__ripstopIsLiveOver'

let collect: Collector | undefined

/** Stored rows are in buffers, which V8 counts apart from its heap. */
function usedBytes(): number {
  const { used_heap_size, external_memory } = getHeapStatistics()
  return used_heap_size + external_memory
}

/** Collects first, since the figure includes garbage. */
export function isLiveOver(bytes: number): boolean {
  collect ??= exposeCollector()
  collect()
  // The buffers that one collection finds dead are counted until the next.
  if (usedBytes() > bytes) collect({ type: 'minor' })
  return usedBytes() > bytes
}

/** Gives a cheap test of whether this thread's live objects are near `limitBytes`. */
export function watchMemory(limitBytes: number): () => boolean {
  const markBytes = limitBytes * LOW_SHARE
  let isLow = false
  let nextSampleAt = 0

  return () => {
    const now = performance.now()
    if (now < nextSampleAt) return isLow
    nextSampleAt = now + SAMPLE_MS
    isLow = usedBytes() > markBytes
    if (isLow) {
      isLow = isLiveOver(markBytes)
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
