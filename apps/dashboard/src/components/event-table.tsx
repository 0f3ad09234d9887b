'use client'
import type { StoredEvent } from '@ripstop/control/types'
import type { ReactNode } from 'react'
import { humanize } from '@/lib/format'
import { openEventDialog } from './event-dialog'
import { AppLink, NodeLink, PartitionLink } from './links'
import { LinkedText } from './message'
import { ToneIcon } from './ui/badge'
import { FeedTable } from './ui/feed-table'
import { RowButton } from './ui/row-button'
import { Empty } from './ui/states'
import type { Column } from './ui/table'
import { Timestamp } from './ui/time'

const COLUMNS: Column<StoredEvent>[] = [
  {
    header: 'Time',
    className: 'w-28 text-muted',
    cell: (event) => (
      <RowButton onClick={() => openEventDialog(event)}>
        <Timestamp at={event.at} />
      </RowButton>
    ),
  },
  { header: 'Type', className: 'w-32 text-muted max-md:hidden', cell: (event) => humanize(event.type) },
  {
    header: 'Event',
    className: 'w-full max-w-0 min-w-52',
    cell: (event) => (
      <div title={event.message} className="flex items-center gap-1.5">
        {event.severity && event.severity !== 'info' && (
          <ToneIcon tone={event.severity} label={humanize(event.severity)} />
        )}
        <span className="max-md:line-clamp-3 max-md:whitespace-normal max-md:wrap-anywhere md:truncate">
          {event.partition && !event.message.includes(event.partition) && (
            <span className="md:hidden">
              <PartitionLink partition={event.partition} />:{' '}
            </span>
          )}
          <LinkedText text={event.message} app={event.app} />
        </span>
      </div>
    ),
  },
  {
    header: 'About',
    className: 'max-md:hidden',
    cell: ({ partition, app }) => (partition ? <PartitionLink partition={partition} /> : app && <AppLink app={app} />),
  },
  { header: 'Node', className: 'max-md:hidden', cell: ({ node }) => node && <NodeLink node={node} /> },
]

/** Takes events oldest first. */
export function EventTable({
  events,
  maxHeight,
  empty = <Empty title="No events yet" />,
}: {
  events: readonly StoredEvent[]
  maxHeight?: number | string
  empty?: ReactNode
}): ReactNode {
  return (
    <FeedTable
      label="Events"
      items={events}
      columns={COLUMNS}
      maxHeight={maxHeight}
      empty={empty}
      onRowClick={openEventDialog}
    />
  )
}
