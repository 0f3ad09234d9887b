import type { OperationTrace } from '@ripstop/core'
import type { ReactNode } from 'react'
import { LinkedText } from '@/components/message'
import { Badge } from '@/components/ui/badge'
import { Track, TrackLegend, type Segment } from '@/components/ui/track'
import { formatDuration, humanize } from '@/lib/format'

const BARS = { Failed: 'bg-error', Backoff: 'inset-y-1 striped bg-line text-ink', Succeeded: 'bg-ok' }

/** The attempts of one operation, and the waits between them, on its own time axis. */
export function Waterfall({ trace }: { trace: OperationTrace }): ReactNode {
  if (trace.attempts.length === 0) return <p className="text-muted">It ended before any attempt was made.</p>
  const share = (at: number): number => Math.min(1, Math.max(0, (at - trace.startedAt) / Math.max(1, trace.durationMs)))
  return (
    <>
      <ol aria-label="Attempts" tabIndex={0} className="mb-3 flex max-h-72 flex-col gap-2.5 overflow-y-auto">
        {trace.attempts.map(({ startedAt, durationMs, cause, error, waitMs }, index) => {
          const endedAt = startedAt + durationMs
          const isFailed = error !== undefined
          const segments: Segment[] = [
            { from: share(startedAt), to: share(endedAt), className: isFailed ? BARS.Failed : BARS.Succeeded },
          ]
          if (waitMs) segments.unshift({ from: share(endedAt), to: share(endedAt + waitMs), className: BARS.Backoff })
          return (
            <li key={index} className="text-xs">
              <p className="flex items-center gap-x-2 whitespace-nowrap max-sm:flex-wrap">
                <span className="font-medium">Attempt {index + 1}</span>{' '}
                {isFailed ? (
                  <Badge tone="error">{humanize(cause ?? 'failed')}</Badge>
                ) : (
                  <Badge tone="ok">Succeeded</Badge>
                )}{' '}
                <span className="tabular-nums">
                  {formatDuration(durationMs)}
                  {waitMs !== undefined && `, then waited ${formatDuration(waitMs)}`}
                </span>{' '}
                <span className="text-muted max-sm:whitespace-normal max-sm:wrap-anywhere sm:truncate" title={error}>
                  {isFailed && <LinkedText text={error} />}
                </span>
              </p>
              <Track className="mt-1 rounded-xs bg-canvas" segments={segments} />
            </li>
          )
        })}
      </ol>
      <TrackLegend items={BARS} />
    </>
  )
}
