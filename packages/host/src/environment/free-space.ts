import { statfsSync } from 'node:fs'

const RESERVED_SHARE = 0.1
const MAX_RESERVED_BYTES = 256 * 2 ** 20
const SAMPLE_MS = 20

/**
 * Gives a cheap test of whether a folder's disk is down to its reserve. Growth has to stop well before a write fails:
 * the writes in flight, deletes, and the metadata of a failover all need room, on every replica.
 */
export function watchFreeSpace(folder: string): () => boolean {
  let isLow = false
  let nextSampleAt = 0
  return () => {
    const now = performance.now()
    if (now < nextSampleAt) return isLow
    nextSampleAt = now + SAMPLE_MS
    try {
      const { bavail, blocks, bsize } = statfsSync(folder)
      isLow = bavail * bsize < Math.min(blocks * bsize * RESERVED_SHARE, MAX_RESERVED_BYTES)
    } catch {
      // A folder that is missing or failing is the log's to report.
      isLow = false
    }
    return isLow
  }
}
