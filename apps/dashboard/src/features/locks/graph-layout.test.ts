import type { LockWait } from '@ripstop/core'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { edgesOf, layOut } from './graph-layout'

function wait(waiter: number, holders: number[], queued: number[]): LockWait {
  const blockers = [...holders, ...queued].map((transaction) => ({
    transaction,
    mode: 'exclusive' as const,
    isQueued: queued.includes(transaction),
  }))
  return { waiter, collection: 'c', key: '"k"', mode: 'exclusive', since: 0, blockers }
}

test('a waiter points at the holders, or else at the waiter just ahead', () => {
  expect(edgesOf([wait(3, [1, 2], []), wait(4, [1], [3]), wait(5, [], [3, 4])])).toEqual([
    [3, 1],
    [3, 2],
    [4, 1],
    [5, 4],
  ])
})

test('no two transactions share a cell, cycles included, and without a cycle every arrow points left', () => {
  const ids = [0, 1, 2, 3, 4, 5, 6, 7]
  const id = fc.constantFrom(...ids)
  fc.assert(
    fc.property(fc.array(fc.tuple(id, id)), (edges) => {
      expect(new Set([...layOut(ids, edges).values()].map(({ column, row }) => `${column},${row}`)).size).toBe(8)
      const acyclic = edges.filter(([waiter, blocker]) => waiter < blocker)
      const cells = layOut(ids, acyclic)
      for (const [waiter, blocker] of acyclic)
        expect(cells.get(blocker)!.column).toBeLessThan(cells.get(waiter)!.column)
    }),
    { seed: 1 },
  )
})
