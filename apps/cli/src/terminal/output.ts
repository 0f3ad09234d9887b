import { join, pad, paint, plain, render, widthOf } from './text.js'
import type { Text } from './text.js'

const WIDEST_PADDED_COLUMN = 60

export function print(...parts: Text[]): void {
  process.stdout.write(`${render(join(parts))}\n`)
}

/** Indented, so that a line of it cannot pass for one of the command's own. */
export function printBlock(text: string, indent = '  '): void {
  for (const line of text.trimEnd().split(/\r?\n/)) print(indent + line.replaceAll('\t', '  '))
}

export function printJson(value: unknown, indent = 2): void {
  process.stdout.write(`${plain(JSON.stringify(value ?? null, undefined, indent))}\n`)
}

/** A column that is empty in every row is left out. */
export function printTable(headings: string[], rows: Text[][], indent = ''): void {
  const widths = headings.map((heading, column) => {
    const widest = rows.reduce((width, row) => Math.max(width, widthOf(row[column])), 0)
    return widest && Math.min(Math.max(widest, heading.length), WIDEST_PADDED_COLUMN)
  })
  const last = widths.findLastIndex((width) => width > 0)
  const top = headings.some(Boolean) ? [headings.map((heading) => paint('dim', heading))] : []
  for (const row of [...top, ...rows]) {
    const cells = widths.map((width, column) => (width === 0 ? '' : pad(row[column], column === last ? 0 : width)))
    process.stdout.write(`${(indent + render(join(cells, '  '))).trimEnd()}\n`)
  }
}

/** For the reader and not for a pipe, so it goes to standard error. */
export function note(text: string): void {
  process.stderr.write(`${render(text)}\n`)
}
