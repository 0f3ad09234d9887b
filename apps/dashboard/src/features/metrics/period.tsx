'use client'
import type { ReactNode } from 'react'
import { Segmented } from '@/components/ui/form'
import { HOUR_MS, MINUTE_MS } from '@/lib/format'
import { useUrlState } from '@/lib/use-url-state'

const PERIODS_MS = { '5m': 5 * MINUTE_MS, '1h': HOUR_MS, '24h': 24 * HOUR_MS }
const PERIODS = Object.keys(PERIODS_MS) as (keyof typeof PERIODS_MS)[]

/** How far back a page's plots reach, kept in the URL, and the control that changes it. */
export function usePeriod(): { windowMs: number; picker: ReactNode } {
  const [query, setQuery] = useUrlState()
  const period = PERIODS.find((choice) => choice === query.period) ?? '5m'
  return {
    windowMs: PERIODS_MS[period],
    picker: (
      <Segmented label="Period" value={period} options={PERIODS} onChange={(choice) => setQuery({ period: choice })} />
    ),
  }
}
