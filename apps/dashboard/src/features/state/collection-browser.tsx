'use client'
import type { CollectionInfo } from '@ripstop/core'
import { useQuery } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import { KeyText } from '@/components/key-text'
import { Card, Code } from '@/components/ui/layout'
import { Empty, Loaded } from '@/components/ui/states'
import { cn } from '@/lib/cn'
import { formatBytes, humanize, plural } from '@/lib/format'
import { useUrlState } from '@/lib/use-url-state'
import { trpc } from '@/live/trpc'
import { EntryList } from './entry-list'
import { EntryWatch } from './entry-watch'

export function CollectionBrowser({ partition }: { partition: string }): ReactNode {
  const [{ node }] = useUrlState()
  const collections = useQuery(trpc.collections.queryOptions({ partition, node }, { refetchInterval: 2_000 }))
  return (
    <Loaded query={collections}>
      {(all) =>
        all.length > 0 ? (
          <Browser partition={partition} collections={all} />
        ) : (
          <Card>
            <Empty title={`${partition} has no collections yet`}>
              One appears when the service first asks for it, as with <Code>ctx.state.dictionary(name)</Code>.
            </Empty>
          </Card>
        )
      }
    </Loaded>
  )
}

function Browser({ partition, collections }: { partition: string; collections: CollectionInfo[] }): ReactNode {
  const [{ node, collection: name, entry }, setQuery] = useUrlState()
  const chosen = name === undefined ? collections[0] : collections.find((each) => each.name === name)
  const source = chosen && { partition, collection: chosen.name, node }
  const isWatching = source !== undefined && entry !== undefined
  return (
    <div className="grid items-start gap-4 lg:grid-cols-[14rem_minmax(0,1fr)]">
      <Card title="Collections" isFlush>
        <ul className="max-h-[60vh] divide-y overflow-y-auto">
          {collections.map((collection) => (
            <li key={collection.name}>
              <button
                type="button"
                aria-current={collection === chosen}
                className="block w-full border-l-2 border-transparent px-3.5 py-2 text-left -outline-offset-2 hover:bg-canvas aria-[current=true]:border-accent aria-[current=true]:bg-accent-soft"
                onClick={() =>
                  setQuery(
                    { partition, collection: collection.name, prefix: undefined, cursor: undefined, entry: undefined },
                    { push: true },
                  )
                }
              >
                <span className="flex items-center justify-between gap-2">
                  <span className="min-w-0 font-semibold">
                    <KeyText text={collection.name} />
                  </span>{' '}
                  <span className="text-2xs whitespace-nowrap text-muted">{humanize(collection.kind)}</span>
                </span>{' '}
                <span className="text-xs text-muted tabular-nums">
                  {plural(collection.count, 'entry', 'entries')} · {formatBytes(collection.bytes)}
                </span>
              </button>
            </li>
          ))}
        </ul>
      </Card>
      <div className={cn('grid grid-cols-1 items-start gap-4', isWatching && 'xl:grid-cols-2')}>
        {chosen && source ? (
          <EntryList key={JSON.stringify(source)} source={source} collection={chosen} />
        ) : (
          <Card>
            <Empty title={`This partition has no collection named ${name}`}>Choose one from the list.</Empty>
          </Card>
        )}
        {isWatching && (
          <EntryWatch
            key={JSON.stringify([source, entry])}
            source={source}
            id={entry}
            onClose={() => setQuery({ entry: undefined })}
          />
        )}
      </div>
    </div>
  )
}
