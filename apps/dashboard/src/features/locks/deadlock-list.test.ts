import { expect, test } from 'vitest'
import { listDeadlocks } from './deadlock-list'

test('events stand in for the deadlocks that no primary remembers, and repeat none', () => {
  const partitions = [{ partition: 'a/S/0', deadlocks: [{ at: 20, victim: 1, cycle: [] }] }]
  const events = [
    { id: 1, at: 10, partition: 'a/S/0', message: 'before the move' },
    { id: 2, at: 21, partition: 'a/S/0', message: 'remembered' },
    { id: 3, at: 30, partition: 'a/S/1', message: 'elsewhere' },
  ]
  expect(listDeadlocks(partitions, events)).toMatchObject([
    { message: 'elsewhere' },
    { victim: 1 },
    { message: 'before the move' },
  ])
})
