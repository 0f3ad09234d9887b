'use client'
import type { LockMode } from '@ripstop/core'
import { useId, type ReactNode } from 'react'
import { KeyText } from '@/components/key-text'
import { cn } from '@/lib/cn'
import { layOut, type Cell, type Edge } from './graph-layout'

export interface GraphNode {
  id: number
  origin: string
  /** Absent if it waits for nothing. */
  wants?: { mode: LockMode; collection: string; key: string }
  note?: ReactNode
  /** What to look at first: a transaction that holds others up, or the victim of a deadlock. */
  tone?: 'warning' | 'error'
}

const WIDTH = 216
const HEIGHT = 72
const COLUMN_GAP = 52
const ROW_GAP = 20
const TONES = { warning: 'border-warning bg-warning-soft', error: 'border-error bg-error-soft' }

export function lockName({ collection, key }: { collection: string; key: string }): string {
  return `${collection}[${key}]`
}

const leftOf = ({ column }: Cell): number => column * (WIDTH + COLUMN_GAP)
const topOf = ({ row }: Cell): number => row * (HEIGHT + ROW_GAP)

function pathBetween(waiter: Cell, blocker: Cell): string {
  if (blocker.column < waiter.column) {
    const [x1, y1] = [leftOf(waiter), topOf(waiter) + HEIGHT / 2]
    const [x2, y2] = [leftOf(blocker) + WIDTH + 2, topOf(blocker) + HEIGHT / 2]
    return `M${x1} ${y1}C${x1 - COLUMN_GAP / 2} ${y1} ${x2 + COLUMN_GAP * 0.7} ${y2} ${x2} ${y2}`
  }
  // The edge that closes a cycle passes underneath.
  const [from, to] = [topOf(waiter) + HEIGHT, topOf(blocker) + HEIGHT + 2]
  return `M${leftOf(waiter) + WIDTH / 2} ${from}V${Math.max(from, to) + ROW_GAP - 4}H${leftOf(blocker) + WIDTH / 2}V${to}`
}

/** Transactions as boxes, with an arrow from each waiter to what it waits for. */
export function WaitGraph({ label, nodes, edges }: { label: string; nodes: GraphNode[]; edges: Edge[] }): ReactNode {
  const arrow = useId()
  const cells = layOut(
    nodes.map(({ id }) => id),
    edges,
  )
  const width = Math.max(0, ...[...cells.values()].map(leftOf)) + WIDTH
  const height = Math.max(0, ...[...cells.values()].map(topOf)) + HEIGHT + ROW_GAP
  return (
    <div className="relative" style={{ width, height }}>
      <svg aria-hidden width={width} height={height} className="absolute inset-0 text-muted">
        <marker id={arrow} viewBox="0 0 8 8" refX="7" refY="4" markerWidth="5" markerHeight="5" orient="auto">
          <path d="M0 0L8 4L0 8z" fill="currentColor" />
        </marker>
        {edges.map(([waiter, blocker]) => (
          <path
            key={`${waiter}>${blocker}`}
            d={pathBetween(cells.get(waiter)!, cells.get(blocker)!)}
            fill="none"
            stroke="currentColor"
            strokeWidth="1.5"
            strokeLinejoin="round"
            markerEnd={`url(#${arrow})`}
          />
        ))}
      </svg>
      <ul aria-label={label}>
        {nodes.map(({ id, origin, wants, note, tone }) => (
          <li
            key={id}
            className={cn(
              'absolute flex flex-col justify-center rounded-lg border px-2.5 text-xs leading-5',
              tone ? TONES[tone] : 'border-line-strong bg-surface',
            )}
            style={{ left: leftOf(cells.get(id)!), top: topOf(cells.get(id)!), width: WIDTH, height: HEIGHT }}
          >
            <p className="flex justify-between gap-2">
              <span className="truncate font-semibold" title={origin}>
                {origin}
              </span>{' '}
              <span className="text-muted tabular-nums">#{id}</span>
            </p>
            <div className="flex items-center justify-between gap-2 whitespace-nowrap text-muted">
              {wants && <span>wants {wants.mode}</span>} {note}
            </div>
            {wants && <KeyText text={lockName(wants)} />}
            <span className="sr-only">
              {edges.flatMap(([waiter, blocker]) => (waiter === id ? `Waits for #${blocker}. ` : []))}
            </span>
          </li>
        ))}
      </ul>
    </div>
  )
}
