'use client'
import type { DeadlockView, PartitionLocks } from '@ripstop/core'
import { CircleCheck } from 'lucide-react'
import { useState, type ReactNode } from 'react'
import { KeyText } from '@/components/key-text'
import { PartitionLink } from '@/components/links'
import { LinkButton } from '@/components/ui/button'
import { Card, Code } from '@/components/ui/layout'
import { RowButton } from '@/components/ui/row-button'
import { Empty, Loaded } from '@/components/ui/states'
import { Table, type Column } from '@/components/ui/table'
import { Timestamp } from '@/components/ui/time'
import { findPartition } from '@/lib/cluster'
import { routes } from '@/lib/routes'
import { revealHidden } from '@/lib/value-text'
import { useEvents } from '@/live/history'
import { useCluster } from '@/live/status'
import { listDeadlocks, type Deadlock } from './deadlock-list'
import type { Edge } from './graph-layout'
import { lockName, WaitGraph, type GraphNode } from './wait-graph'

const MAX_ROWS = 50

interface DeadlocksCardProps {
  filter: { app?: string; partition?: string }
  partitions: PartitionLocks[]
  /** When `partitions` were read. Later events wait for the next reading, so a paused page holds still. */
  at: number
}

export function DeadlocksCard({ filter, partitions, at }: DeadlocksCardProps): ReactNode {
  const events = useEvents({ ...filter, types: ['deadlock'] }, MAX_ROWS)
  const rows = listDeadlocks(partitions, events.data?.filter((event) => event.at <= at) ?? []).slice(0, MAX_ROWS)
  return (
    <Card
      isFlush
      title="Recent deadlocks"
      description="A cycle is found at once, and broken by failing one transaction or call."
      actions={
        <LinkButton size="sm" href={routes.events({ ...filter, type: 'deadlocks' })}>
          See events
        </LinkButton>
      }
    >
      {rows.length > 0 && <DeadlockTable rows={rows} />}
      <Loaded query={events}>
        {() =>
          rows.length === 0 && (
            <Empty
              icon={<CircleCheck />}
              title={`No recent deadlocks${filter.partition ? ' in this partition' : ''}`}
            />
          )
        }
      </Loaded>
    </Card>
  )
}

function DeadlockTable({ rows }: { rows: Deadlock[] }): ReactNode {
  // Kept whole, since newer deadlocks may push it off the list while it is being read.
  const [pinned, setPinned] = useState<Deadlock>()
  const shown = pinned ?? rows[0]!
  const toggle = (row: Deadlock): void => setPinned(pinned?.key === row.key ? undefined : row)
  const columns: Column<Deadlock>[] = [
    {
      header: 'Time',
      cell: (row) => (
        <RowButton onClick={() => toggle(row)}>
          <Timestamp at={row.at} />
        </RowButton>
      ),
    },
    { header: 'Partition', cell: ({ partition }) => <PartitionLink partition={partition} /> },
    {
      header: 'Cycle',
      className: 'w-full max-w-0 min-w-40',
      cell: (row) => <KeyText text={'cycle' in row ? [...new Set(row.cycle.map(lockName))].join(', ') : row.message} />,
    },
  ]
  return (
    <>
      <div className="border-b py-3">
        <p className="px-4 text-xs text-muted">
          {pinned ? 'The cycle' : 'The latest cycle'}, at <Timestamp at={shown.at} />{' '}
          {pinned && (
            <button type="button" className="text-accent underline" onClick={() => setPinned(undefined)}>
              Follow the latest
            </button>
          )}
        </p>
        {'cycle' in shown ? (
          <Cycle deadlock={shown} />
        ) : (
          <StoredCycle partition={shown.partition} message={shown.message} />
        )}
      </div>
      <Table
        label="Recent deadlocks"
        rows={rows}
        columns={columns}
        rowKey={({ key }) => key}
        onRowClick={toggle}
        isSelected={({ key }) => key === shown.key}
        maxHeight={144}
      />
    </>
  )
}

function StoredCycle({ partition, message }: { partition: string; message: string }): ReactNode {
  const isOfActors = findPartition(useCluster(), partition)?.service.kind === 'actor'
  return (
    <>
      <p className="px-4 py-2 wrap-anywhere">{revealHidden(message)}</p>
      <p className="px-4 text-xs text-muted">
        {isOfActors ? (
          <>
            Each actor called the next during a turn of its own. Make one of those calls with <Code>ctx.send</Code>,
            which waits for nothing.
          </>
        ) : (
          <>
            From its event, since the primary no longer has the drawing. Take keys in one order everywhere, and read
            with <Code>{"{ lock: 'update' }"}</Code> what you will write.
          </>
        )}
      </p>
    </>
  )
}

function Cycle({ deadlock: { cycle, victim } }: { deadlock: DeadlockView }): ReactNode {
  const nodes = cycle.map(({ transaction: id, origin, ...wants }): GraphNode => ({
    id,
    origin,
    wants,
    ...(id === victim && { tone: 'error', note: <span className="font-semibold text-error">Victim</span> }),
  }))
  const edges = nodes.map(({ id }, index): Edge => [id, nodes[(index + 1) % nodes.length]!.id])
  const isOneKey = new Set(cycle.map(lockName)).size === 1
  return (
    <>
      <div
        role="group"
        aria-label="Deadlock cycle"
        tabIndex={0}
        className="overflow-x-auto px-4 py-2 -outline-offset-2"
      >
        <WaitGraph label="Transactions in the cycle" nodes={nodes} edges={edges} />
      </div>
      <p className="px-4 text-xs text-muted">
        {isOneKey ? (
          <>
            Each read this key and then wanted to write it. Read it with <Code>{"{ lock: 'update' }"}</Code>.
          </>
        ) : (
          'They took these keys in different orders. Take them in one order everywhere, such as sorted.'
        )}
      </p>
    </>
  )
}
