import fc from 'fast-check'
import { expect, test } from 'vitest'
import { formatBytes, formatDuration } from './format.js'
import { join, paint, plain, render } from './text.js'

const anyText = fc.string({
  unit: fc.oneof(
    fc.constantFrom('\x1b', '\x9b', '\r', '\n', '\x07', '\x7f', '\u202e'),
    fc.string({ unit: 'binary', maxLength: 1 }),
  ),
})

test('no text reaches the terminal with a control character in it', () => {
  fc.assert(
    fc.property(anyText, (text) => {
      expect(render(join([paint('red', text), text]))).not.toMatch(/[\p{Cc}\u202e]/u)
    }),
    { seed: 1 },
  )
})

test('escaped JSON means the same', () => {
  fc.assert(
    fc.property(anyText, (text) => {
      expect(JSON.parse(plain(JSON.stringify({ text }, undefined, 2)))).toEqual({ text })
    }),
    { seed: 2 },
  )
})

test('durations and sizes are short', () => {
  expect([-5, 250, 1_500, 150_000, 3_600_000, 90_000_000].map(formatDuration)).toEqual([
    '0ms',
    '250ms',
    '1.5s',
    '2m30s',
    '1h',
    '1d1h',
  ])
  expect([0, 1_023, 1_536, 2 ** 30].map(formatBytes)).toEqual(['0 B', '1023 B', '1.5 KiB', '1 GiB'])
})
