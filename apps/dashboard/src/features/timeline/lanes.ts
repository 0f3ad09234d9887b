import type { StoredEvent } from '@ripstop/control/types'
import type { Role, WireError } from '@ripstop/core'
import { compareNames } from '@/lib/cluster'

interface Period {
  /** Of the event that began it. */
  id: number
  from: number
  /** Absent while it goes on. */
  to?: number
  cause: string
  version: string
}

export interface RoleBand extends Period {
  role: Role
  previousRole: Role
  epoch: number
  endCause?: string
}

export interface HookSpan extends Period {
  hook: string
  /** `crashed` when its node or the engine went down under it. */
  outcome?: 'ok' | 'error' | 'cancelled' | 'abandoned' | 'crashed'
  error?: WireError
  /** When the signal of this `run` was aborted, and why. */
  cancellation?: { at: number; cause: string }
}

/** The life of one replica. Both lists are in the order that they began. */
export interface Lane {
  key: string
  partition: string
  node: string
  bands: RoleBand[]
  spans: HookSpan[]
}

/** Events that are drawn across all lanes. */
export const MARKER_TYPES: readonly StoredEvent['type'][] = [
  'fault',
  'upgrade',
  'chaos',
  'nodeDown',
  'nodeUp',
  'engineStarted',
]
export const LANE_TYPES: readonly StoredEvent['type'][] = ['role', 'hookStarted', 'hookEnded', 'cancellation']

/** A hook that takes longer is called stuck. */
const STUCK_AFTER_MS = 2_000

type OpenLane = Lane & { running: Map<string, HookSpan> }

function endBand(lane: Lane, at: number, endCause: string): void {
  const band = lane.bands.at(-1)
  if (band && band.to === undefined) Object.assign(band, { to: at, endCause })
}

function crash(lane: OpenLane, at: number, cause: string): void {
  endBand(lane, at, cause)
  for (const span of lane.running.values()) Object.assign(span, { to: at, outcome: 'crashed' })
  lane.running.clear()
}

function apply(lane: OpenLane, event: StoredEvent): void {
  const { id, at } = event
  if (event.type === 'role') {
    const { role, previousRole, epoch, cause, version } = event
    endBand(lane, at, cause)
    if (role !== 'none') lane.bands.push({ id, from: at, role, previousRole, epoch, cause, version })
  } else if (event.type === 'cancellation') {
    const run = [...lane.running.values()].findLast((span) => span.hook === 'run')
    if (run) run.cancellation ??= { at, cause: event.cause }
  } else if (event.type === 'hookStarted') {
    const span = { id, from: at, hook: event.hook, cause: event.cause, version: event.version }
    lane.spans.push(span)
    lane.running.set(event.span, span)
  } else if (event.type === 'hookEnded') {
    const { hook, cause, version, outcome, error } = event
    const span = lane.running.get(event.span)
    if (span) Object.assign(span, { to: at, outcome, error })
    // Its start was cut from the history, but the end tells when that was.
    else lane.spans.push({ id, from: event.startedAt, to: at, hook, cause, version, outcome, error })
    lane.running.delete(event.span)
  }
}

/** Takes events in the order of their ids. */
export function buildLanes(events: readonly StoredEvent[]): Lane[] {
  const lanes = new Map<string, OpenLane>()
  for (const event of events) {
    const { type, partition, node, at } = event
    if (type === 'nodeDown' || type === 'engineStarted') {
      for (const lane of lanes.values()) {
        if (type === 'engineStarted') crash(lane, at, 'the engine had stopped, some time before it started again')
        else if (lane.node === node) crash(lane, at, `${node} went down`)
      }
    } else if (partition !== undefined && node !== undefined && LANE_TYPES.includes(type)) {
      const key = `${partition}@${node}`
      const lane = lanes.get(key) ?? { key, partition, node, bands: [], spans: [], running: new Map() }
      lanes.set(key, lane)
      apply(lane, event)
    }
  }
  for (const lane of lanes.values()) lane.spans.sort((a, b) => a.from - b.from)
  return [...lanes.values()].sort((a, b) => compareNames(a.partition, b.partition) || compareNames(a.node, b.node))
}

/** Since when the replica has been waiting for this hook. It waits for `run` only once that is cancelled. */
export function awaitedSince(span: HookSpan): number | undefined {
  return span.hook === 'run' ? span.cancellation?.at : span.from
}

export function isStuck(span: HookSpan, now: number): boolean {
  return span.to === undefined && now - (awaitedSince(span) ?? now) > STUCK_AFTER_MS
}

export function hasFailed({ outcome }: HookSpan): boolean {
  return outcome === 'error' || outcome === 'abandoned'
}

/** Groups items, given in order of their starts, wherever one starts less than `gap` after those before it end. */
export function groupNearby<Item>(
  items: readonly Item[],
  extent: (item: Item) => [number, number],
  gap: number,
): [Item, ...Item[]][] {
  const groups: [Item, ...Item[]][] = []
  let groupEnd = -Infinity
  for (const item of items) {
    const [start, end] = extent(item)
    if (start < groupEnd + gap) groups.at(-1)?.push(item)
    else groups.push([item])
    groupEnd = Math.max(groupEnd, end)
  }
  return groups
}
