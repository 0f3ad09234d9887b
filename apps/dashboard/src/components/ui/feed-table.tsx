'use client'
import { useMemo, useState, type ComponentProps, type ReactNode } from 'react'
import { Table } from './table'

type FeedTableProps<Item> = Omit<ComponentProps<typeof Table<Item>>, 'rows' | 'rowKey'> & { items: readonly Item[] }

/** Takes items oldest first and shows the newest on top. While it is scrolled down, new ones do not move its rows. */
export function FeedTable<Item extends { id: number }>({ items, ...table }: FeedTableProps<Item>): ReactNode {
  const [held, setHeld] = useState<readonly Item[]>()
  const shown = held ?? items
  const rows = useMemo(() => shown.toReversed(), [shown])
  return (
    <Table
      {...table}
      rows={rows}
      rowKey={({ id }) => String(id)}
      onScrolledChange={(isScrolled) => setHeld(isScrolled ? shown : undefined)}
    />
  )
}
