'use client'
import type { DeadLetter } from '@ripstop/core'
import { useQuery } from '@tanstack/react-query'
import { MailCheck, RotateCw } from 'lucide-react'
import { useState, type ReactNode } from 'react'
import { LinkedText } from '@/components/message'
import { AppSelect } from '@/components/pickers'
import { KeyText } from '@/components/key-text'
import { LeftOutNotice } from '@/components/left-out'
import { PartitionLink } from '@/components/links'
import { Badge } from '@/components/ui/badge'
import { ActionButton } from '@/components/ui/button'
import { ActionDialog } from '@/components/ui/dialog'
import { Card, Page } from '@/components/ui/layout'
import { PAGE_SIZE, Pager } from '@/components/ui/pager'
import { RowButton } from '@/components/ui/row-button'
import { Empty, Loaded } from '@/components/ui/states'
import { Table, type Column } from '@/components/ui/table'
import { RelativeTime } from '@/components/ui/time'
import { showToast } from '@/components/ui/toast-store'
import { cn } from '@/lib/cn'
import { humanize, plural } from '@/lib/format'
import { useUrlState } from '@/lib/use-url-state'
import { api, errorCode, queryClient, trpc } from '@/live/trpc'
import { LetterDetail, RetryButton } from './letter-detail'

const keyOf = ({ partition, id }: DeadLetter): string => `${partition}/${id}`
const lastErrorOf = ({ attempts }: DeadLetter): string | undefined => attempts.at(-1)?.error.message

export function DeadLettersPage(): ReactNode {
  const [{ app, cursor, letter: chosenKey }, setQuery] = useUrlState()
  const letters = useQuery(trpc.deadLetters.queryOptions({ app, cursor, limit: PAGE_SIZE }, { refetchInterval: 2_000 }))
  const [batch, setBatch] = useState<DeadLetter[]>()
  const items = letters.data?.items ?? []
  const chosen = items.find((letter) => keyOf(letter) === chosenKey)
  const choose = (letter: DeadLetter): void => setQuery({ letter: keyOf(letter) })
  const besideDetail = chosen ? 'hidden' : 'max-lg:hidden'

  const columns: Column<DeadLetter>[] = [
    {
      header: 'Message',
      className: 'w-full max-w-0 min-w-40 sm:w-1/3',
      cell: (letter) => (
        <RowButton onClick={() => choose(letter)}>
          <KeyText text={`${letter.target} · ${letter.name}`} />
          <span className="block truncate text-xs font-normal text-muted sm:hidden">{lastErrorOf(letter)}</span>
        </RowButton>
      ),
    },
    { header: 'Kind', className: besideDetail, cell: ({ kind }) => <Badge>{humanize(kind)}</Badge> },
    {
      header: 'Last error',
      className: 'w-2/3 max-w-0 truncate max-sm:hidden',
      cell: (letter) => <LinkedText text={lastErrorOf(letter) ?? ''} app={letter.partition.split('/')[0]} />,
    },
    { header: 'Kept in', className: besideDetail, cell: ({ partition }) => <PartitionLink partition={partition} /> },
    { header: 'Attempts', align: 'right', className: besideDetail, cell: ({ attempts }) => attempts.length },
    { header: 'Given up', sortBy: ({ at }) => at, cell: ({ at }) => <RelativeTime at={at} /> },
    {
      header: 'Actions',
      isHeaderHidden: true,
      align: 'right',
      className: besideDetail,
      cell: (letter) => <RetryButton letter={letter} />,
    },
  ]

  return (
    <Page
      title="Dead letters"
      description="Sends and reminders that used up their retries. Each is kept, with its data, until you retry or drop it."
      actions={
        <>
          <AppSelect
            placeholder="All apps"
            value={app}
            onChange={(name) => setQuery({ app: name, cursor: undefined, letter: undefined })}
          />
          {items.length > 1 && (
            <ActionButton icon={<RotateCw />} onClick={() => setBatch(items)}>
              Retry these {items.length}
            </ActionButton>
          )}
        </>
      }
    >
      <div className={cn('grid grid-cols-1 items-start gap-4', chosen && 'xl:grid-cols-2')}>
        <Card isFlush>
          <LeftOutNotice partitions={letters.data?.leftOut} />
          <Loaded query={letters}>
            {() => (
              <Table
                label="Dead letters"
                rows={items}
                columns={columns}
                rowKey={keyOf}
                onRowClick={choose}
                isSelected={(letter) => letter === chosen}
                empty={
                  <Empty icon={<MailCheck />} title={cursor ? 'There are no more dead letters' : 'No dead letters'}>
                    A send or a reminder that fails on every attempt lands here.
                  </Empty>
                }
              />
            )}
          </Loaded>
          <Pager nextCursor={letters.data?.nextCursor} />
        </Card>
        {chosen && <LetterDetail key={chosenKey} letter={chosen} onClose={() => setQuery({ letter: undefined })} />}
      </div>
      {batch && (
        <ActionDialog
          title={`Retry ${plural(batch.length, 'dead letter')}?`}
          description="They are delivered again, oldest first. Any that still fails comes back to this list."
          submitLabel="Retry all"
          onSubmit={() => retryAll(batch)}
          onClose={() => setBatch(undefined)}
        />
      )}
    </Page>
  )
}

async function retryAll(letters: DeadLetter[]): Promise<void> {
  let count = 0
  for (const { partition, id } of letters.toSorted((a, b) => a.at - b.at)) {
    try {
      await api.resolveDeadLetter.mutate({ partition, id, action: 'retry' })
      count++
    } catch (error) {
      // Another operator, or an earlier run of this loop, has dealt with it.
      if (errorCode(error) !== 'notFound') throw error
    }
  }
  showToast({ tone: 'ok', title: `${plural(count, 'dead letter')} queued for delivery` })
  void queryClient.invalidateQueries()
}
