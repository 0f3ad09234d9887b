import { expect, test } from 'vitest'
import { duration, pair, readSecrets, share, typedPair, wholeNumber } from './parsers.js'

test('durations are read as people type them, and need a unit', () => {
  expect(['500ms', ' 5 S ', '1.5m', '1h30m', '0'].map(duration)).toEqual([500, 5_000, 90_000, 5_400_000, 0])
  for (const text of ['', '5', '-1s', '1x', 's', '1,5s']) expect(() => duration(text)).toThrow(/with its unit/)
})

test('shares and counts refuse what could be misread', () => {
  expect(['25%', '.5', '1', '100 %'].map(share)).toEqual([0.25, 0.5, 1, 1])
  for (const text of ['50', '101%', '-1', '']) expect(() => share(text)).toThrow(/percentage/)
  for (const text of ['', '1.5', '1e3', '-1', '9'.repeat(20)]) expect(() => wholeNumber(text)).toThrow(/whole number/)
})

test('a value keeps its equals signs, and is typed only if that loses nothing', () => {
  expect(pair('url=a=b', pair('empty='))).toEqual({ empty: '', url: 'a=b' })
  expect(['a=true', 'a=12', 'a=007', 'a='].map((text) => typedPair(text).a)).toEqual([true, 12, '007', ''])
  expect(() => pair('novalue')).toThrow(/KEY=VALUE/)
})

test('a secret given in place of its name is not repeated', () => {
  for (const given of ['KEY=hunter2', 'hunter2'])
    expect(() => readSecrets([given])).toThrow(/^--secret number 1 names no/)
  expect(() => readSecrets(['NOT_SET_ANYWHERE'])).toThrow(/NOT_SET_ANYWHERE/)
})
