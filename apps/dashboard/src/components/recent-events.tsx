'use client'
import type { ReactNode } from 'react'
import { routes } from '@/lib/routes'
import { useEvents, type EventFilter } from '@/live/history'
import { EventTable } from './event-table'
import { LinkButton } from './ui/button'
import { Card } from './ui/layout'
import { Loaded } from './ui/states'

export function RecentEvents({
  title = 'Recent events',
  filter,
  limit = 50,
}: {
  title?: string
  filter: EventFilter
  limit?: number
}): ReactNode {
  const events = useEvents(filter, limit)
  const { app, partition, node } = filter
  return (
    <Card
      title={title}
      isFlush
      actions={
        <LinkButton size="sm" variant="ghost" href={routes.events({ app, partition, node })}>
          All events
        </LinkButton>
      }
    >
      <Loaded query={events}>{(data) => <EventTable events={data} maxHeight={330} />}</Loaded>
    </Card>
  )
}
