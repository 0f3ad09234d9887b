'use client'
import { useEffect, useState } from 'react'
import { useNow } from '@/components/ui/time'
import { DAY_MS, durationText, MINUTE_MS, parseDuration } from '@/lib/format'
import { useUrlState } from '@/lib/use-url-state'
import { serverNow } from '@/live/server-clock'

export interface Range {
  from: number
  to: number
}

/** Without `to`, it follows the present. */
interface View {
  spanMs: number
  to?: number
}

export interface Viewport {
  range: Range
  now: number
  isFollowing: boolean
  /** The view as of the last pause in zooming and panning, which is the one worth loading. */
  settled: View
  show: (range: Range) => void
  follow: (spanMs?: number) => void
  /** `anchor` is the share of the width that stays put. Without it, a view that follows goes on following. */
  zoom: (factor: number, anchor?: number) => void
  pan: (share: number) => void
}

const DEFAULT_SPAN_MS = 2 * MINUTE_MS
const MIN_SPAN_MS = 10
const MAX_SPAN_MS = 30 * DAY_MS
const SETTLE_MS = 200
/** Each tick draws every lane again, so a long period, in which little would move, ticks less often. */
const TICKS_PER_SPAN = 120
const FASTEST_TICK_MS = 250
const SLOWEST_TICK_MS = 1_000
/** A view that follows leaves this share of its width empty, so that what has just happened is clear of the edge. */
const LEAD = 0.04

function clampSpan(spanMs: number): number {
  return Math.round(Math.min(MAX_SPAN_MS, Math.max(MIN_SPAN_MS, spanMs)))
}

function viewInUrl({ from, to, last }: Record<string, string | undefined>): View {
  const isFixed = Number(from) >= 0 && Number(to) > Number(from)
  if (!isFixed) return { spanMs: clampSpan(parseDuration(last ?? '') ?? DEFAULT_SPAN_MS) }
  return { spanMs: clampSpan(Number(to) - Number(from)), to: Math.min(Number(to), serverNow() + MAX_SPAN_MS) }
}

/** The period on show. It moves at once, and reaches the URL when the hand stops. */
export function useViewport(): Viewport {
  const [query, setQuery] = useUrlState()
  const [moving, setMoving] = useState<View>()
  const settled = viewInUrl(query)
  const { spanMs, to: fixedTo } = moving ?? settled
  const now = useNow(Math.min(SLOWEST_TICK_MS, Math.max(FASTEST_TICK_MS, spanMs / TICKS_PER_SPAN)))

  useEffect(() => {
    if (!moving) return
    const { spanMs, to } = moving
    const timer = setTimeout(
      () => setQuery({ from: to && to - spanMs, to, last: to === undefined ? durationText(spanMs) : undefined }),
      SETTLE_MS,
    )
    return () => clearTimeout(timer)
  }, [moving, setQuery])
  useEffect(() => setMoving(undefined), [query.from, query.to, query.last])

  const to = fixedTo ?? now + spanMs * LEAD
  const range = { from: to - spanMs, to }

  function show(wanted: Range): void {
    const span = clampSpan(wanted.to - wanted.from)
    setMoving({ spanMs: span, to: Math.round(Math.min(wanted.to, now + span / 2)) })
  }

  function follow(span = spanMs): void {
    setMoving({ spanMs: clampSpan(Math.max(span, 1_000)) })
  }

  function zoom(factor: number, anchor?: number): void {
    if (anchor === undefined && fixedTo === undefined) return follow(spanMs * factor)
    const share = anchor ?? 0.5
    const span = clampSpan(spanMs * factor)
    const from = range.from + (spanMs - span) * share
    show({ from, to: from + span })
  }

  const pan = (share: number): void => show({ from: range.from + spanMs * share, to: to + spanMs * share })
  return { range, now, isFollowing: fixedTo === undefined, settled, show, follow, zoom, pan }
}

/** Turns times into pixels along the plot. */
export interface Scale extends Range {
  width: number
  /** The latest time that anything is known about. What is still going on is drawn up to here. */
  horizon: number
  x: (at: number) => number
}

export function scaleOf({ from, to }: Range, width: number, horizon: number): Scale {
  return { from, to, width, horizon, x: (at) => ((at - from) / (to - from)) * width }
}

export function isInView(item: { from: number; to?: number }, scale: Pick<Scale, 'from' | 'to' | 'horizon'>): boolean {
  return item.from <= scale.to && (item.to ?? Math.max(item.from, scale.horizon)) >= scale.from
}

/** Cut to the plot, which keeps a label in view and spares the browser a box millions of pixels wide. */
export function boxOf(
  item: { from: number; to?: number },
  scale: Scale,
  minWidth = 2,
): { left: number; width: number } {
  const left = Math.max(0, scale.x(item.from))
  return { left, width: Math.max(minWidth, Math.min(scale.width, scale.x(item.to ?? scale.horizon)) - left) }
}
