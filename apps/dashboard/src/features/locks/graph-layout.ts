import type { LockWait } from '@ripstop/core'

/** The first transaction waits for the second. */
export type Edge = readonly [waiter: number, blocker: number]

export interface Cell {
  column: number
  row: number
}

/**
 * A waiter points at those that hold its lock. Only if nobody holds it in its way does it point at the waiter just
 * ahead: a line to every earlier waiter would bury a busy key in lines.
 */
export function edgesOf(waits: readonly LockWait[]): Edge[] {
  const edges = new Map<string, Edge>()
  for (const { waiter, blockers } of waits) {
    const holders = blockers.filter(({ isQueued }) => !isQueued)
    for (const { transaction } of holders.length > 0 ? holders : blockers.slice(-1)) {
      edges.set(`${waiter}>${transaction}`, [waiter, transaction])
    }
  }
  return [...edges.values()]
}

/** Puts each transaction to the right of those that it waits for. In a cycle, one edge has to run the other way. */
export function layOut(transactions: readonly number[], edges: readonly Edge[]): Map<number, Cell> {
  const blockersOf = new Map(transactions.map((id): [number, number[]] => [id, []]))
  for (const [waiter, blocker] of edges) blockersOf.get(waiter)?.push(blocker)
  const cells = new Map<number, Cell>()
  const nextRows: number[] = []
  const visited = new Set<number>()

  function place(id: number): void {
    if (visited.has(id)) return
    visited.add(id)
    const blockers = blockersOf.get(id) ?? []
    blockers.forEach(place)
    const placed = blockers.flatMap((blocker) => cells.get(blocker) ?? [])
    const column = Math.max(-1, ...placed.map((cell) => cell.column)) + 1
    const row = Math.max(nextRows[column] ?? 0, placed[0]?.row ?? 0)
    nextRows[column] = row + 1
    cells.set(id, { column, row })
  }

  transactions.forEach(place)
  return cells
}
