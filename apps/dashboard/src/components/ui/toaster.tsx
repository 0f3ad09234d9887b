'use client'
import type { Operation } from '@ripstop/core'
import { useQuery } from '@tanstack/react-query'
import { X } from 'lucide-react'
import { useEffect, type ReactNode } from 'react'
import { formatDuration } from '@/lib/format'
import { useStore } from '@/lib/store'
import { errorCode, queryClient, trpc } from '@/live/trpc'
import { LinkedText } from '../message'
import { Waiting } from '../status'
import { ToneIcon, type Tone } from './badge'
import { Button } from './button'
import { dismissToast, toasts } from './toast-store'

const POLL_MS = 400
const SUCCESS_SHOWN_MS = 4_000

export function Toaster(): ReactNode {
  return (
    <section
      aria-label="Notifications"
      aria-live="polite"
      className="fixed right-3 bottom-3 z-50 flex w-88 max-w-[calc(100vw-1.5rem)] flex-col gap-2"
    >
      {useStore(toasts).map((toast) =>
        'operation' in toast ? (
          <OperationToast key={toast.key} begun={toast.operation} />
        ) : (
          <ToastCard key={toast.key} id={toast.key} tone={toast.tone} title={toast.title}>
            {toast.detail && <LinkedText text={toast.detail} />}
          </ToastCard>
        ),
      )}
    </section>
  )
}

function OperationToast({ begun }: { begun: Operation }): ReactNode {
  const { data: operation = begun, error } = useQuery({
    ...trpc.operation.queryOptions({ id: begun.id }),
    enabled: ({ state }) => (state.data ?? begun).state === 'running' && errorCode(state.error) !== 'notFound',
    refetchInterval: POLL_MS,
    gcTime: 0,
  })
  const { id, description, state, waiting, startedAt, endedAt = startedAt } = operation
  useEffect(() => {
    if (state !== 'running') void queryClient.invalidateQueries()
  }, [state])

  const card = { id, title: description }
  if (state === 'succeeded')
    return (
      <ToastCard {...card} tone="ok">
        Done in {formatDuration(endedAt - startedAt)}
      </ToastCard>
    )
  if (state === 'failed')
    return (
      <ToastCard {...card} tone="error">
        {operation.error && <LinkedText text={operation.error} />}
      </ToastCard>
    )
  if (error)
    return (
      <ToastCard {...card} tone="warning">
        Its progress is unknown. {error.message}
      </ToastCard>
    )
  return (
    <ToastCard {...card} tone={operation.needsOperator ? 'warning' : 'busy'}>
      {/* Its ticking clock would be read out every second. */}
      <span aria-live="off">{waiting ? <Waiting wait={waiting} /> : 'In progress'}</span>
    </ToastCard>
  )
}

/** A success leaves by itself. Anything else stays until it is dismissed. */
function ToastCard({
  id,
  tone,
  title,
  children,
}: {
  id: string
  tone: Tone
  title: string
  children?: ReactNode
}): ReactNode {
  useEffect(() => {
    const timer = tone === 'ok' ? setTimeout(() => dismissToast(id), SUCCESS_SHOWN_MS) : undefined
    return () => clearTimeout(timer)
  }, [id, tone])
  return (
    <div className="flex items-start gap-2 rounded-lg border border-line-strong bg-surface py-2 pr-1.5 pl-3 shadow-overlay">
      <ToneIcon tone={tone} className="mt-1.5 size-4" />
      <div className="max-h-48 min-w-0 grow overflow-y-auto py-1 wrap-anywhere">
        <p className="font-medium">
          <LinkedText text={title} />
        </p>
        {children && <p className="text-muted">{children}</p>}
      </div>
      <Button variant="ghost" size="icon" aria-label="Dismiss" icon={<X />} onClick={() => dismissToast(id)} />
    </div>
  )
}
