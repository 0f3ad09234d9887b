import { setTimeout as delay } from 'node:timers/promises'
import { hasCode } from '@ripstop/core'

/** Enough for a database that is just starting, or for processes that create the schema together. */
const START_PATIENCE_MS = 5_000
const START_RETRY_MS = 200

/** Tries again for a short while if the database is unavailable. */
export async function patiently<Result>(step: () => Promise<Result>): Promise<Result> {
  for (const deadline = performance.now() + START_PATIENCE_MS; ; await delay(START_RETRY_MS)) {
    try {
      return await step()
    } catch (error) {
      if (!hasCode(error, 'unavailable') || performance.now() > deadline) throw error
    }
  }
}

/** Polls, and says whether the condition came true in time. */
export async function waitFor(condition: () => boolean, timeoutMs: number): Promise<boolean> {
  for (const deadline = performance.now() + timeoutMs; !condition(); await delay(20)) {
    if (performance.now() > deadline) return false
  }
  return true
}
