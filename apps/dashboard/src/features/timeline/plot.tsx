'use client'
import type { StoredEvent } from '@ripstop/control/types'
import { useVirtualizer } from '@tanstack/react-virtual'
import { useRef, type ReactNode } from 'react'
import { NodeLink, PartitionLink } from '@/components/links'
import { Empty } from '@/components/ui/states'
import { cn } from '@/lib/cn'
import { DAY_MS, formatDateTime, formatPreciseTime, formatTime, SECOND_MS } from '@/lib/format'
import { timeTicks } from '@/lib/time-ticks'
import { LaneMarks } from './lane-marks'
import type { Lane } from './lanes'
import { groupMarkers, Markers } from './markers'
import type { Selection } from './selection'
import { usePanAndZoom, useWidth } from './use-gestures'
import { isInView, scaleOf, type Viewport } from './view'

const LANE_HEIGHT = 43
const HEADER_HEIGHT = 48
const TICK_SPACING = 110
const TICK_LABEL_WIDTH = 56

interface PlotProps {
  lanes: Lane[]
  markers: StoredEvent[]
  viewport: Viewport
  horizon: number
  /** With one partition, a lane needs only its node's name. */
  isOnePartition: boolean
  selection: Selection | undefined
  onSelect: (selection: Selection) => void
}

export function Plot({
  lanes: allLanes,
  markers,
  viewport,
  horizon,
  isOnePartition,
  selection,
  onSelect,
}: PlotProps): ReactNode {
  const scroller = useRef<HTMLDivElement>(null)
  const axis = useRef<HTMLDivElement>(null)
  const scale = scaleOf(viewport.range, useWidth(axis), horizon)
  const gestures = usePanAndZoom(scroller, axis, viewport)
  const lanes = allLanes.filter(
    ({ bands, spans }) => bands.some((band) => isInView(band, scale)) || spans.some((span) => isInView(span, scale)),
  )
  const virtualizer = useVirtualizer({
    count: lanes.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => LANE_HEIGHT,
    overscan: 6,
  })

  const spanMs = scale.to - scale.from
  const isToday = new Date(scale.from).toDateString() === new Date(viewport.now).toDateString()
  const formatTick =
    spanMs < 10 * SECOND_MS ? formatPreciseTime : isToday && spanMs < DAY_MS ? formatTime : formatDateTime
  const ticks = timeTicks(scale.from, scale.to, Math.max(2, scale.width / TICK_SPACING))
  const markerGroups = groupMarkers(markers, scale)
  const labelWidth = isOnePartition ? 'w-22' : 'w-28 md:w-56'

  return (
    <div
      ref={scroller}
      role="group"
      aria-label="Lanes. Left and right arrows pan, plus and minus zoom."
      tabIndex={0}
      {...gestures}
      className={cn(
        'relative cursor-grab touch-pan-y overflow-x-hidden overflow-y-auto -outline-offset-2 select-none',
        selection ? 'max-h-[max(14rem,100dvh-35rem)]' : 'max-h-[max(22rem,100dvh-18rem)]',
      )}
    >
      <div className="sticky top-0 z-10 flex border-b bg-surface" style={{ height: HEADER_HEIGHT }}>
        <div className={cn('flex shrink-0 items-end border-r pb-1.5 pl-4 text-xs font-medium text-muted', labelWidth)}>
          Replica
        </div>
        <div ref={axis} className="relative grow overflow-hidden">
          {ticks.map((at) => (
            <span
              key={at}
              className="absolute top-0 h-full border-l pt-1 pl-1 text-2xs whitespace-nowrap text-muted tabular-nums"
              style={{ left: scale.x(at) }}
            >
              {scale.x(at) + TICK_LABEL_WIDTH <= scale.width && formatTick(at)}
            </span>
          ))}
          <Markers groups={markerGroups} scale={scale} selection={selection} onSelect={onSelect} />
        </div>
      </div>
      {lanes.length === 0 && (
        <Empty title="No replica was running in this period">Zoom out, follow the present, or widen the filters.</Empty>
      )}
      <div className="relative" style={{ height: virtualizer.getTotalSize() }}>
        <div aria-hidden className="absolute inset-y-0 right-0 overflow-hidden" style={{ width: scale.width }}>
          {ticks.map((at) => (
            <span key={at} className="absolute inset-y-0 border-l border-line/60" style={{ left: scale.x(at) }} />
          ))}
          {markerGroups.map(([{ id, at }]) => (
            <span
              key={id}
              className="absolute inset-y-0 border-l border-dashed border-muted"
              style={{ left: scale.x(at) }}
            />
          ))}
          {viewport.now < scale.to && (
            <span
              className="absolute inset-y-0 right-0 border-l border-line-strong bg-canvas"
              style={{ left: Math.max(0, scale.x(viewport.now)) }}
            />
          )}
        </div>
        {virtualizer.getVirtualItems().map(({ index, start }) => {
          const lane = lanes[index] as Lane
          const isFirst = lanes[index - 1]?.partition !== lane.partition
          return (
            <div
              key={lane.key}
              role="group"
              aria-label={`${lane.partition} on ${lane.node}`}
              className={cn(
                'absolute inset-x-0 flex border-t',
                index === 0 ? 'border-transparent' : isFirst ? 'border-line-strong' : 'border-line/60',
              )}
              style={{ top: start, height: LANE_HEIGHT }}
            >
              <div
                className={cn(
                  'flex shrink-0 justify-center gap-x-2 border-r pr-2 pl-4 text-xs max-md:flex-col md:items-center md:justify-between',
                  labelWidth,
                )}
              >
                {!isOnePartition && (
                  <span className="truncate">{isFirst && <PartitionLink partition={lane.partition} />}</span>
                )}
                <NodeLink node={lane.node} />
              </div>
              <div className="relative grow overflow-clip">
                <LaneMarks lane={lane} scale={scale} selection={selection} onSelect={onSelect} />
              </div>
            </div>
          )
        })}
      </div>
    </div>
  )
}
