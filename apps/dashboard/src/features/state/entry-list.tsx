'use client'
import type { CollectionInfo, EntryView } from '@ripstop/core'
import { keepPreviousData, useQuery } from '@tanstack/react-query'
import { Download } from 'lucide-react'
import type { ReactNode } from 'react'
import { KeyText } from '@/components/key-text'
import { Button } from '@/components/ui/button'
import { SearchInput } from '@/components/ui/form'
import { Card } from '@/components/ui/layout'
import { PAGE_SIZE, Pager } from '@/components/ui/pager'
import { RowButton } from '@/components/ui/row-button'
import { Empty, Loaded } from '@/components/ui/states'
import { Table, type Column } from '@/components/ui/table'
import { typeName, ValueSummary } from '@/components/value-tree'
import { formatBytes, formatCount } from '@/lib/format'
import { withQuery } from '@/lib/routes'
import { useUrlState } from '@/lib/use-url-state'
import { quote } from '@/lib/value-text'
import { useDownload } from '@/live/files'
import { trpc } from '@/live/trpc'

/** One collection, as one replica has it. */
export type EntrySource = { partition: string; collection: string; node: string | undefined }

export function EntryList({ source, collection }: { source: EntrySource; collection: CollectionInfo }): ReactNode {
  const [query, setQuery] = useUrlState()
  const isQueue = collection.kind === 'queue' || collection.kind === 'concurrentQueue'
  const prefix = isQueue ? undefined : query.prefix
  const entries = useQuery(
    trpc.entries.queryOptions(
      { ...source, prefix, cursor: query.cursor, limit: PAGE_SIZE },
      { refetchInterval: 2_000, placeholderData: keepPreviousData },
    ),
  )
  const download = useDownload()
  const watch = ({ id }: EntryView): void => setQuery({ ...source, entry: id })
  const besideWatch = query.entry === undefined ? 'max-md:hidden' : 'hidden'

  const columns: Column<EntryView>[] = [
    {
      header: isQueue ? 'Item' : 'Key',
      className: 'w-2/5 max-w-0',
      cell: (entry) => (
        <RowButton onClick={() => watch(entry)}>
          <KeyText text={entry.key} />
        </RowButton>
      ),
    },
    { header: 'Value', className: 'w-3/5 max-w-0', cell: ({ value }) => <ValueSummary value={value} /> },
    { header: 'Type', className: `text-xs text-muted ${besideWatch}`, cell: ({ value }) => typeName(value) },
    { header: 'Size', align: 'right', className: besideWatch, cell: ({ bytes }) => formatBytes(bytes) },
  ]

  function exportEntries(): void {
    download.start({
      url: withQuery('/api/export', { ...source, prefix }),
      filename: `${source.partition.replaceAll('/', '-')}-${source.collection}.jsonl`,
    })
  }

  return (
    <Card
      isFlush
      title="Entries"
      actions={
        <>
          {!isQueue && (
            <SearchInput
              label="Key prefix"
              className="w-44"
              value={prefix}
              onChange={(text) => setQuery({ ...source, prefix: text, cursor: undefined })}
            />
          )}
          <Button
            icon={<Download />}
            isBusy={download.isPending}
            title={`Saves ${prefix ? 'the matching entries' : 'every entry'} as JSON Lines, with whole values`}
            onClick={exportEntries}
          >
            Export
          </Button>
        </>
      }
    >
      <Loaded query={entries}>
        {({ items }) => (
          <Table
            label="Entries"
            rows={items}
            columns={columns}
            rowKey={({ id }) => id}
            onRowClick={watch}
            isSelected={({ id }) => id === query.entry}
            maxHeight="62vh"
            empty={
              prefix ? (
                <Empty title={`No key starts with ${quote(prefix)}`}>
                  Type the start of a string key, or of a tuple’s first part, without quotes. Case matters.
                </Empty>
              ) : (
                <Empty title={query.cursor ? 'There are no more entries' : 'This collection is empty'} />
              )
            }
          />
        )}
      </Loaded>
      <Pager nextCursor={entries.data?.nextCursor}>
        {!prefix && entries.data && `${entries.data.items.length} of ${formatCount(collection.count)}`}
      </Pager>
    </Card>
  )
}
