'use client'
import type { Topic } from '@ripstop/control/types'
import { useEffect, useMemo, useState } from 'react'
import { Store, useStore } from '@/lib/store'
import { subscribe, type FrameOf } from './socket'

export interface LiveList<Item> {
  /** Oldest first. Undefined until the history has loaded. */
  data: readonly Item[] | undefined
  error: Error | null
  refetch: () => void
}

interface Source<Name extends Topic, Item> {
  /** Everything that the functions below depend on. When it changes, the list starts again. */
  key: unknown
  topic: Name
  /** The stored history, oldest first. */
  load: () => Promise<Item[]>
  /** The items of a live frame that belong in the list. */
  pick: (frame: FrameOf<Name>) => Item[]
  /** Grows from each item to the next. It joins the stream to the history with no gap and no repeat. */
  position: (item: Item) => number
  /** Bounds the list. */
  trim: (items: Item[]) => Item[]
  reloadMs?: number
}

type Snapshot<Item> = Omit<LiveList<Item>, 'refetch'>

function follow<Name extends Topic, Item>(source: Source<Name, Item>, store: Store<Snapshot<Item>>): () => void {
  let latestLoad = 0
  /** What the stream has brought since the latest load began, which its answer may lack. */
  let duringLoad: Item[] | undefined

  function publish(known: readonly Item[], fresh: Item[]): void {
    const last = known.at(-1)
    const unseen = last === undefined ? fresh : fresh.filter((item) => source.position(item) > source.position(last))
    store.set({ data: source.trim([...known, ...unseen]), error: null })
  }

  async function reload(): Promise<void> {
    const load = ++latestLoad
    duringLoad = []
    try {
      const history = await source.load()
      if (load === latestLoad) publish(history, duringLoad)
    } catch (error) {
      if (load === latestLoad) store.set({ data: store.get().data, error: error as Error })
    }
    if (load === latestLoad) duringLoad = undefined
  }

  function receive(frame: FrameOf<Name>): void {
    const fresh = source.pick(frame)
    if (fresh.length === 0) return
    duringLoad &&= source.trim([...duringLoad, ...fresh])
    const { data, error } = store.get()
    if (data && !error) publish(data, fresh)
  }

  function reloadIfVisible(): void {
    if (!document.hidden) void reload()
  }

  const unsubscribe = subscribe(source.topic, receive, () => void reload())
  const timer = source.reloadMs === undefined ? undefined : setInterval(reloadIfVisible, source.reloadMs)
  return () => {
    latestLoad++
    clearInterval(timer)
    unsubscribe()
  }
}

/** Stored history that the live stream keeps up to date, and that is loaded again after any gap in that stream. */
export function useLiveList<Name extends Topic, Item>(source: Source<Name, Item>): LiveList<Item> {
  const [attempt, setAttempt] = useState(0)
  const key = JSON.stringify([source.key, attempt])
  const list = useMemo(() => ({ source, store: new Store<Snapshot<Item>>({ data: undefined, error: null }) }), [key])
  useEffect(() => follow(list.source, list.store), [list])
  return { ...useStore(list.store), refetch: () => setAttempt(attempt + 1) }
}
