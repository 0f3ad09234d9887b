'use client'
import type { StoredEvent } from '@ripstop/control/types'
import { X, ZoomIn } from 'lucide-react'
import { useEffect, useRef, type ReactNode } from 'react'
import { EventTable } from '@/components/event-table'
import { NodeLink, PartitionLink } from '@/components/links'
import { LinkedText } from '@/components/message'
import { roleLabel } from '@/components/status'
import { Badge, type Tone } from '@/components/ui/badge'
import { Button } from '@/components/ui/button'
import { CodeBlock, Facts } from '@/components/ui/layout'
import { Table, type Column } from '@/components/ui/table'
import { Timestamp } from '@/components/ui/time'
import { formatDuration, humanize, plural } from '@/lib/format'
import { isStuck, type HookSpan, type Lane, type RoleBand } from './lanes'
import type { Selection } from './selection'
import type { Range } from './view'

const OUTCOMES: Record<NonNullable<HookSpan['outcome']>, [Tone, string]> = {
  ok: ['ok', 'Returned'],
  error: ['error', 'Threw'],
  cancelled: ['neutral', 'Cancelled'],
  abandoned: ['error', 'Abandoned'],
  crashed: ['warning', 'Went down'],
}

interface DetailsProps {
  selection: Selection
  lanes: Lane[]
  markers: StoredEvent[]
  horizon: number
  onZoom: (range: Range) => void
  onClose: () => void
}

export function Details({ selection, lanes, markers, horizon, onZoom, onClose }: DetailsProps): ReactNode {
  const panel = useRef<HTMLElement>(null)
  useEffect(() => {
    panel.current?.scrollIntoView({ block: 'nearest' })
  }, [selection])

  const isChosen = ({ id }: { id: number }): boolean => selection.ids.includes(id)
  const lane = selection.kind === 'markers' ? undefined : lanes.find(({ key }) => key === selection.lane)
  const band = lane?.bands.find(isChosen)
  const spans = lane?.spans.filter(isChosen) ?? []
  const events = markers.filter(isChosen)
  const periods = [...(band ? [band] : spans), ...events.map(({ at }) => ({ from: at, to: at }))]
  if (periods.length === 0) return null

  const from = Math.min(...periods.map((period) => period.from))
  const to = Math.max(...periods.map((period) => period.to ?? horizon))
  const marginMs = Math.max(10, (to - from) * 0.25)
  const title = band
    ? roleLabel(band.role)
    : spans.length === 1
      ? spans[0]?.hook
      : lane
        ? plural(spans.length, 'hook')
        : plural(events.length, 'event')
  return (
    <section ref={panel} aria-label="Details" className="border-t border-line-strong">
      <div className="flex items-center gap-2 border-b bg-canvas py-1.5 pr-2 pl-4">
        <h3 className="grow font-semibold">
          {title}
          {lane && (
            <span className="font-normal">
              {' '}
              of <PartitionLink partition={lane.partition} /> on <NodeLink node={lane.node} />
            </span>
          )}
        </h3>
        <Button size="sm" icon={<ZoomIn />} onClick={() => onZoom({ from: from - marginMs, to: to + marginMs })}>
          Zoom to it
        </Button>
        <Button variant="ghost" size="icon" aria-label="Close the details" icon={<X />} onClick={onClose} />
      </div>
      {band ? (
        <BandFacts band={band} horizon={horizon} />
      ) : lane ? (
        <Transcript spans={spans} range={{ from, to }} horizon={horizon} />
      ) : (
        <EventTable events={events} maxHeight={230} />
      )}
    </section>
  )
}

function lasted({ from, to }: { from: number; to?: number }, horizon: number): string {
  if (to === undefined) return `${formatDuration(horizon - from)} so far`
  return to - from < 1 ? 'under 1 ms' : formatDuration(to - from)
}

function BandFacts({ band, horizon }: { band: RoleBand; horizon: number }): ReactNode {
  const change = band.role === 'primary' ? 'Promoted' : band.previousRole === 'primary' ? 'Demoted' : 'Began'
  return (
    <div className="px-4 py-3">
      <Facts
        items={{
          [change]: (
            <>
              <Timestamp at={band.from} />: <LinkedText text={band.cause} />
            </>
          ),
          Ended: band.to && (
            <>
              <Timestamp at={band.to} />: <LinkedText text={band.endCause ?? ''} />
            </>
          ),
          Duration: lasted(band, horizon),
          Before: humanize(band.previousRole),
          Epoch: band.epoch,
          Version: band.version,
        }}
      />
    </div>
  )
}

/** The hooks in the order that they began, each with its place in the whole. */
function Transcript({ spans, range, horizon }: { spans: HookSpan[]; range: Range; horizon: number }): ReactNode {
  const percent = (ms: number): string => `${(ms / (range.to - range.from || 1)) * 100}%`
  const columns: Column<HookSpan>[] = [
    { header: 'Began', className: 'text-muted', cell: ({ from }) => <Timestamp at={from} /> },
    { header: 'Hook', className: 'font-mono text-xs', cell: ({ hook }) => hook },
    {
      header: 'Order',
      className: 'max-md:hidden',
      cell: ({ from, to = horizon }) => (
        <div className="relative h-2 w-32 rounded-full bg-sunken">
          <span
            className="absolute h-full min-w-1 rounded-full bg-series-4"
            style={{ left: percent(from - range.from), width: percent(to - from) }}
          />
        </div>
      ),
    },
    { header: 'Duration', align: 'right', cell: (span) => lasted(span, horizon) },
    {
      header: 'Outcome',
      cell: (span) => {
        const [tone, label]: [Tone, string] = span.outcome
          ? OUTCOMES[span.outcome]
          : isStuck(span, horizon)
            ? ['warning', 'Stuck']
            : ['busy', 'Running']
        return <Badge tone={tone}>{label}</Badge>
      },
    },
    { header: 'Version', cell: ({ version }) => version },
    {
      header: 'Cause',
      className: 'w-full min-w-56 whitespace-normal',
      cell: ({ cause, cancellation }) => (
        <>
          <LinkedText text={cause} />
          {cancellation && (
            <span className="block">
              Cancelled at <Timestamp at={cancellation.at} />: <LinkedText text={cancellation.cause} />
            </span>
          )}
        </>
      ),
    },
  ]
  const failed = spans.findLast(({ error }) => error)
  return (
    <>
      <Table label="Hooks" rows={spans} columns={columns} rowKey={({ id }) => String(id)} maxHeight={230} />
      {failed?.error && (
        <div className="border-t p-3">
          <CodeBlock className="max-h-32 bg-error-soft">
            {failed.hook}: <LinkedText text={failed.error.stack ?? failed.error.message} />
          </CodeBlock>
        </div>
      )}
    </>
  )
}
