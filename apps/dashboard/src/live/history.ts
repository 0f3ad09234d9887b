'use client'
import type { StoredEvent, StoredLog } from '@ripstop/control/types'
import type { LogLine, MetricsFrame } from '@ripstop/core'
import { useEffect, useState } from 'react'
import { MINUTE_MS } from '@/lib/format'
import { serverNow } from './server-clock'
import { subscribe } from './socket'
import { api } from './trpc'
import { useLiveList, type LiveList } from './use-live-list'

export const SEVERITIES = ['info', 'warning', 'error'] as const
export const LOG_LEVELS: readonly LogLine['level'][] = ['debug', 'info', 'warn', 'error']

const CHART_POINTS = 300
const MAX_LOG_LINES = 1_000

interface Place {
  app?: string
  partition?: string
  node?: string
}

export interface EventFilter extends Place {
  types?: StoredEvent['type'][]
  /** This severity or worse. */
  severity?: (typeof SEVERITIES)[number]
  search?: string
}

export interface LogFilter extends Place {
  /** As `app/Service`. */
  service?: string
  /** This level or worse. */
  level?: LogLine['level']
  search?: string
}

function matches(item: Place & { message: string }, filter: Place & { search?: string }): boolean {
  return (
    (['app', 'partition', 'node'] as const).every(
      (name) => filter[name] === undefined || filter[name] === item[name],
    ) && item.message.toLowerCase().includes(filter.search?.toLowerCase() ?? '')
  )
}

function isAtLeast<Level>(levels: readonly Level[], level: Level, least: Level | undefined): boolean {
  return least === undefined || levels.indexOf(level) >= levels.indexOf(least)
}

/** The newest `limit` events that match, oldest first. */
export function useEvents(filter: EventFilter, limit = 100): LiveList<StoredEvent> {
  return useLiveList({
    key: [filter, limit],
    topic: 'events',
    load: async () => ((await api.events.query({ ...filter, limit })).items as StoredEvent[]).toReversed(),
    pick: ({ events }) =>
      events.filter(
        (event) =>
          matches(event, filter) &&
          (filter.types?.includes(event.type) ?? true) &&
          isAtLeast(SEVERITIES, event.severity ?? 'info', filter.severity),
      ),
    position: (event) => event.id,
    trim: (events) => events.slice(-limit),
  })
}

/** `dropped` counts the lines, of any app, that the server left out of the stream since this list began. */
export function useLogs(filter: LogFilter): LiveList<StoredLog> & { dropped: number } {
  const [dropped, setDropped] = useState(0)
  useEffect(() => subscribe('logs', (frame) => setDropped((count) => count + frame.dropped)), [])
  const list = useLiveList({
    key: filter,
    topic: 'logs',
    load: (): Promise<StoredLog[]> => api.logs.query({ ...filter, limit: MAX_LOG_LINES }),
    pick: ({ logs }) =>
      logs.filter(
        (line) =>
          matches(line, filter) &&
          (filter.service === undefined || line.partition?.startsWith(`${filter.service}/`)) &&
          isAtLeast(LOG_LEVELS, line.level, filter.level),
      ),
    position: (line) => line.id,
    trim: (lines) => lines.slice(-MAX_LOG_LINES),
  })
  return { ...list, dropped }
}

function ofApp(frame: MetricsFrame, app: string | undefined): MetricsFrame {
  if (app === undefined) return frame
  const isOfApp = (sample: { app: string }): boolean => sample.app === app
  return { ...frame, services: frame.services.filter(isOfApp), policies: frame.policies.filter(isOfApp) }
}

/** The frames of the last `windowMs`. Past five minutes they come merged from the server, to bound their number. */
export function useMetrics({
  app,
  windowMs = 5 * MINUTE_MS,
}: { app?: string; windowMs?: number } = {}): LiveList<MetricsFrame> {
  const isMerged = windowMs > 5 * MINUTE_MS
  return useLiveList({
    key: [app, windowMs],
    topic: 'metrics',
    load: (): Promise<MetricsFrame[]> => api.metrics.query({ app, from: serverNow() - windowMs, points: CHART_POINTS }),
    pick: ({ frames }) => (isMerged ? [] : frames.map((frame) => ofApp(frame, app))),
    position: (frame) => frame.at,
    trim: (frames) => frames.filter((frame) => frame.at >= serverNow() - windowMs),
    reloadMs: isMerged ? windowMs / CHART_POINTS : undefined,
  })
}
