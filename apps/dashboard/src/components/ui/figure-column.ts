import { formatCount } from '@/lib/format'
import type { Column } from './table'

/** A sortable column of numbers, with a dash where nothing was measured. */
export function figureColumn<Row>(
  header: string,
  valueOf: (row: Row) => number | undefined,
  { format = formatCount, className }: { format?: (value: number) => string; className?: string } = {},
): Column<Row> {
  return {
    header,
    align: 'right',
    className,
    sortBy: (row) => valueOf(row) ?? -1,
    cell: (row) => {
      const value = valueOf(row)
      return value === undefined ? '–' : format(value)
    },
  }
}
