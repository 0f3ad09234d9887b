import type { ClusterEvent } from '@ripstop/core'
import { describeCall, type Call } from './history.js'
import { Violation } from './violation.js'

/** The transactions that one `run` made on one primary. */
export interface Reign {
  partition: string
  calls: Call[]
}

/** Once a primary has served a transaction, no primary before it may serve one that begins later. */
export function checkReignsDoNotOverlap(reigns: readonly Reign[]): void {
  const spans = reigns.flatMap(({ partition, calls }) => {
    const served = calls.filter(({ outcome }) => outcome === 'ok')
    const [firstToEnd] = served.toSorted((a, b) => a.end - b.end)
    const lastToStart = served.at(-1)
    return firstToEnd && lastToStart ? [{ partition, firstToEnd, lastToStart }] : []
  })
  for (const [index, a] of spans.entries()) {
    for (const b of spans.slice(index + 1)) {
      if (
        a.partition === b.partition &&
        a.firstToEnd.end < b.lastToStart.start &&
        b.firstToEnd.end < a.lastToStart.start
      ) {
        throw new Violation(
          'two primaries',
          `in ${a.partition}, ${describeCall(a.lastToStart)} came after ${describeCall(b.firstToEnd)}`,
        )
      }
    }
  }
}

export function checkOnePrimaryPerEpoch(events: readonly ClusterEvent[]): void {
  const primaries = new Map<string, string | undefined>()
  for (const event of events) {
    if (event.type !== 'role' || event.role !== 'primary') continue
    const reign = `${event.partition} in epoch ${event.epoch}`
    const earlier = primaries.get(reign) ?? event.node
    if (earlier !== event.node) throw new Violation('two primaries', `${earlier} and ${event.node} both led ${reign}`)
    primaries.set(reign, event.node)
  }
}
