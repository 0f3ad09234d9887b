import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { TokenChecker } from './token-checker.js'

const INFO = { id: 'a', scope: 'read', label: '', createdAt: 0 }
const authenticate = vi.fn()
let checker

beforeEach(async () => {
  vi.useFakeTimers()
  checker = new TokenChecker({ authenticate: authenticate.mockReset().mockResolvedValue(INFO) })
  await checker.check('known')
  vi.advanceTimersByTime(2_000)
})
afterEach(() => vi.useRealTimers())

test('a known token stays good while the engine is down, and an unknown one is not let in', async () => {
  authenticate.mockRejectedValue(new Error('restarting'))
  expect(await checker.check('known')).toEqual(INFO)
  await expect(checker.check('other')).rejects.toThrow('restarting')
})

test('a silent engine is asked once, and waited for briefly', async () => {
  authenticate.mockClear().mockReturnValue(new Promise(() => {}))
  const first = checker.check('known')
  await vi.advanceTimersByTimeAsync(200)
  expect([await first, await checker.check('known')]).toEqual([INFO, INFO])
  expect(authenticate).toHaveBeenCalledOnce()
})

test('a token that was revoked elsewhere is refused, and stays so through an outage', async () => {
  authenticate.mockResolvedValue(null)
  expect(await checker.check('known')).toBeUndefined()
  authenticate.mockRejectedValue(new Error('restarting'))
  await expect(checker.check('known')).rejects.toThrow('restarting')
})

test('revoking wins over an answer that is on its way', async () => {
  const checking = checker.check('known')
  checker.forget('a')
  expect(await checking).toBeUndefined()
})
