'use client'
import { useEffect, useReducer, type ReactNode } from 'react'
import { formatAge, formatDateTime, formatPreciseTime } from '@/lib/format'
import { serverNow } from '@/live/server-clock'

/** The server's time, as of this render. It brings about a render every `intervalMs`, so use it in small components. */
export function useNow(intervalMs = 1_000): number {
  const [, tick] = useReducer((ticks: number) => ticks + 1, 0)
  useEffect(() => {
    const timer = setInterval(tick, intervalMs)
    return () => clearInterval(timer)
  }, [intervalMs])
  return serverNow()
}

function Time({ at, children }: { at: number; children: ReactNode }): ReactNode {
  return (
    <time dateTime={new Date(at).toISOString()} title={formatDateTime(at)} className="whitespace-nowrap tabular-nums">
      {children}
    </time>
  )
}

/** `12 s`, counting up. */
export function Elapsed({ since }: { since: number }): ReactNode {
  return <Time at={since}>{formatAge(useNow() - since)}</Time>
}

/** `12 s ago` or `in 3m 5s`. */
export function RelativeTime({ at }: { at: number }): ReactNode {
  const ageMs = useNow() - at
  return <Time at={at}>{ageMs > -1_000 ? `${formatAge(ageMs)} ago` : `in ${formatAge(-ageMs)}`}</Time>
}

/** To the millisecond if it is today, else with its date. */
export function Timestamp({ at }: { at: number }): ReactNode {
  const isToday = new Date(at).toDateString() === new Date(serverNow()).toDateString()
  return <Time at={at}>{isToday ? formatPreciseTime(at) : formatDateTime(at)}</Time>
}
