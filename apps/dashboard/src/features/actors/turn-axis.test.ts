import fc from 'fast-check'
import { expect, test } from 'vitest'
import { foldIdleTime } from './turn-axis'

test('busy time is to scale, and an hour of idleness is one fold', () => {
  const { position, folds } = foldIdleTime([
    { from: 0, to: 10 },
    { from: 3_600_010, to: 3_600_040 },
  ])
  expect(folds).toMatchObject([{ durationMs: 3_600_000 }])
  expect(position(3_600_040) - position(3_600_010)).toBeCloseTo(3 * position(10))
  expect(position(3_600_040)).toBeCloseTo(1)
})

test('later times never lie further left, and all lie on the axis', () => {
  const period = fc.tuple(fc.nat(5_000), fc.nat(40)).map(([from, length]) => ({ from, to: from + length }))
  fc.assert(
    fc.property(fc.array(period, { maxLength: 60 }), (periods) => {
      const { position } = foldIdleTime(periods)
      const times = periods.flatMap(({ from, to }) => [from, to]).sort((a, b) => a - b)
      const positions = [0, ...times.map(position), 1 + 1e-9]
      expect(positions).toEqual(positions.toSorted((a, b) => a - b))
    }),
    { seed: 1 },
  )
})
