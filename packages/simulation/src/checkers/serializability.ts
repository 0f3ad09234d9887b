import { checkApplied, countEach, describeCall, type Call } from './history.js'
import { Violation } from './violation.js'

/** Lists by key. */
export type Lists = Record<string, readonly number[]>

/**
 * A transaction over lists. It gives the lists that it read, and then adds its call's id to some. Since every list
 * spells out the order of its writes, the order of transactions can be derived and need not be searched for.
 */
export interface ListTransaction {
  call: Call<Lists>
  appends: readonly string[]
}

interface Vertex {
  /** Absent for a point in time. */
  call?: Call
  edges: { to: Vertex; why: string }[]
  mark?: 'open' | 'done'
}

/** Fails unless one order of the transactions explains every read, the final lists and the order in real time. */
export function checkStrictlySerializable(transactions: readonly ListTransaction[], final: Lists): void {
  const applied = appliedOf(transactions, final)
  const vertices = new Map<number, Vertex>(applied.map(({ call }) => [call.id, { call, edges: [] }]))
  const link = (from: number | undefined, to: number | undefined, why: string): void => {
    const target = vertices.get(to ?? 0)
    if (target && from !== to) vertices.get(from ?? 0)?.edges.push({ to: target, why })
  }
  for (const [key, list] of Object.entries(final)) {
    const stranger = list.find((id) => !vertices.has(id))
    if (stranger !== undefined)
      throw new Violation('dirty read', `${key} ends up with #${stranger}, which nobody added`)
    for (let at = 1; at < list.length; at++) link(list[at - 1], list[at], `wrote ${key} before`)
  }
  for (const { call } of applied) {
    for (const [key, seen] of Object.entries(call.result ?? {})) {
      const list = final[key] ?? []
      const gone = seen.find((id, at) => id !== list[at])
      if (gone !== undefined)
        throw new Violation('dirty read', `${describeCall(call)} saw #${gone} in ${key}, where it did not stay`)
      const missed = vertices.get(list[seen.length] ?? 0)?.call
      if (missed && missed.end < call.start) {
        throw new Violation(
          'stale read',
          `${describeCall(call)} missed, in ${key}, the earlier ${describeCall(missed)}`,
        )
      }
      link(seen.at(-1), call.id, `wrote ${key} that was read by`)
      link(call.id, list[seen.length], `read ${key} without the write of`)
    }
  }
  linkRealTime([...vertices.values()])
  const cycle = findCycle(vertices.values())
  if (cycle)
    throw new Violation(
      'not serializable',
      `each of these must come before the next, and the last before the first\n${cycle}`,
    )
}

/** All that can be asked of state that may have been lost: no read ever showed a write twice. */
export function checkAtMostOnce(transactions: readonly ListTransaction[], final: Lists): void {
  for (const lists of [final, ...transactions.map(({ call }) => call.result ?? {})]) {
    for (const [key, list] of Object.entries(lists)) {
      if (new Set(list).size < list.length) throw new Violation('applied twice', `${key} was once ${list.join(' ')}`)
    }
  }
}

function appliedOf(transactions: readonly ListTransaction[], final: Lists): ListTransaction[] {
  const counters = new Map(Object.entries(final).map(([key, list]) => [key, countEach(list)]))
  return transactions.filter(({ call, appends }) => {
    const found = appends.filter((key) => {
      const times = counters.get(key)?.(call.id) ?? 0
      checkApplied(call, times, key)
      return times > 0
    })
    if (found.length > 0 && found.length < appends.length) {
      throw new Violation('half applied', `only ${found.join(', ')} got ${describeCall(call)}`)
    }
    return call.outcome === 'ok' || found.length > 0
  })
}

/** Goes through a chain of points in time, which takes one edge for each call instead of one for each pair. */
function linkRealTime(vertices: Vertex[]): void {
  const moments = vertices.flatMap((vertex) => {
    const { start, end } = vertex.call as Call
    return [{ vertex, at: start, isEnd: false }, ...(end === Infinity ? [] : [{ vertex, at: end, isEnd: true }])]
  })
  let latest: Vertex = { edges: [] }
  for (const { vertex, isEnd } of moments.sort((a, b) => a.at - b.at)) {
    if (isEnd) {
      const point: Vertex = { edges: [] }
      vertex.edges.push({ to: point, why: 'ended before the start of' })
      latest.edges.push({ to: point, why: '' })
      latest = point
    } else latest.edges.push({ to: vertex, why: '' })
  }
}

function findCycle(vertices: Iterable<Vertex>): string | undefined {
  for (const root of vertices) {
    if (root.mark) continue
    root.mark = 'open'
    const path = [{ vertex: root, tried: 0 }]
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const next = top.vertex.edges[top.tried++]?.to
      if (!next) {
        top.vertex.mark = 'done'
        path.pop()
      } else if (next.mark === 'open') {
        return path
          .slice(path.findIndex(({ vertex }) => vertex === next))
          .flatMap(({ vertex, tried }) =>
            vertex.call ? [`  ${describeCall(vertex.call)}; it ${vertex.edges[tried - 1]?.why}`] : [],
          )
          .join('\n')
      } else if (!next.mark) {
        next.mark = 'open'
        path.push({ vertex: next, tried: 0 })
      }
    }
  }
  return undefined
}
