'use client'
import { useMemo, useState, type ReactNode } from 'react'
import { Card } from '@/components/ui/layout'
import { Loaded, Notice } from '@/components/ui/states'
import { formatDateTime, formatDuration } from '@/lib/format'
import { Details } from './details'
import { TimelineLegend } from './lane-marks'
import { buildLanes, hasFailed, isStuck, MARKER_TYPES } from './lanes'
import { Plot } from './plot'
import type { Selection } from './selection'
import { useTimelineEvents, type TimelineFilter } from './use-timeline-events'
import { isInView, useViewport } from './view'
import { Controls } from './controls'

interface TimelineProps {
  title?: string
  filter: TimelineFilter
  /** Leaves out lanes in which no hook failed or is stuck. */
  isTroubleOnly?: boolean
  /** Goes under the lanes. */
  children?: ReactNode
}

export function Timeline({ title, filter, isTroubleOnly, children }: TimelineProps): ReactNode {
  const viewport = useViewport()
  const events = useTimelineEvents(filter, viewport.settled)
  const [selection, setSelection] = useState<Selection>()
  const lanes = useMemo(() => buildLanes(events.data ?? []), [events.data])
  const markers = useMemo(() => events.data?.filter(({ type }) => MARKER_TYPES.includes(type)) ?? [], [events.data])
  const { range, now, isFollowing } = viewport
  const horizon = Math.min(now, events.until ?? now)
  const shown = isTroubleOnly
    ? lanes.filter(({ spans }) =>
        spans.some((span) => (hasFailed(span) || isStuck(span, horizon)) && isInView(span, { ...range, horizon })),
      )
    : lanes
  const spanText = formatDuration(range.to - range.from)
  const period = isFollowing ? `The last ${spanText}` : `${spanText} from ${formatDateTime(range.from)}`

  return (
    <Card title={title ?? period} description={title && period} isFlush actions={<Controls viewport={viewport} />}>
      {events.truncatedAt !== undefined && events.truncatedAt > range.from && (
        <Notice className="m-3">
          This period has too many events, so those before {formatDateTime(events.truncatedAt)} are left out. Zoom in,
          or filter.
        </Notice>
      )}
      <Loaded query={events}>
        {() => (
          <Plot
            lanes={shown}
            markers={markers}
            viewport={viewport}
            horizon={horizon}
            isOnePartition={filter.partition !== undefined}
            selection={selection}
            onSelect={setSelection}
          />
        )}
      </Loaded>
      {children}
      {selection && (
        <Details
          selection={selection}
          lanes={lanes}
          markers={markers}
          horizon={horizon}
          onZoom={viewport.show}
          onClose={() => setSelection(undefined)}
        />
      )}
      <div className="flex flex-wrap justify-between gap-x-6 gap-y-1 border-t px-4 py-2 text-xs text-muted">
        <TimelineLegend />
        <p className="max-md:hidden">Click for details · drag to pan · Ctrl + scroll to zoom</p>
      </div>
    </Card>
  )
}
