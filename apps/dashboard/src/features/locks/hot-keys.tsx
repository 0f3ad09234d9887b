'use client'
import type { PartitionLocks } from '@ripstop/core'
import { CircleCheck } from 'lucide-react'
import type { ReactNode } from 'react'
import { KeyText } from '@/components/key-text'
import { PartitionLink, TextLink } from '@/components/links'
import { Card } from '@/components/ui/layout'
import { Empty } from '@/components/ui/states'
import { Table, type Column } from '@/components/ui/table'
import { ShareBar } from '@/components/ui/track'
import { formatCount } from '@/lib/format'
import { routes } from '@/lib/routes'
import { lockName } from './wait-graph'

const MAX_ROWS = 50

type HotKey = PartitionLocks['hotKeys'][number] & { partition: string }

/** The text of a string key. The engine writes keys as code, and cuts a long one short. */
function unquote(key: string): string | undefined {
  return /^"(?:[^"\\]|\\["\\bfnrt]|\\u[\da-f]{4})*"$/.test(key) ? (JSON.parse(key) as string) : undefined
}

export function HotKeysCard({ partitions }: { partitions: PartitionLocks[] }): ReactNode {
  const rows = partitions
    .flatMap(({ partition, hotKeys }) => hotKeys.map((hot) => ({ ...hot, partition })))
    .sort((a, b) => b.waits - a.waits)
    .slice(0, MAX_ROWS)
  const columns: Column<HotKey>[] = [
    {
      header: 'Key',
      className: 'w-1/2 max-w-0 min-w-40',
      cell: ({ partition, collection, key }) => (
        <TextLink
          href={routes.state({
            partition,
            collection,
            prefix: unquote(key),
          })}
        >
          <KeyText text={lockName({ collection, key })} />
        </TextLink>
      ),
    },
    {
      header: 'Partition',
      className: 'max-sm:hidden',
      cell: ({ partition }) => <PartitionLink partition={partition} />,
    },
    { header: 'Waits', align: 'right', cell: ({ waits }) => formatCount(waits) },
    {
      header: 'Share',
      className: 'w-1/3',
      isHeaderHidden: true,
      cell: ({ waits }) => <ShareBar value={waits} max={rows[0]?.waits ?? 1} />,
    },
  ]
  return (
    <Card isFlush title="Hottest keys" description="By how often a transaction had to wait for them.">
      <Table
        label="Hottest keys"
        rows={rows}
        columns={columns}
        rowKey={(row) => row.partition + lockName(row)}
        maxHeight={384}
        empty={
          <Empty icon={<CircleCheck />} title="No key has been waited for">
            The counts start again when a primary moves.
          </Empty>
        }
      />
    </Card>
  )
}
