import { RipstopError } from '@ripstop/core'
import { countRows } from '../../state/store.js'
import type { BlobKeeper } from '../blob-keeper.js'

/** The chunks of backups that are about to be restored. */
export class StagedChunks {
  private readonly rows = new Map<string, number>()

  constructor(private readonly blobs: BlobKeeper) {}

  async add(bytes: Uint8Array): Promise<string> {
    let rows: number
    try {
      rows = countRows(bytes)
    } catch {
      throw new RipstopError('damaged', 'A chunk of the backup cannot be read')
    }
    for (const old of this.rows.keys()) {
      if (this.blobs.isFresh(old)) break
      this.rows.delete(old)
    }
    const name = await this.blobs.put(bytes)
    this.rows.set(name, rows)
    return name
  }

  /** Throws if the chunk is gone. One that was staged long ago, or with an earlier manager, is read again. */
  async rowsOf(name: string): Promise<number> {
    const known = this.blobs.isFresh(name) ? this.rows.get(name) : undefined
    return known ?? countRows(await this.blobs.get(name))
  }
}
