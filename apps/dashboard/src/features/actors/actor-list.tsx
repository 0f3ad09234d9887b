'use client'
import type { ActorListing } from '@ripstop/core'
import { keepPreviousData, useQuery } from '@tanstack/react-query'
import { memo, type ReactNode } from 'react'
import { LeftOutNotice } from '@/components/left-out'
import { SearchInput } from '@/components/ui/form'
import { Card } from '@/components/ui/layout'
import { PAGE_SIZE, Pager } from '@/components/ui/pager'
import { Empty, Loaded } from '@/components/ui/states'
import { Table, type Column } from '@/components/ui/table'
import { useUrlState } from '@/lib/use-url-state'
import { quote } from '@/lib/value-text'
import { pollIntervalMs } from '@/live/poll-interval'
import { trpc } from '@/live/trpc'
import { ActivityBadge, actorKey, ActorName, type ActorType } from './actor-name'

export const ActorList = memo(function ActorList({
  partitionCount,
  ...of
}: ActorType & { partitionCount: number }): ReactNode {
  const [{ prefix, cursor }, setQuery] = useUrlState()
  const actors = useQuery(
    trpc.actors.queryOptions(
      { ...of, prefix, cursor, limit: PAGE_SIZE },
      { refetchInterval: pollIntervalMs(2_000, partitionCount), placeholderData: keepPreviousData },
    ),
  )
  const columns: Column<ActorListing>[] = [
    { header: 'Id', className: 'w-full max-w-0', cell: (actor) => <ActorName of={of} actor={actor} /> },
    { header: 'Status', cell: ({ isActive }) => <ActivityBadge isActive={isActive} /> },
  ]
  return (
    <Card
      isFlush
      title="All actors"
      description="Inactive ones included."
      actions={
        <SearchInput
          label="Id prefix"
          value={prefix}
          onChange={(text) => setQuery({ prefix: text, cursor: undefined })}
        />
      }
    >
      <LeftOutNotice partitions={actors.data?.leftOut} />
      <Loaded query={actors}>
        {({ items }) => (
          <Table
            label="Actors"
            rows={items}
            columns={columns}
            rowKey={actorKey}
            maxHeight="56vh"
            empty={
              prefix ? (
                <Empty title={`No id starts with ${quote(prefix)}`}>Ids are case-sensitive.</Empty>
              ) : (
                <Empty title={cursor ? 'There are no more actors' : `No ${of.type} exists yet`}>
                  An actor comes into being with its first call. Open any id to call it.
                </Empty>
              )
            }
          />
        )}
      </Loaded>
      <Pager nextCursor={actors.data?.nextCursor} />
    </Card>
  )
})
