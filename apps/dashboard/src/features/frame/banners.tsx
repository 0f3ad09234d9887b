'use client'
import { WifiOff, Zap } from 'lucide-react'
import { Fragment, type ReactNode } from 'react'
import { TextLink } from '@/components/links'
import { ActionButton } from '@/components/ui/button'
import { RelativeTime } from '@/components/ui/time'
import { FaultDescription } from '@/features/faults/fault-description'
import { formatTime, plural } from '@/lib/format'
import { routes } from '@/lib/routes'
import { useStore } from '@/lib/store'
import { connection } from '@/live/socket'
import { useCluster } from '@/live/status'
import { trpc } from '@/live/trpc'
import { useCommand } from '@/live/use-command'

const BANNER = 'flex min-h-10 items-center gap-2 border-b px-4 py-1.5 lg:px-6'

export function ConnectionBanner(): ReactNode {
  const link = useStore(connection)
  const { at } = useCluster()
  if (link.state !== 'disconnected' && link.state !== 'engineDown') return null
  return (
    <div role="alert" className={`${BANNER} border-error/30 bg-error-soft`}>
      <WifiOff className="size-4 text-error" />
      <p>
        <b className="font-semibold">
          {link.state === 'disconnected' ? 'Disconnected from the server.' : 'The engine is not answering.'}
        </b>{' '}
        You see the cluster as it was at {formatTime(at)}. This page will catch up by itself.
        {link.reason && <span className="block text-xs text-muted">{link.reason}</span>}
      </p>
    </div>
  )
}

export function FaultsBanner(): ReactNode {
  const { faults, chaos } = useCluster()
  const heal = useCommand(trpc.healFaults.mutationOptions())
  if (faults.length === 0 && !chaos) return null
  const endsAt = chaos
    ? chaos.startedAt + chaos.options.durationMs
    : faults.length === 1
      ? faults[0]?.endsAt
      : undefined
  return (
    <section aria-label="Active faults" className={`${BANNER} border-warning/30 bg-warning-soft`}>
      <Zap className="size-4 text-warning" />
      <TextLink href={chaos ? routes.chaos() : routes.faults()} className="shrink-0 font-semibold">
        {chaos ? 'Chaos is running' : plural(faults.length, 'active fault')}
      </TextLink>
      <span className="min-w-0 grow truncate">
        {faults.map((fault, index) => (
          <Fragment key={fault.id}>
            {index > 0 && ' · '}
            <FaultDescription active={fault} />
          </Fragment>
        ))}
      </span>
      {endsAt !== undefined && (
        <span className="shrink-0 text-xs text-muted max-sm:hidden">
          ends <RelativeTime at={endsAt} />
        </span>
      )}
      <ActionButton size="sm" isBusy={heal.isPending} onClick={() => heal.run({})}>
        Heal
      </ActionButton>
    </section>
  )
}
