'use client'
import { Inbox } from 'lucide-react'
import type { ReactNode } from 'react'
import { cn } from '@/lib/cn'
import { useStore } from '@/lib/store'
import { connection } from '@/live/socket'
import { LinkedText } from '../message'
import { toneFill, ToneIcon, type Tone } from './badge'
import { Button } from './button'

export function Loading({ rows = 3 }: { rows?: number }): ReactNode {
  return (
    <div role="status" aria-label="Loading" className="flex animate-pulse flex-col gap-3 p-4">
      {Array.from({ length: rows }, (_, row) => (
        <div key={row} className="h-4 rounded bg-line/70" style={{ width: `${90 - (row % 3) * 20}%` }} />
      ))}
    </div>
  )
}

/** Says why there is nothing here, and what would put something here. */
export function Empty({
  icon = <Inbox />,
  title,
  action,
  children,
}: {
  icon?: ReactNode
  title: string
  action?: ReactNode
  children?: ReactNode
}): ReactNode {
  return (
    <div className="flex flex-col items-center gap-1 px-4 py-10 text-center">
      <div className="mb-2 rounded-full bg-sunken p-2.5 text-muted [&_svg]:size-5">{icon}</div>
      <p className="font-medium wrap-anywhere">{title}</p>
      {children && <p className="max-w-md text-muted">{children}</p>}
      {action && <div className="mt-3">{action}</div>}
    </div>
  )
}

export function Notice({
  tone = 'accent',
  title,
  action,
  className,
  children,
}: {
  tone?: Tone
  title?: ReactNode
  action?: ReactNode
  className?: string
  children?: ReactNode
}): ReactNode {
  return (
    <div
      role={tone === 'error' ? 'alert' : undefined}
      className={cn('flex flex-wrap items-center gap-x-4 gap-y-2 rounded-lg px-3 py-2.5', toneFill(tone), className)}
    >
      <div className="flex min-w-0 grow basis-56 gap-2">
        <ToneIcon tone={tone} className="mt-0.5 size-4" />
        <div className="min-w-0 wrap-anywhere">
          {title && <p className="font-semibold">{title}</p>}
          {children}
        </div>
      </div>
      {action && <div className="flex flex-wrap gap-2">{action}</div>}
    </div>
  )
}

/** Renders nothing without an error, so a form can pass its mutation's error as it is. */
export function ErrorNotice({
  error,
  app,
  onRetry,
  className,
}: {
  error: { message: string } | null | undefined
  /** The app that the error is about. */
  app?: string
  onRetry?: () => void
  className?: string
}): ReactNode {
  if (!error) return null
  return (
    <Notice
      tone="error"
      className={className}
      action={
        onRetry && (
          <Button size="sm" onClick={onRetry}>
            Try again
          </Button>
        )
      }
    >
      <p className="whitespace-pre-wrap">
        <LinkedText text={error.message} app={app} />
      </p>
    </Notice>
  )
}

interface QueryLike<Data> {
  data: Data | undefined
  error: { message: string } | null
  refetch: () => unknown
}

/** A query's loading and error states. When a refresh fails, the last answer stays under the error. */
export function Loaded<Data>({
  query,
  children,
}: {
  query: QueryLike<Data>
  children: (data: Data) => ReactNode
}): ReactNode {
  const { data, refetch } = query
  // The banner already says that what is on show is stale.
  const isExplained = useStore(connection).state !== 'live' && data !== undefined
  const error = isExplained ? null : query.error
  return (
    <>
      <ErrorNotice error={error} onRetry={() => void refetch()} className="m-3" />
      {data !== undefined ? children(data) : !error && <Loading />}
    </>
  )
}
