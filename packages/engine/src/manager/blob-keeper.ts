import { hash } from 'node:crypto'
import type { Clock } from '@ripstop/core'
import type { BlobStore } from '../backend.js'
import type { ClusterMap } from '../membership/cluster-map.js'

/** A blob is stored before the record that names it, and a restore stores many first. */
const GRACE_MS = 1_800_000
const COLLECT_EVERY_MS = 60_000

/** Stores blobs, and deletes those that no record names any more. */
export class BlobKeeper {
  private readonly fresh = new Map<string, number>()
  private collectAt: number
  private named = ''

  constructor(
    private readonly store: BlobStore,
    private readonly clock: Clock,
    private readonly maps: ClusterMap[],
  ) {
    this.collectAt = clock.monotonic() + COLLECT_EVERY_MS
  }

  put(bytes: Uint8Array): Promise<string> {
    this.fresh.set(hash('sha256', bytes), this.clock.monotonic())
    return this.store.put(bytes)
  }

  get(name: string): Promise<Uint8Array> {
    return this.store.get(name)
  }

  /** It was put so lately that it is kept, though no record names it. */
  isFresh(name: string): boolean {
    return this.fresh.has(name)
  }

  async vacate(node: string): Promise<void> {
    await this.store.vacate?.(node, this.namedBlobs(), (name) => this.fresh.has(name))
  }

  tick(): void {
    const now = this.clock.monotonic()
    if (now < this.collectAt) return
    this.collectAt = now + COLLECT_EVERY_MS
    const named = this.namedBlobs()
    for (const [name, storedAt] of this.fresh) if (now - storedAt > GRACE_MS) this.fresh.delete(name)
    const summary = `= ${[...named, ...this.fresh.keys()].join()}`
    if (summary === this.named) return
    this.named = summary
    // Whatever is named later has been put, and so is fresh. A collection that fails is tried again.
    this.store.collect((name) => named.has(name) || this.fresh.has(name)).catch(() => (this.named = ''))
  }

  private namedBlobs(): Set<string> {
    return new Set(
      this.maps.flatMap(({ releases, partitions }) => [
        ...[...releases.values()].map(({ bundle }) => bundle),
        ...[...partitions.values()].flatMap(({ seed = [] }) => seed),
      ]),
    )
  }
}
