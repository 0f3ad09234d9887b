'use client'
import type { ActorAddress } from '@ripstop/core'
import { useQueries } from '@tanstack/react-query'
import { useRouter } from 'next/navigation'
import { useEffect, useState, type KeyboardEvent, type ReactNode } from 'react'
import { Dialog } from '@/components/ui/dialog'
import { openDialog } from '@/components/ui/dialog-host'
import { Input } from '@/components/ui/form'
import { compareNames } from '@/lib/cluster'
import { routes } from '@/lib/routes'
import { useDebounced } from '@/lib/use-debounced'
import { useCluster } from '@/live/status'
import { trpc } from '@/live/trpc'
import { actorSearches, findDestinations, type Destination } from './palette-search'

export function openPalette(): void {
  openDialog((onClose) => <CommandPalette onClose={onClose} />)
}

export function usePaletteShortcut(): void {
  useEffect(() => {
    function onKeyDown(event: globalThis.KeyboardEvent): void {
      if (event.key !== 'k' || !(event.metaKey || event.ctrlKey)) return
      event.preventDefault()
      openPalette()
    }
    addEventListener('keydown', onKeyDown)
    return () => removeEventListener('keydown', onKeyDown)
  }, [])
}

function useActorDestinations(text: string): { actors: Destination[]; isSearching: boolean } {
  const settled = useDebounced(text, 120)
  const searches = actorSearches(useCluster(), settled)
  const answers = useQueries({ queries: searches.map((search) => trpc.actors.queryOptions({ ...search, limit: 5 })) })
  if (settled !== text) return { actors: [], isSearching: true }
  const actors = searches.flatMap(({ app, type, prefix }, index) => {
    const { items = [], nextCursor } = answers[index]?.data ?? {}
    const toActor = (kind: string, id: string, idKind?: ActorAddress['idKind']): Destination => ({
      kind,
      label: `${app}/${type}/${id}`,
      href: routes.actors({ app, type, id, idKind }),
    })
    const found = items
      .toSorted((a, b) => compareNames(a.id, b.id))
      .map(({ id, idKind }) => toActor('Actor', id, idKind))
    // Ids come in no order across partitions, so the very one that was typed may be past this page.
    const mayBeHidden = nextCursor !== undefined && prefix !== '' && !items.some(({ id }) => id === prefix)
    return mayBeHidden ? [toActor('Open by id', prefix), ...found] : found
  })
  return { actors, isSearching: answers.some((answer) => answer.isPending) }
}

function CommandPalette({ onClose }: { onClose: () => void }): ReactNode {
  const router = useRouter()
  const [text, setText] = useState('')
  const [cursor, setCursor] = useState(0)
  const { actors, isSearching } = useActorDestinations(text)
  const results = [...findDestinations(useCluster(), text), ...actors]
  const active = Math.min(cursor, results.length - 1)

  useEffect(() => {
    document.getElementById(`destination-${active}`)?.scrollIntoView({ block: 'nearest' })
  }, [active])

  function go(destination: Destination | undefined): void {
    if (!destination) return
    router.push(destination.href)
    onClose()
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === 'Enter') go(results[active])
    else if (event.key === 'ArrowDown') setCursor(active + 1 < results.length ? active + 1 : 0)
    else if (event.key === 'ArrowUp') setCursor(active > 0 ? active - 1 : Math.max(0, results.length - 1))
    else return
    event.preventDefault()
  }

  return (
    <Dialog title="Find anything" onClose={onClose}>
      <Input
        role="combobox"
        aria-label="Page, app, node, partition or actor id"
        placeholder="Page, app, node, partition or actor id"
        aria-expanded={results.length > 0}
        aria-controls="destinations"
        aria-activedescendant={results.length > 0 ? `destination-${active}` : undefined}
        className="h-9"
        value={text}
        onKeyDown={onKeyDown}
        onChange={(event) => {
          setText(event.target.value)
          setCursor(0)
        }}
      />
      <div
        id="destinations"
        role="listbox"
        aria-label="Results"
        hidden={results.length === 0}
        className="-mx-2 -mt-1 max-h-80 overflow-y-auto"
      >
        {results.map((destination, index) => (
          <div
            key={destination.href}
            id={`destination-${index}`}
            role="option"
            aria-selected={index === active}
            onPointerMove={() => setCursor(index)}
            onClick={() => go(destination)}
            className="flex h-8 cursor-pointer items-center justify-between gap-4 rounded-md px-2 aria-selected:bg-accent-soft"
          >
            <span className="truncate font-medium">{destination.label}</span>
            <span className="shrink-0 text-xs text-muted">{destination.kind}</span>
          </div>
        ))}
      </div>
      {results.length === 0 && (
        <p role="status" className="text-muted">
          {isSearching ? 'Searching…' : 'Nothing matches. Actor ids match from their start, and by letter case.'}
        </p>
      )}
    </Dialog>
  )
}
