'use client'
import type { StoredEvent, Timeline } from '@ripstop/control/types'
import { useState } from 'react'
import { MINUTE_MS } from '@/lib/format'
import { serverNow } from '@/live/server-clock'
import { api } from '@/live/trpc'
import { useLiveList, type LiveList } from '@/live/use-live-list'
import { LANE_TYPES, MARKER_TYPES } from './lanes'
import type { Viewport } from './view'

export interface TimelineFilter {
  app?: string
  partition?: string
  /** One page of a large cluster's partitions. */
  partitions?: string[]
  node?: string
}

const LOAD_LIMIT = 10_000
/** A guard for a burst between two loads. Each load drops what has left the view. */
const MAX_EVENTS = 50_000

function belongs(event: StoredEvent, { app, partition, partitions, node }: TimelineFilter): boolean {
  const isOfPartition = partition
    ? partition === event.partition
    : (partitions?.includes(event.partition ?? '') ?? true)
  const isOfApp = !app || app === (event.app ?? event.partition?.split('/')[0])
  const isOfNode = !node || node === event.node
  if (LANE_TYPES.includes(event.type)) return isOfApp && isOfNode && isOfPartition
  if (event.type === 'upgrade') return isOfApp
  return event.type === 'nodeDown' || event.type === 'nodeUp' ? isOfNode : MARKER_TYPES.includes(event.type)
}

interface TimelineEvents extends LiveList<StoredEvent> {
  /** The end of the period that is loaded, unless it follows the present. */
  until?: number
  /** The period held too many events, and those before this time were left out. */
  truncatedAt?: number
}

/** The events of the view and of its surroundings, so that a pan has something to show at once. */
export function useTimelineEvents(filter: TimelineFilter, { spanMs, to }: Viewport['settled']): TimelineEvents {
  const [truncatedAt, setTruncatedAt] = useState<number>()
  const marginMs = Math.max(spanMs / 2, MINUTE_MS)
  const until = to === undefined ? undefined : to + marginMs
  const list = useLiveList({
    key: [filter, spanMs, to],
    topic: 'events',
    async load() {
      const from = Math.max(0, (to ?? serverNow()) - spanMs - marginMs)
      const timeline = (await api.timeline.query({ ...filter, from, to: until, limit: LOAD_LIMIT })) as Timeline
      setTruncatedAt(timeline.isTruncated ? timeline.from : undefined)
      return [...timeline.opening, ...timeline.events]
        .filter((event) => belongs(event, filter))
        .sort((a, b) => a.id - b.id)
    },
    pick: ({ events }) => events.filter((event) => event.at <= (until ?? Infinity) && belongs(event, filter)),
    position: (event) => event.id,
    trim: (events) => events.slice(-MAX_EVENTS),
    reloadMs: to === undefined ? MINUTE_MS : undefined,
  })
  // The last view's events stay on show while the next one loads.
  const [last, setLast] = useState(list.data)
  if (list.data && list.data !== last) setLast(list.data)
  return { ...list, data: list.data ?? last, truncatedAt, until }
}
