'use client'
import { ChevronLeft, ChevronRight, ChevronsLeft } from 'lucide-react'
import { useState, type ReactNode } from 'react'
import { useUrlState } from '@/lib/use-url-state'
import { Button } from './button'

export const PAGE_SIZE = 50

/**
 * Steps through a list by the URL's `cursor`. Cursors lead only forwards, so the way back is remembered here, and a
 * shared link to a later page offers only the first.
 */
export function Pager({ nextCursor, children }: { nextCursor: string | undefined; children?: ReactNode }): ReactNode {
  const [{ cursor }, setQuery] = useUrlState()
  const [cameFrom] = useState(() => new Map<string, string | undefined>())
  if (cursor === undefined && nextCursor === undefined) return null

  function next(): void {
    // Until a page has loaded, the one before it stays on show, and its cursor would make this page its own Previous.
    if (nextCursor === undefined || nextCursor === cursor) return
    cameFrom.set(nextCursor, cursor)
    setQuery({ cursor: nextCursor })
  }

  return (
    <nav aria-label="Pages" className="flex flex-wrap items-center gap-1.5 border-t px-4 py-2">
      <span className="grow text-xs text-muted">{children}</span>
      <Button
        size="sm"
        icon={<ChevronsLeft />}
        disabled={cursor === undefined}
        onClick={() => setQuery({ cursor: undefined })}
      >
        First
      </Button>
      <Button
        size="sm"
        icon={<ChevronLeft />}
        disabled={cursor === undefined || !cameFrom.has(cursor)}
        onClick={() => setQuery({ cursor: cursor && cameFrom.get(cursor) })}
      >
        Previous
      </Button>
      <Button size="sm" disabled={nextCursor === undefined} onClick={next}>
        Next
        <ChevronRight />
      </Button>
    </nav>
  )
}
