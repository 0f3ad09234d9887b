'use client'
import type { ActorAddress, ActorView, ServiceStatus } from '@ripstop/core'
import { useQuery } from '@tanstack/react-query'
import { AlarmClock, Moon, Timer, Trash2 } from 'lucide-react'
import { useState, type ReactNode } from 'react'
import { CallForm } from '@/components/call-form'
import { KeyText } from '@/components/key-text'
import { NodeLink, PartitionLink } from '@/components/links'
import { Badge } from '@/components/ui/badge'
import { ActionButton } from '@/components/ui/button'
import { ActionDialog } from '@/components/ui/dialog'
import { Card, Page } from '@/components/ui/layout'
import { Loaded } from '@/components/ui/states'
import { RelativeTime } from '@/components/ui/time'
import { ValueTree } from '@/components/value-tree'
import { formatDuration } from '@/lib/format'
import { routes } from '@/lib/routes'
import { quote } from '@/lib/value-text'
import { serverTimeOf } from '@/live/server-clock'
import { trpc } from '@/live/trpc'
import { useCommand } from '@/live/use-command'
import { ActivityBadge } from './actor-name'
import { TurnTimeline } from './turn-timeline'

export function ActorPage({ address, service }: { address: ActorAddress; service: ServiceStatus }): ReactNode {
  const { app, type, id, idKind } = address
  const actor = useQuery(trpc.actor.queryOptions(address, { refetchInterval: 500 }))
  const deactivate = useCommand(trpc.deactivateActor.mutationOptions(), { success: 'Actor deactivated' })
  const remove = useCommand(trpc.deleteActor.mutationOptions(), { success: 'Actor deleted' })
  const [isDeleting, setDeleting] = useState(false)
  const view = actor.data
  const isThere = view !== undefined && (view.exists || view.isActive)
  const name = `${type} ${idKind === 'int64' ? `${id}n` : quote(id)}`
  return (
    <Page
      title={name}
      crumbs={[
        { label: 'Actors', href: routes.actors() },
        { label: `${app}/${type}`, href: routes.actors({ app, type }) },
      ]}
      badges={view && (isThere ? <ActivityBadge isActive={view.isActive} /> : <Badge>Nothing stored</Badge>)}
      description={
        view && (
          <>
            In <PartitionLink partition={view.partition} /> on <NodeLink node={view.node} />. Looking at it does not
            activate it.
          </>
        )
      }
      actions={
        <>
          <ActionButton
            icon={<Moon />}
            disabled={!view?.isActive}
            isBusy={deactivate.isPending}
            onClick={() => deactivate.run(address)}
          >
            Deactivate
          </ActionButton>
          <ActionButton variant="danger" icon={<Trash2 />} disabled={!isThere} onClick={() => setDeleting(true)}>
            Delete
          </ActionButton>
        </>
      }
    >
      <Loaded query={actor}>
        {(loaded) => (
          <>
            <div className="grid grid-cols-1 gap-4 md:grid-cols-2 xl:grid-cols-3">
              <StateCard state={loaded.state} />
              <ScheduleCard reminders={loaded.reminders} timers={loaded.timers} />
              <Card title="Call a method" className="md:max-xl:col-span-2">
                <CallForm app={app} service={service} actor={{ id, idKind }} />
              </Card>
            </div>
            <TurnTimeline turns={loaded.turns} at={serverTimeOf(actor.dataUpdatedAt)} />
          </>
        )}
      </Loaded>
      {isDeleting && (
        <ActionDialog
          isDanger
          title={`Delete ${name}?`}
          description="Its state and reminders are deleted for good. A later call starts it afresh, from its defaults."
          submitLabel="Delete"
          onSubmit={() => remove.submit(address)}
          onClose={() => setDeleting(false)}
        />
      )}
    </Page>
  )
}

function StateCard({ state }: Pick<ActorView, 'state'>): ReactNode {
  return (
    <Card title="State">
      {state.length > 0 ? (
        <div className="max-h-96 overflow-y-auto">
          <ValueTree value={{ type: 'object', entries: state }} />
        </div>
      ) : (
        <p className="text-muted">No key has been written, so each has its default.</p>
      )}
    </Card>
  )
}

function ScheduleCard({ reminders, timers }: Pick<ActorView, 'reminders' | 'timers'>): ReactNode {
  return (
    <Card title="Reminders and timers">
      {reminders.length + timers.length === 0 ? (
        <p className="text-muted">None is set.</p>
      ) : (
        <ul tabIndex={0} aria-label="Reminders and timers" className="flex max-h-96 flex-col gap-3 overflow-y-auto">
          {reminders.map(({ name, dueAt, periodMs, payload }) => (
            <li key={`reminder ${name}`}>
              <p className="flex items-center gap-2">
                <Badge icon={<AlarmClock />}>Reminder</Badge> <KeyText text={name} />
              </p>
              <p className="mt-0.5 text-xs text-muted">
                Due <RelativeTime at={dueAt} />
                {periodMs === undefined ? ', once' : `, then every ${formatDuration(periodMs)}`}
              </p>
              {payload.type !== 'undefined' && <ValueTree value={payload} />}
            </li>
          ))}
          {timers.map((name) => (
            <li key={`timer ${name}`}>
              <p className="flex items-center gap-2">
                <Badge icon={<Timer />}>Timer</Badge> <KeyText text={name} />
              </p>
              <p className="mt-0.5 text-xs text-muted">Ends with this activation</p>
            </li>
          ))}
        </ul>
      )}
    </Card>
  )
}
