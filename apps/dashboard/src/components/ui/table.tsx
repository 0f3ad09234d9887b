'use client'
import {
  getCoreRowModel,
  getSortedRowModel,
  useReactTable,
  type ColumnDef,
  type Header,
  type SortingState,
} from '@tanstack/react-table'
import { useVirtualizer } from '@tanstack/react-virtual'
import { ArrowDown, ArrowUp } from 'lucide-react'
import { useMemo, useRef, useState, type MouseEvent, type ReactNode } from 'react'
import { cn } from '@/lib/cn'

export interface Column<Row> {
  /** Unique in its table. */
  header: string
  cell: (row: Row) => ReactNode
  /** Makes the column sortable. */
  sortBy?: (row: Row) => string | number
  align?: 'right'
  /** For a column of buttons: only screen readers get the header. */
  isHeaderHidden?: boolean
  /** For its cells and header, such as `w-32` or `max-md:hidden`. */
  className?: string
}

interface TableProps<Row> {
  label: string
  rows: readonly Row[]
  columns: Column<Row>[]
  rowKey: (row: Row) => string
  empty?: ReactNode
  /** A shortcut for the mouse. The row still needs a link or button, for the keyboard. */
  onRowClick?: (row: Row) => void
  isSelected?: (row: Row) => boolean
  /** Past this CSS height, the table scrolls under its header. */
  maxHeight?: number | string
  /** Hears whether the table is at its top, so that a live list can hold still while it is read. */
  onScrolledChange?: (isScrolled: boolean) => void
}

const NO_ROWS: never[] = []
const ROW_HEIGHT = 37
/** Shorter tables are rendered whole, so that the browser's Find sees every row. */
const VIRTUAL_FROM_ROWS = 60

export function Table<Row>({
  label,
  rows,
  columns,
  rowKey,
  empty,
  onRowClick,
  isSelected,
  maxHeight = '70vh',
  onScrolledChange,
}: TableProps<Row>): ReactNode {
  const scroller = useRef<HTMLDivElement>(null)
  const definitions = useMemo(
    () =>
      columns.map(({ header, sortBy, align }): ColumnDef<Row> => ({
        id: header,
        accessorFn: sortBy,
        sortDescFirst: align === 'right',
      })),
    [columns],
  )
  const [sorting, setSorting] = useState<SortingState>([])
  const table = useReactTable({
    // Its model of a thousand rows takes longer to build than the page to draw, and only sorting needs one.
    data: sorting.length > 0 ? (rows as Row[]) : NO_ROWS,
    state: { sorting },
    onSortingChange: setSorting,
    columns: definitions,
    getRowId: rowKey,
    getCoreRowModel: getCoreRowModel(),
    getSortedRowModel: getSortedRowModel(),
    autoResetAll: false,
  })
  const sorted = sorting.length > 0 ? table.getRowModel().rows.map(({ original }) => original) : rows
  const isVirtual = sorted.length > VIRTUAL_FROM_ROWS
  const virtualizer = useVirtualizer({
    enabled: isVirtual,
    count: sorted.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    initialRect: { width: 0, height: typeof maxHeight === 'number' ? maxHeight : 800 },
    overscan: 6,
  })
  if (rows.length === 0 && empty) return empty

  const items = virtualizer.getVirtualItems()
  const firstIndex = items[0]?.index ?? 0
  const visible = isVirtual ? sorted.slice(firstIndex, firstIndex + items.length) : sorted
  const headers = table.getFlatHeaders()

  function click(event: MouseEvent, row: Row): void {
    const target = event.target as Element
    // Clicks in a row's menu or dialog reach it through their portal.
    if (event.currentTarget.contains(target) && !target.closest('a, button, input, select')) onRowClick?.(row)
  }

  return (
    <div
      ref={scroller}
      role="group"
      aria-label={label}
      tabIndex={0}
      className="relative overflow-auto -outline-offset-2"
      style={{ maxHeight }}
      onScroll={(event) => onScrolledChange?.(event.currentTarget.scrollTop > 0)}
    >
      <table
        aria-label={label}
        aria-rowcount={sorted.length + 1}
        className="w-full border-separate border-spacing-0 tabular-nums"
      >
        <thead className="sticky top-0 z-10 bg-surface">
          <tr>
            {columns.map((column, index) => (
              <HeaderCell key={column.header} column={column} header={headers[index]} />
            ))}
          </tr>
        </thead>
        <tbody>
          <Spacer height={items[0]?.start ?? 0} />
          {visible.map((original, offset) => (
            <tr
              key={rowKey(original)}
              ref={isVirtual ? virtualizer.measureElement : undefined}
              data-index={firstIndex + offset}
              aria-rowindex={firstIndex + offset + 2}
              aria-current={isSelected?.(original) || undefined}
              onClick={onRowClick && ((event) => click(event, original))}
              className={cn('group hover:bg-canvas aria-current:bg-accent-soft', onRowClick && 'cursor-pointer')}
            >
              {columns.map((column) => (
                <td
                  key={column.header}
                  className={cn(
                    'h-9.25 border-b px-3 py-1 whitespace-nowrap group-last:border-b-0 first:pl-4 last:pr-4 max-sm:px-1.5 max-sm:first:pl-3 max-sm:last:pr-3',
                    column.align === 'right' && 'text-right',
                    column.className,
                  )}
                >
                  {column.cell(original)}
                </td>
              ))}
            </tr>
          ))}
          <Spacer height={isVirtual ? virtualizer.getTotalSize() - (items.at(-1)?.end ?? 0) : 0} />
        </tbody>
      </table>
    </div>
  )
}

function Spacer({ height }: { height: number }): ReactNode {
  return height > 0 && <tr aria-hidden style={{ height }} />
}

function HeaderCell<Row>({
  column,
  header,
}: {
  column: Column<Row>
  header: Header<Row, unknown> | undefined
}): ReactNode {
  const order = header?.column.getIsSorted()
  return (
    <th
      scope="col"
      aria-sort={order ? `${order}ending` : undefined}
      className={cn(
        column.className,
        'h-8 border-b px-3 font-sans text-xs font-medium whitespace-nowrap text-muted first:pl-4 last:pr-4 max-sm:px-1.5 max-sm:first:pl-3 max-sm:last:pr-3',
        column.align === 'right' ? 'text-right' : 'text-left',
      )}
    >
      {column.sortBy ? (
        <button
          type="button"
          className="inline-flex h-6 items-center gap-1 hover:text-ink"
          onClick={header?.column.getToggleSortingHandler()}
        >
          {column.header}
          {order && (order === 'asc' ? <ArrowUp className="size-3" /> : <ArrowDown className="size-3" />)}
        </button>
      ) : (
        <span className={cn(column.isHeaderHidden && 'sr-only')}>{column.header}</span>
      )}
    </th>
  )
}
