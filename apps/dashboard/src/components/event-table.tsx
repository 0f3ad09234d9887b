'use client'
import type { StoredEvent } from '@ripstop/control/types'
import type { ReactNode } from 'react'
import { humanize, SECOND_MS } from '@/lib/format'
import { routes } from '@/lib/routes'
import { AppLink, NodeLink, PartitionLink } from './links'
import { ToneIcon } from './ui/badge'
import { LinkButton } from './ui/button'
import { Dialog } from './ui/dialog'
import { openDialog } from './ui/dialog-host'
import { FeedTable } from './ui/feed-table'
import { CodeBlock, Facts } from './ui/layout'
import { Empty } from './ui/states'
import type { Column } from './ui/table'
import { Timestamp } from './ui/time'

const AROUND_MS = 10 * SECOND_MS

function showDetails(event: StoredEvent): void {
  const { at, app, partition, node } = event
  openDialog((onClose) => (
    <Dialog title={humanize(event.type)} description={event.message} isWide onClose={onClose}>
      <div className="flex flex-col gap-4" onClick={(click) => (click.target as Element).closest('a') && onClose()}>
        <Facts
          items={{
            Time: <Timestamp at={at} />,
            App: app && <AppLink app={app} />,
            Partition: partition && <PartitionLink partition={partition} />,
            Node: node && <NodeLink node={node} />,
          }}
        />
        <CodeBlock>{JSON.stringify(event, null, 2)}</CodeBlock>
        <LinkButton
          className="self-start"
          href={routes.timeline({ app, partition, from: Math.round(at - AROUND_MS), to: Math.round(at + AROUND_MS) })}
        >
          See this moment on the timeline
        </LinkButton>
      </div>
    </Dialog>
  ))
}

const COLUMNS: Column<StoredEvent>[] = [
  { header: 'Time', className: 'w-28 text-muted', cell: (event) => <Timestamp at={event.at} /> },
  { header: 'Type', className: 'w-32 text-muted max-md:hidden', cell: (event) => humanize(event.type) },
  {
    header: 'Event',
    className: 'w-full max-w-0 min-w-52',
    cell: (event) => (
      <button
        type="button"
        title={event.message}
        onClick={() => showDetails(event)}
        className="flex min-h-6 max-w-full items-center gap-1.5 text-left hover:text-accent"
      >
        {event.severity && event.severity !== 'info' && (
          <ToneIcon tone={event.severity} label={humanize(event.severity)} />
        )}
        <span className="max-md:line-clamp-3 max-md:whitespace-normal max-md:wrap-anywhere md:truncate">
          {event.partition && <span className="text-muted md:hidden">{event.partition}: </span>}
          {event.message}
        </span>
      </button>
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
      onRowClick={showDetails}
    />
  )
}
