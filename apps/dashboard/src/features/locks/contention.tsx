'use client'
import type { DeadlockView, PartitionLocks } from '@ripstop/core'
import { CircleCheck } from 'lucide-react'
import { useState, type ReactNode } from 'react'
import { KeyText } from '@/components/key-text'
import { PartitionLink, TextLink } from '@/components/links'
import { Card, Code } from '@/components/ui/layout'
import { RowButton } from '@/components/ui/row-button'
import { Empty } from '@/components/ui/states'
import { Table, type Column } from '@/components/ui/table'
import { Timestamp } from '@/components/ui/time'
import { ShareBar } from '@/components/ui/track'
import { formatCount } from '@/lib/format'
import { routes } from '@/lib/routes'
import type { Edge } from './graph-layout'
import { lockName, WaitGraph, type GraphNode } from './wait-graph'

const MAX_ROWS = 50

type Deadlock = DeadlockView & { partition: string }
type HotKey = PartitionLocks['hotKeys'][number] & { partition: string }

const keyOf = ({ partition, victim, at }: Deadlock): string => `${partition}#${victim}@${at}`

/** The text of a string key. The engine writes keys as code, and cuts a long one short. */
function unquote(key: string): string | undefined {
  return /^"(?:[^"\\]|\\["\\bfnrt]|\\u[\da-f]{4})*"$/.test(key) ? (JSON.parse(key) as string) : undefined
}

export function DeadlocksCard({ partitions }: { partitions: PartitionLocks[] }): ReactNode {
  // Kept whole, since newer deadlocks may push it off the engine's list while it is being read.
  const [pinned, setPinned] = useState<Deadlock>()
  const rows = partitions
    .flatMap(({ partition, deadlocks }) => deadlocks.map((deadlock) => ({ ...deadlock, partition })))
    .sort((a, b) => b.at - a.at)
    .slice(0, MAX_ROWS)
  const shown = pinned ?? rows[0]
  const toggle = (row: Deadlock): void => setPinned(pinned && keyOf(pinned) === keyOf(row) ? undefined : row)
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
      header: 'Keys',
      className: 'w-full max-w-0 min-w-40',
      cell: ({ cycle }) => <KeyText text={[...new Set(cycle.map(lockName))].join(', ')} />,
    },
  ]
  return (
    <Card
      isFlush
      title="Recent deadlocks"
      description="A cycle is found at once, and broken by failing one transaction."
    >
      {shown ? (
        <>
          <Cycle deadlock={shown} onUnpin={pinned && (() => setPinned(undefined))} />
          <Table
            label="Recent deadlocks"
            rows={rows}
            columns={columns}
            rowKey={keyOf}
            onRowClick={toggle}
            isSelected={(row) => keyOf(row) === keyOf(shown)}
            maxHeight={144}
          />
        </>
      ) : (
        <Empty icon={<CircleCheck />} title="No recent deadlocks" />
      )}
    </Card>
  )
}

function Cycle({ deadlock, onUnpin }: { deadlock: Deadlock; onUnpin: (() => void) | undefined }): ReactNode {
  const { cycle, victim } = deadlock
  const nodes = cycle.map(({ transaction: id, origin, ...wants }): GraphNode => ({
    id,
    origin,
    wants,
    ...(id === victim && { tone: 'error', note: <span className="font-semibold text-error">Victim</span> }),
  }))
  const edges = nodes.map(({ id }, index): Edge => [id, nodes[(index + 1) % nodes.length]!.id])
  const isOneKey = new Set(cycle.map(lockName)).size === 1
  return (
    <div className="border-b py-3">
      <p className="px-4 text-xs text-muted">
        {onUnpin ? 'The cycle' : 'The latest cycle'}, at <Timestamp at={deadlock.at} />{' '}
        {onUnpin && (
          <button type="button" className="text-accent underline" onClick={onUnpin}>
            Follow the latest
          </button>
        )}
      </p>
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
    </div>
  )
}

export function HotKeysCard({ partitions }: { partitions: PartitionLocks[] }): ReactNode {
  const rows = partitions
    .flatMap(({ partition, hotKeys }) => hotKeys.map((hot) => ({ ...hot, partition })))
    .sort((a, b) => b.waits - a.waits)
    .slice(0, MAX_ROWS)
  const columns: Column<HotKey>[] = [
    {
      header: 'Key',
      className: 'w-1/2 max-w-0 min-w-40',
      cell: ({ partition, collection, key }) => (
        <TextLink
          href={routes.state({
            partition,
            collection,
            prefix: unquote(key),
          })}
        >
          <KeyText text={lockName({ collection, key })} />
        </TextLink>
      ),
    },
    {
      header: 'Partition',
      className: 'max-sm:hidden',
      cell: ({ partition }) => <PartitionLink partition={partition} />,
    },
    { header: 'Waits', align: 'right', cell: ({ waits }) => formatCount(waits) },
    {
      header: 'Share',
      className: 'w-1/3',
      isHeaderHidden: true,
      cell: ({ waits }) => <ShareBar value={waits} max={rows[0]?.waits ?? 1} />,
    },
  ]
  return (
    <Card isFlush title="Hottest keys" description="By how often a transaction had to wait for them.">
      <Table
        label="Hottest keys"
        rows={rows}
        columns={columns}
        rowKey={(row) => row.partition + lockName(row)}
        maxHeight={384}
        empty={<Empty icon={<CircleCheck />} title="No key has been waited for" />}
      />
    </Card>
  )
}
