'use client'
import type { TurnView } from '@ripstop/core'
import { AlarmClock, ArrowRight, CornerDownRight, Mail, Moon, Sunrise, Timer, Trash2 } from 'lucide-react'
import { useState, type ReactNode } from 'react'
import { KeyText } from '@/components/key-text'
import { LinkedText } from '@/components/message'
import { Badge } from '@/components/ui/badge'
import { Card } from '@/components/ui/layout'
import { PauseButton } from '@/components/ui/pause-button'
import { Empty } from '@/components/ui/states'
import { Table, type Column } from '@/components/ui/table'
import { Timestamp } from '@/components/ui/time'
import { Track, TrackLegend, type Segment } from '@/components/ui/track'
import { formatDuration, humanize } from '@/lib/format'
import { foldIdleTime, type FoldedAxis } from './turn-axis'

const MAX_TURNS = 40

const KIND_ICONS: Record<TurnView['kind'], ReactNode> = {
  call: <ArrowRight />,
  send: <Mail />,
  timer: <Timer />,
  reminder: <AlarmClock />,
  activate: <Sunrise />,
  deactivate: <Moon />,
  delete: <Trash2 />,
}

const BARS = {
  Queued: 'border border-dashed border-warning bg-warning-soft',
  Ran: 'bg-series-1',
  Running: 'striped border border-accent bg-accent-soft text-accent',
  Failed: 'bg-error',
}

interface Snapshot {
  turns: TurnView[]
  /** When the engine was asked: a turn that has not ended reaches to here. */
  at: number
}

/** The latest turns, newest first. However long the queue is, the turn that holds it up stays in the list. */
function choose(turns: TurnView[]): TurnView[] {
  const newestFirst = turns.toReversed().sort((a, b) => b.queuedAt - a.queuedAt)
  return newestFirst.filter(
    (turn, index) => index < MAX_TURNS || (turn.startedAt !== undefined && turn.endedAt === undefined),
  )
}

function segmentsOf(turn: TurnView, axis: FoldedAxis, now: number): Segment[] {
  const { queuedAt, startedAt, endedAt, error } = turn
  const bar = (from: number, to: number, title: keyof typeof BARS): Segment => ({
    from: axis.position(from),
    to: axis.position(to),
    title,
    className: BARS[title],
  })
  const queuedUntil = startedAt ?? endedAt ?? now
  const segments = queuedUntil > queuedAt || startedAt === undefined ? [bar(queuedAt, queuedUntil, 'Queued')] : []
  if (startedAt === undefined) return segments
  return [...segments, bar(startedAt, endedAt ?? now, endedAt === undefined ? 'Running' : error ? 'Failed' : 'Ran')]
}

function TurnState({ turn }: { turn: TurnView }): ReactNode {
  if (turn.error !== undefined) {
    return (
      <span className="flex max-w-56 items-center gap-1.5" title={turn.error}>
        <Badge tone="error">{turn.startedAt === undefined ? 'Never ran' : 'Failed'}</Badge>
        <span className="truncate text-xs text-muted">
          <LinkedText text={turn.error} />
        </span>
      </span>
    )
  }
  if (turn.endedAt !== undefined) return <Badge tone="ok">Done</Badge>
  return turn.startedAt === undefined ? <Badge tone="warning">Queued</Badge> : <Badge tone="busy">Running</Badge>
}

export function TurnTimeline(live: Snapshot): ReactNode {
  const [paused, setPaused] = useState<Snapshot>()
  const { turns, at } = paused ?? live
  const rows = choose(turns).map((turn, index) => ({ turn, index }))
  const axis = foldIdleTime(rows.map(({ turn }) => ({ from: turn.queuedAt, to: turn.endedAt ?? at })))
  const reentered = new Set(turns.filter(({ isReentrant }) => isReentrant).map(({ chain }) => chain))

  const columns: Column<(typeof rows)[number]>[] = [
    { header: 'Arrived', className: 'text-muted max-md:hidden', cell: ({ turn }) => <Timestamp at={turn.queuedAt} /> },
    {
      header: 'Turn',
      cell: ({ turn }) => (
        <span className="flex max-w-80 items-center gap-1.5">
          {turn.isReentrant && <CornerDownRight className="text-muted" />}
          <Badge icon={KIND_ICONS[turn.kind]}>{turn.isReentrant ? 'Re-entrant' : humanize(turn.kind)}</Badge>
          <KeyText text={turn.name} />
          {reentered.has(turn.chain) && (
            <Badge tone="accent" icon={null} title={`Turns of the call chain ${turn.chain}`}>
              chain {turn.chain.slice(-4)}
            </Badge>
          )}
        </span>
      ),
    },
    {
      header: 'Timeline',
      className: 'relative w-full min-w-48',
      cell: ({ turn }) => (
        <>
          <div aria-hidden className="absolute inset-x-3 inset-y-0">
            {axis.folds.map(({ position, durationMs }) => (
              <div
                key={position}
                title={`Idle for ${formatDuration(durationMs)}`}
                className="absolute inset-y-0 w-1 border-l border-dotted border-line-strong"
                style={{ left: `${position * 100}%` }}
              />
            ))}
          </div>
          <Track segments={segmentsOf(turn, axis, at)} />
        </>
      ),
    },
    {
      header: 'Queued',
      align: 'right',
      cell: ({ turn }) => formatDuration((turn.startedAt ?? turn.endedAt ?? at) - turn.queuedAt),
    },
    {
      header: 'Ran',
      align: 'right',
      cell: ({ turn }) => (turn.startedAt === undefined ? '–' : formatDuration((turn.endedAt ?? at) - turn.startedAt)),
    },
    { header: 'State', cell: ({ turn }) => <TurnState turn={turn} /> },
  ]

  return (
    <Card
      isFlush
      title="Turns"
      description="Recorded while this page is open, newest first. Idle time is folded into dotted lines."
      actions={
        <>
          <TrackLegend items={BARS} />
          <PauseButton
            size="sm"
            isPaused={paused !== undefined}
            onChange={(isPaused) => setPaused(isPaused ? live : undefined)}
          />
        </>
      }
    >
      <Table
        label="Turns"
        rows={rows}
        columns={columns}
        rowKey={({ index }) => String(index)}
        maxHeight={440}
        empty={
          <Empty title="No turn since this page opened">
            Calls, sends, timers and reminders appear here as they arrive.
          </Empty>
        }
      />
    </Card>
  )
}
