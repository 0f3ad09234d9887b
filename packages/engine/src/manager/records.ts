import { messageOf, RipstopError, sleep, type Clock } from '@ripstop/core'
import type { MetadataStore } from '../backend.js'
import { ClusterMap } from '../membership/cluster-map.js'
import type { Change, TableName, Tables } from '../membership/records.js'

const RETRY_MS = 200
const SYNC_TIMEOUT_MS = 10_000
const KEPT_REVISIONS = 64
/** Only the manager reads these, so members are not sent them. */
const PRIVATE_TABLES = new Set<TableName>(['history', 'chaosRuns', 'watches', 'counters'])

export function entryName(table: TableName, key: string): string {
  return `${table}/${key}`
}

/** Of the partitions that stored records name. */
export function partitionUidsIn(entries: Map<string, string>): Set<number> {
  const texts = [...entries].filter(([name]) => name.startsWith(entryName('partitions', '')))
  return new Set(texts.map(([, text]) => (JSON.parse(text) as Tables['partitions']).uid))
}

export interface RecordsObserver {
  /** The draft has changed. */
  onPut(change: Change, old: unknown): void
  /** These are durable now, and may be published. */
  onDurable(changes: Change[]): void
}

/** The manager decides on a draft. Others hear only of what is durable, so no manager can unsay what they heard. */
export class Records {
  readonly draft = new ClusterMap()
  readonly durable = new ClusterMap()
  revision = 1
  /** Why the draft cannot be stored just now. */
  failure?: { message: string; since: number }

  private pending = new Map<string, Change>()
  private waiters: (() => void)[] = []
  private isFlushing = false
  /** The changes that led to each of the latest revisions. */
  private readonly recent: Change[][] = []

  constructor(
    private readonly store: MetadataStore,
    private readonly clock: Clock,
    entries: Map<string, string>,
    private readonly observer: RecordsObserver,
  ) {
    for (const [name, text] of entries) {
      const slash = name.indexOf('/')
      const change = [name.slice(0, slash), name.slice(slash + 1), JSON.parse(text)] as Change
      this.draft.apply(change)
      this.durable.apply(change)
    }
  }

  /** All that is put before the caller yields is stored atomically. */
  put<Name extends TableName>(table: Name, key: string, record: Tables[Name] | undefined): void {
    const change = [table, key, record] as Change
    const old = this.draft[table].get(key)
    this.draft.apply(change)
    this.pending.set(entryName(table, key), change)
    this.observer.onPut(change, old)
    if (this.isFlushing) return
    this.isFlushing = true
    this.clock.defer(() => void this.flush())
  }

  /** Never the same twice in a cluster. */
  nextId(counter: 'node' | 'replica' | 'partition' | 'release' | 'upgrade' | 'chaos'): number {
    const id = (this.draft.counters.get(counter) ?? 0) + 1
    this.put('counters', counter, id)
    return id
  }

  /** Resolves once the draft as it is now is durable and published. */
  synced(): Promise<void> {
    if (!this.isFlushing) return Promise.resolve()
    return new Promise((resolve, reject) => {
      const timer = this.clock.setTimer(SYNC_TIMEOUT_MS, () => {
        const reason = this.failure?.message ?? 'storing it is slow'
        reject(new RipstopError('outcomeUnknown', `The change takes effect only once it is stored: ${reason}`))
      })
      this.waiters.push(() => {
        timer.cancel()
        resolve()
      })
    })
  }

  /** What takes a member from `revision` to the latest. Without a `base`, that is the whole map. */
  changesSince(revision: number | undefined): { base?: number; changes: Change[] } {
    const count = revision === undefined ? Infinity : this.revision - revision
    if (count > this.recent.length) return { changes: this.durable.contents().filter(isShared) }
    const changes = this.recent.slice(this.recent.length - count).flat()
    return {
      base: revision,
      changes: [...new Map(changes.map((change) => [entryName(change[0], change[1]), change])).values()],
    }
  }

  private async flush(): Promise<void> {
    while (this.pending.size > 0 || this.waiters.length > 0) {
      const { pending, waiters } = this
      this.pending = new Map()
      this.waiters = []
      if (pending.size > 0) await this.commit(pending)
      for (const waiter of waiters) waiter()
    }
    this.isFlushing = false
  }

  private async commit(pending: Map<string, Change>): Promise<void> {
    const texts = new Map(
      [...pending].map(([name, [, , record]]) => [name, JSON.stringify(record) as string | undefined]),
    )
    for (;;) {
      try {
        await this.store.write(texts)
        break
      } catch (error) {
        this.failure = { message: messageOf(error), since: this.failure?.since ?? this.clock.now() }
        await sleep(this.clock, RETRY_MS)
      }
    }
    this.failure = undefined
    const changes = [...pending.values()]
    for (const change of changes) this.durable.apply(change)
    this.revision++
    if (this.recent.push(changes.filter(isShared)) > KEPT_REVISIONS) this.recent.shift()
    this.observer.onDurable(changes)
  }
}

function isShared([table]: Change): boolean {
  return !PRIVATE_TABLES.has(table)
}
