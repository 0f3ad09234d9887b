'use client'
import type { LockWait, PartitionLocks, TransactionView } from '@ripstop/core'
import { LockOpen } from 'lucide-react'
import type { ReactNode } from 'react'
import { KeyText } from '@/components/key-text'
import { PartitionLink } from '@/components/links'
import { Badge } from '@/components/ui/badge'
import { ActionButton } from '@/components/ui/button'
import { Card } from '@/components/ui/layout'
import { Empty } from '@/components/ui/states'
import { Table, type Column } from '@/components/ui/table'
import { formatCount, formatDuration, plural } from '@/lib/format'
import { edgesOf } from './graph-layout'
import { lockName, WaitGraph, type GraphNode } from './wait-graph'

const MAX_DRAWN_PARTITIONS = 6
const MAX_DRAWN_WAITS = 16
/** The cards keep one height, so that the page holds still as waits come and go. */
const CARD_HEIGHT = 232

export type OpenTransaction = TransactionView & { partition: string }

interface Props {
  partitions: PartitionLocks[]
  /** When the engine was asked. Ages are as of then, so they stop when the view is paused. */
  at: number
  onAbort: (transaction: OpenTransaction) => void
}

interface Party {
  id: number
  transaction: OpenTransaction | undefined
}

function partyFinder({ partition, transactions }: PartitionLocks): (id: number) => Party {
  const byId = new Map(transactions.map((transaction) => [transaction.id, { ...transaction, partition }]))
  return (id) => ({ id, transaction: byId.get(id) })
}

function AbortButton({
  transaction,
  onAbort,
  children = 'Abort',
}: { transaction: OpenTransaction; children?: string } & Pick<Props, 'onAbort'>): ReactNode {
  return (
    <ActionButton
      size="sm"
      variant="danger"
      aria-label={`${children} ${transaction.origin} #${transaction.id}`}
      onClick={() => onAbort(transaction)}
    >
      {children}
    </ActionButton>
  )
}

function PartyName({ id, transaction }: Party): ReactNode {
  return (
    <>
      <span className="font-medium">{transaction?.origin}</span> <span className="text-muted">#{id}</span>
    </>
  )
}

export function WaitGraphCard({ partitions, at, onAbort }: Props): ReactNode {
  const contended = partitions.filter(({ waits }) => waits.length > 0).sort((a, b) => b.waits.length - a.waits.length)
  return (
    <Card isFlush title="Who waits for whom" description="An arrow leads from a waiter to the transaction in its way.">
      <div
        role="group"
        aria-label="Wait-for graph"
        tabIndex={0}
        className="h-0 overflow-auto -outline-offset-2"
        style={{ minHeight: `max(100%, ${CARD_HEIGHT}px)` }}
      >
        {contended.length === 0 && (
          <Empty icon={<LockOpen />} title="Nothing is waiting for a lock">
            Waits that end between two looks show only in the plots and the hottest keys.
          </Empty>
        )}
        {contended.slice(0, MAX_DRAWN_PARTITIONS).map((locks) => (
          <PartitionGraph key={locks.partition} locks={locks} at={at} onAbort={onAbort} />
        ))}
        {contended.length > MAX_DRAWN_PARTITIONS && (
          <p className="px-4 pb-3 text-xs text-muted">
            The table has {plural(contended.length - MAX_DRAWN_PARTITIONS, 'more partition')}.
          </p>
        )}
      </div>
    </Card>
  )
}

function PartitionGraph({ locks, at, onAbort }: { locks: PartitionLocks } & Omit<Props, 'partitions'>): ReactNode {
  const drawn = locks.waits.toSorted((a, b) => a.since - b.since).slice(0, MAX_DRAWN_WAITS)
  const edges = edgesOf(drawn)
  const partyOf = partyFinder(locks)
  const nodes = [...new Set([...drawn.map(({ waiter }) => waiter), ...edges.flat()])].map((id): GraphNode => {
    const { transaction } = partyOf(id)
    const origin = transaction?.origin ?? 'Transaction'
    const wait = locks.waits.find(({ waiter }) => waiter === id)
    if (wait)
      return { id, origin, wants: wait, note: <span className="tabular-nums">{formatDuration(at - wait.since)}</span> }
    const note = transaction && (
      <>
        <span>
          holds {plural(transaction.locksHeld, 'lock')}
          <span className="block tabular-nums">open for {formatDuration(at - transaction.startedAt)}</span>
        </span>
        <AbortButton transaction={transaction} onAbort={onAbort} />
      </>
    )
    return { id, origin, note, tone: 'warning' }
  })
  return (
    <div className="w-max px-4 pt-3">
      <p className="mb-2 text-xs text-muted">
        <PartitionLink partition={locks.partition} />
        {drawn.length < locks.waits.length &&
          ` · the oldest ${drawn.length} of ${formatCount(locks.waits.length)} waits`}
      </p>
      <WaitGraph label={`Transactions of ${locks.partition}`} nodes={nodes} edges={edges} />
    </div>
  )
}

interface WaitRow {
  partition: string
  wait: LockWait
  waiter: Party
  /** The first that holds the lock, else the first that is queued ahead. */
  blocker: (LockWait['blockers'][number] & { party: Party }) | undefined
}

export function WaitTableCard({ partitions, at, onAbort }: Props): ReactNode {
  const rows = partitions
    .flatMap((locks) => {
      const partyOf = partyFinder(locks)
      return locks.waits.map((wait): WaitRow => {
        const first = wait.blockers.find(({ isQueued }) => !isQueued) ?? wait.blockers[0]
        const blocker = first && { ...first, party: partyOf(first.transaction) }
        return { partition: locks.partition, wait, waiter: partyOf(wait.waiter), blocker }
      })
    })
    .sort((a, b) => a.wait.since - b.wait.since)
  const columns: Column<WaitRow>[] = [
    { header: 'Waiter', cell: ({ waiter }) => <PartyName {...waiter} /> },
    { header: 'Mode', cell: ({ wait }) => <Badge>{wait.mode}</Badge> },
    { header: 'Key', className: 'max-w-64', cell: ({ wait }) => <KeyText text={lockName(wait)} /> },
    {
      header: 'Holder',
      cell: ({ blocker, wait }) =>
        blocker && (
          <>
            <PartyName {...blocker.party} />{' '}
            <Badge>{blocker.isQueued ? `queued for ${blocker.mode}` : blocker.mode}</Badge>
            {wait.blockers.length > 1 && (
              <span className="text-xs text-muted"> and {wait.blockers.length - 1} more ahead</span>
            )}
          </>
        ),
    },
    { header: 'Age', align: 'right', className: 'w-20', cell: ({ wait }) => formatDuration(at - wait.since) },
    { header: 'Partition', cell: ({ partition }) => <PartitionLink partition={partition} /> },
    {
      header: 'Actions',
      isHeaderHidden: true,
      align: 'right',
      cell: ({ blocker }) =>
        blocker?.party.transaction && (
          <AbortButton transaction={blocker.party.transaction} onAbort={onAbort}>
            Abort holder
          </AbortButton>
        ),
    },
  ]
  return (
    <FixedCard>
      <Table
        label="Lock waits"
        rows={rows}
        columns={columns}
        rowKey={({ partition, wait }) => JSON.stringify([partition, wait.waiter, wait.collection, wait.key])}
        maxHeight={CARD_HEIGHT}
        empty={<Empty icon={<LockOpen />} title="No waits" />}
      />
    </FixedCard>
  )
}

export function TransactionTableCard({ partitions, at, onAbort }: Props): ReactNode {
  const rows = partitions
    .flatMap(({ partition, transactions }) => transactions.map((transaction) => ({ ...transaction, partition })))
    .sort((a, b) => a.startedAt - b.startedAt)
  const columns: Column<OpenTransaction>[] = [
    { header: 'Transaction', cell: (transaction) => <PartyName id={transaction.id} transaction={transaction} /> },
    { header: 'Partition', cell: ({ partition }) => <PartitionLink partition={partition} /> },
    { header: 'Locks held', align: 'right', sortBy: (row) => row.locksHeld, cell: (row) => formatCount(row.locksHeld) },
    { header: 'Age', align: 'right', className: 'w-24', cell: ({ startedAt }) => formatDuration(at - startedAt) },
    {
      header: 'Actions',
      isHeaderHidden: true,
      align: 'right',
      cell: (row) => <AbortButton transaction={row} onAbort={onAbort} />,
    },
  ]
  return (
    <FixedCard>
      <Table
        label="Open transactions"
        rows={rows}
        columns={columns}
        rowKey={({ partition, id }) => `${partition}#${id}`}
        maxHeight={CARD_HEIGHT}
        empty={<Empty title="No transaction is open" />}
      />
    </FixedCard>
  )
}

function FixedCard({ children }: { children: ReactNode }): ReactNode {
  return (
    <Card isFlush>
      <div style={{ height: CARD_HEIGHT }}>{children}</div>
    </Card>
  )
}
