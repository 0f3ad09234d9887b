'use client'
import type { StoredEvent } from '@ripstop/control/types'
import { useQuery } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import { EventTable } from '@/components/event-table'
import { AppSelect, NodeSelect, PartitionSelect } from '@/components/pickers'
import { Button } from '@/components/ui/button'
import { SearchInput, Select } from '@/components/ui/form'
import { Card, Page, Toolbar } from '@/components/ui/layout'
import { Empty, Loaded } from '@/components/ui/states'
import { humanize, plural } from '@/lib/format'
import { useDebounced } from '@/lib/use-debounced'
import { useUrlState } from '@/lib/use-url-state'
import { SEVERITIES, useEvents, type EventFilter } from '@/live/history'
import { trpc } from '@/live/trpc'
import { EVENT_GROUPS, typesInGroup } from './event-types'

const PAGE_SIZE = 500

export function EventsPage(): ReactNode {
  const [query, setQuery] = useUrlState()
  const { app, partition, node, before } = query
  const filter: EventFilter = {
    app,
    partition,
    node,
    types: typesInGroup(query.type),
    severity: SEVERITIES.find((severity) => severity === query.severity),
    search: useDebounced(query.search?.trim()),
  }
  const narrow = (changes: Record<string, string>): void => setQuery({ ...changes, before: undefined })
  return (
    <Page title="Events" description="Everything that the engine did, kept across restarts.">
      <Toolbar>
        <SearchInput label="Search messages" value={query.search} onChange={(search) => narrow({ search })} />
        <Select
          aria-label="Type"
          placeholder="All types"
          value={query.type}
          onChange={(type) => narrow({ type })}
          options={EVENT_GROUPS.map((value) => ({ value, label: humanize(value) }))}
        />
        <Select
          aria-label="Severity"
          placeholder="Any severity"
          value={query.severity}
          onChange={(severity) => narrow({ severity })}
          options={[
            { value: 'warning', label: 'Warnings and errors' },
            { value: 'error', label: 'Errors' },
          ]}
        />
        <AppSelect placeholder="All apps" value={app} onChange={(name) => narrow({ app: name, partition: '' })} />
        <PartitionSelect
          placeholder="All partitions"
          app={app}
          value={partition}
          onChange={(id) => narrow({ partition: id })}
        />
        <NodeSelect placeholder="All nodes" value={node} onChange={(name) => narrow({ node: name })} />
      </Toolbar>
      <Card isFlush>
        {before === undefined ? <LatestEvents filter={filter} /> : <OlderEvents filter={filter} before={before} />}
      </Card>
    </Page>
  )
}

function LatestEvents({ filter }: { filter: EventFilter }): ReactNode {
  return <Loaded query={useEvents(filter, PAGE_SIZE)}>{(events) => <EventPage events={events} />}</Loaded>
}

function OlderEvents({ filter, before }: { filter: EventFilter; before: string }): ReactNode {
  const page = useQuery(trpc.events.queryOptions({ ...filter, cursor: before, limit: PAGE_SIZE }))
  return (
    <Loaded query={page}>
      {({ items }) => <EventPage key={before} events={(items as StoredEvent[]).toReversed()} />}
    </Loaded>
  )
}

function EventPage({ events }: { events: readonly StoredEvent[] }): ReactNode {
  const [{ before }, setQuery] = useUrlState()
  return (
    <>
      <EventTable
        events={events}
        maxHeight="max(20rem, 100dvh - 16rem)"
        empty={<Empty title="No events match">Widen the filters to see more.</Empty>}
      />
      <Toolbar className="border-t px-4 py-2">
        <span className="mr-auto text-xs text-muted">
          {plural(events.length, 'event')}
          {before === undefined && '. New ones arrive while the list is at its top.'}
        </span>
        <Button
          size="sm"
          disabled={before === undefined}
          onClick={() => setQuery({ before: undefined }, { push: true })}
        >
          Latest
        </Button>
        <Button
          size="sm"
          disabled={events.length < PAGE_SIZE}
          onClick={() => setQuery({ before: events[0]?.id }, { push: true })}
        >
          Older
        </Button>
      </Toolbar>
    </>
  )
}
