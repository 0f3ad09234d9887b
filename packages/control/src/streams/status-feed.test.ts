import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { StatusFeed } from './status-feed.js'

beforeEach(() => void vi.useFakeTimers())
afterEach(() => void vi.useRealTimers())

async function watch(partitionCount) {
  const partitions = Array.from({ length: partitionCount }, (_, index) => ({ id: `a/S/${index}`, replicas: [] }))
  const status = vi.fn(async () => ({ apps: [{ services: [{ partitions }] }] }))
  const feed = new StatusFeed({ status }, () => true, { onFrame() {}, onEngine() {} })
  feed.refresh()
  await vi.advanceTimersByTimeAsync(100)
  status.mockClear()
  return { feed, status }
}

test.each([
  [10, 19],
  [1_000, 4],
])('a calm cluster of %i partitions is read %i times in 20 s', async (partitionCount, reads) => {
  const { status } = await watch(partitionCount)
  await vi.advanceTimersByTimeAsync(20_000)
  expect(status).toHaveBeenCalledTimes(reads)
})

test('a large cluster that keeps changing is read four times a second, and at once again after a calm', async () => {
  const { feed, status } = await watch(1_000)
  async function readsWhileChanging(durationMs) {
    status.mockClear()
    for (let elapsedMs = 0; elapsedMs < durationMs; elapsedMs += 10) {
      feed.refresh()
      await vi.advanceTimersByTimeAsync(10)
    }
    return status.mock.calls.length
  }
  await readsWhileChanging(1_000)
  expect(await readsWhileChanging(5_000)).toBe(20)
  await vi.advanceTimersByTimeAsync(1_000)
  expect(await readsWhileChanging(100)).toBe(3)
})
