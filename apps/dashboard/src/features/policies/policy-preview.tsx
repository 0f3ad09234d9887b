'use client'
import type { RouterOutputs } from '@ripstop/control/types'
import type { PolicySettings, PolicyStatus } from '@ripstop/core'
import { keepPreviousData, skipToken, useQuery } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import { Card, Stat, Stats } from '@/components/ui/layout'
import { ErrorNotice, Loading, Notice } from '@/components/ui/states'
import { Track, TrackLegend } from '@/components/ui/track'
import { formatDuration, plural } from '@/lib/format'
import { trpc } from '@/live/trpc'

type Preview = RouterOutputs['previewPolicy']

const BARS = { 'Always waited': 'bg-series-1', Jitter: 'striped bg-series-1/25 text-series-1' }

/** `settings` is undefined while a field cannot be read. The server does the arithmetic, as it does for real calls. */
export function PolicyPreviewCard({
  policy,
  settings,
}: {
  policy: PolicyStatus
  settings: PolicySettings | undefined
}): ReactNode {
  const { data, error } = useQuery(
    trpc.previewPolicy.queryOptions(settings ? { policy: policy.name, settings } : skipToken, {
      placeholderData: keepPreviousData,
    }),
  )
  return (
    <Card
      title="If every attempt fails"
      description="A Retry-After, a spent budget or an open breaker would change this."
    >
      {!settings ? (
        <Notice tone="warning">Correct the marked fields to see the waits.</Notice>
      ) : error ? (
        <ErrorNotice error={error} />
      ) : data ? (
        <Schedule preview={data} hasTimeouts={!policy.isBuiltIn} />
      ) : (
        <Loading />
      )}
    </Card>
  )
}

function Schedule({ preview, hasTimeouts }: { preview: Preview; hasTimeouts: boolean }): ReactNode {
  const { waits, attempts, attemptTimeoutMs, totalWaitMs, worstCaseMs, isCutByDeadline } = preview
  const longestMs = Math.max(1, ...waits.map(({ mostMs }) => mostMs))
  const unlisted = attempts - 1 - waits.length
  return (
    <div className="flex flex-col gap-4">
      <Stats>
        {hasTimeouts && (
          <Stat
            label="Worst case"
            hint={
              isCutByDeadline
                ? 'ended by the deadline'
                : `${attempts} × ${formatDuration(attemptTimeoutMs)} and the waits`
            }
          >
            {formatDuration(worstCaseMs)}
          </Stat>
        )}
        <Stat label="Waits, at most" hint={`before ${plural(attempts - 1, 'retry', 'retries')}`}>
          {formatDuration(totalWaitMs)}
        </Stat>
      </Stats>
      {isCutByDeadline && attempts > 1 && (
        <Notice>If attempts are slow, the deadline comes before all {attempts} have had their time.</Notice>
      )}
      {waits.length === 0 ? (
        <p className="text-muted">There is one attempt, and no retry.</p>
      ) : (
        <>
          <ol
            aria-label="Waits"
            className="grid grid-cols-[auto_1fr_auto] items-center gap-x-3 gap-y-1.5 text-xs tabular-nums"
          >
            {waits.map(({ leastMs, mostMs }, index) => (
              <li key={index} className="col-span-full grid grid-cols-subgrid items-center">
                <span className="text-muted">Retry {index + 1}</span>{' '}
                <Track
                  segments={[
                    { from: 0, to: mostMs / longestMs, className: BARS.Jitter },
                    { from: 0, to: leastMs / longestMs, className: BARS['Always waited'] },
                  ]}
                />
                <span className="text-right">
                  {leastMs < mostMs && `${formatDuration(leastMs)} to `}
                  {formatDuration(mostMs)}
                </span>
              </li>
            ))}
          </ol>
          {unlisted > 0 && <p className="text-xs text-muted">and {plural(unlisted, 'more retry', 'more retries')}</p>}
          <TrackLegend items={BARS} />
        </>
      )}
    </div>
  )
}
