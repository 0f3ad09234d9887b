import { expect, test } from 'vitest'
import { suggestName } from './suggest.js'

const KNOWN = ['retry', 'budget', 'breaker', 'maxAttempts', 'add']

test.each([
  ['retyr', 'retry'],
  ['BUDGET', 'budget'],
  ['braker', 'breaker'],
  ['max_attempt', 'maxAttempts'],
  ['dad', 'add'],
  ['fallback', undefined],
  ['', undefined],
  ['x'.repeat(1_000_000), undefined],
])('suggests for slip %#', (wrong, expected) => {
  expect(suggestName(wrong, KNOWN)).toBe(expected)
})
