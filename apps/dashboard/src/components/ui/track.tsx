import type { ReactNode } from 'react'
import { cn } from '@/lib/cn'

/** `from` and `to` are shares of the track's width. */
export interface Segment {
  from: number
  to: number
  className: string
  title?: string
}

/** Bars on a line, for waterfalls and shares. It only illustrates: put the figures beside it as text. */
export function Track({ segments, className }: { segments: readonly Segment[]; className?: string }): ReactNode {
  return (
    <div aria-hidden className={cn('relative h-3 min-w-16', className)}>
      {segments.map((segment, index) => (
        <div
          key={index}
          title={segment.title}
          className={cn('absolute inset-y-0 min-w-0.75 rounded-xs', segment.className)}
          style={{ left: `min(${segment.from * 100}%, 100% - 3px)`, width: `${(segment.to - segment.from) * 100}%` }}
        />
      ))}
    </div>
  )
}

export function ShareBar({ value, max }: { value: number; max: number }): ReactNode {
  const segments = value > 0 ? [{ from: 0, to: value / max, className: 'bg-series-1' }] : []
  return <Track className="h-2 rounded-xs bg-sunken" segments={segments} />
}

/** Maps each label to the classes of its segments. */
export function TrackLegend({ items }: { items: Record<string, string> }): ReactNode {
  return (
    <ul className="flex flex-wrap gap-x-4 gap-y-1 text-xs text-muted">
      {Object.entries(items).map(([label, className]) => (
        <li key={label} className="flex items-center gap-1.5">
          <span className={cn('h-2.5 w-4 rounded-xs', className)} />
          {label}
        </li>
      ))}
    </ul>
  )
}
