'use client'
import type { EntryView } from '@ripstop/core'
import { useQuery } from '@tanstack/react-query'
import { useState, type ReactNode } from 'react'
import { NodeLink } from '@/components/links'
import { DetailCard, DetailSection } from '@/components/ui/detail-card'
import { Facts } from '@/components/ui/layout'
import { PauseButton } from '@/components/ui/pause-button'
import { Loaded, Notice } from '@/components/ui/states'
import { ValueSummary, ValueTree } from '@/components/value-tree'
import { formatBytes, formatTime } from '@/lib/format'
import { revealHidden } from '@/lib/value-text'
import { serverNow } from '@/live/server-clock'
import { trpc } from '@/live/trpc'
import type { EntrySource } from './entry-list'

const WATCH_INTERVAL_MS = 500
const MAX_SIGHTINGS = 12

interface Sighting {
  at: number
  entry: EntryView | null
}

/** The latest distinct answers, newest first. A query keeps the identity of an answer that has not changed. */
function useSightings(entry: EntryView | null | undefined): Sighting[] {
  const [sightings, setSightings] = useState<Sighting[]>([])
  if (entry !== undefined && entry !== sightings[0]?.entry) {
    setSightings([{ at: serverNow(), entry }, ...sightings].slice(0, MAX_SIGHTINGS))
  }
  return sightings
}

export function EntryWatch({
  source,
  id,
  onClose,
}: {
  source: EntrySource
  id: string
  onClose: () => void
}): ReactNode {
  const [isPaused, setPaused] = useState(false)
  const watched = useQuery(
    trpc.entry.queryOptions({ ...source, id }, { refetchInterval: WATCH_INTERVAL_MS, enabled: !isPaused, gcTime: 0 }),
  )
  const sightings = useSightings(watched.data)
  const key = sightings.find(({ entry }) => entry)?.entry?.key
  return (
    <DetailCard
      title="Watched entry"
      actions={<PauseButton size="sm" isPaused={isPaused} onChange={setPaused} />}
      onClose={onClose}
    >
      <Loaded query={watched}>
        {(entry) => (
          <>
            <Facts
              items={{
                Key: key && <bdi className="font-mono text-xs whitespace-pre-wrap">{revealHidden(key)}</bdi>,
                Size: entry ? formatBytes(entry.bytes) : undefined,
                'Read from': source.node ? <NodeLink node={source.node} /> : 'the primary',
              }}
            />
            <DetailSection title="Value">
              {entry ? (
                <ValueTree value={entry.value} />
              ) : (
                <Notice tone="warning">There is no such entry now. It will show here if it is written.</Notice>
              )}
            </DetailSection>
            <DetailSection title="Values seen">
              <ol className="text-xs leading-6">
                {sightings.map(({ at, entry: seen }, index) => (
                  <li key={index} className="grid grid-cols-[auto_minmax(0,1fr)] items-center gap-3">
                    <span className="text-muted tabular-nums">{formatTime(at)}</span>
                    {seen ? <ValueSummary value={seen.value} /> : <span className="text-muted">absent</span>}
                  </li>
                ))}
              </ol>
              <p className="mt-1 text-xs text-muted">Read twice a second, so a value that lasts less may be missed.</p>
            </DetailSection>
          </>
        )}
      </Loaded>
    </DetailCard>
  )
}
