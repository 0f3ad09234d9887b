import { randomUUID } from 'node:crypto'
import { mkdir, readFile, rm, statfs } from 'node:fs/promises'
import { join } from 'node:path'
import { RipstopError } from '@ripstop/core'
import type { ClusterCommands, Operation } from '@ripstop/core'
import type { RestoreInput } from '../api/inputs.js'
import type { UploadedBackup } from '../api/records.js'
import { unpackFiles } from './archive.js'
import { saveBackup } from './folder.js'
import type { VerifiedBackup } from './folder.js'
import { BUNDLE_FILE, chunkFile } from './format.js'

const LIFETIME_MS = 30 * 60_000
/** Some are read and checked while others are synced. */
const CHUNKS_AT_ONCE = 16

/** Backups on their way in. Each waits on disk, wholly verified, before the cluster sees any of it. */
export class Uploads {
  private readonly waiting = new Map<string, VerifiedBackup>()

  private constructor(
    private readonly folder: string,
    private readonly api: Pick<ClusterCommands, 'stageChunk' | 'restore'>,
    private readonly onError: (error: unknown) => void,
  ) {}

  static async open(folder: string, api: Uploads['api'], onError: Uploads['onError']): Promise<Uploads> {
    await rm(folder, { recursive: true, force: true })
    await mkdir(folder, { recursive: true, mode: 0o700 })
    return new Uploads(folder, api, onError)
  }

  /** The most bytes that an upload may have. The nodes may share this disk, so it must never fill it. */
  async room(): Promise<number> {
    const { bavail, bsize } = await statfs(this.folder)
    return Math.floor((bavail * bsize) / 2)
  }

  async receive(archive: AsyncIterable<Uint8Array>): Promise<UploadedBackup> {
    const upload = randomUUID()
    const folder = join(this.folder, upload)
    try {
      const backup = await saveBackup(folder, unpackFiles(archive))
      this.waiting.set(upload, backup)
      setTimeout(() => void this.discard(upload), LIFETIME_MS).unref()
      return { upload, ...backup.summary }
    } catch (error) {
      await this.discard(upload)
      throw error
    }
  }

  /** A refused upload is kept, so that it can be tried again with `isForced` or with its secrets. */
  async restore({ upload, ...options }: RestoreInput): Promise<Operation> {
    const backup = this.waiting.get(upload)
    if (!backup) throw new RipstopError('notFound', 'That upload was used or has expired. Upload the backup again')
    const { format: _format, partitions, ...index } = backup.index
    const chunks: string[][] = []
    for (const [partition, { chunks: count }] of partitions.entries())
      chunks.push(await this.stage(backup.folder, partition, count))
    const manifest = {
      ...index,
      bundle: await readFile(join(backup.folder, BUNDLE_FILE), 'utf8'),
      partitions: partitions.map(({ chunks: _chunks, ...description }) => description),
    }
    const operation = await this.api.restore({ ...options, manifest, chunks })
    await this.discard(upload)
    return operation
  }

  private async stage(folder: string, partition: number, count: number): Promise<string[]> {
    const stageOne = async (chunk: number): Promise<string> =>
      this.api.stageChunk({ bytes: await readFile(join(folder, chunkFile(partition, chunk))) })
    const names: string[] = []
    while (names.length < count) {
      const length = Math.min(CHUNKS_AT_ONCE, count - names.length)
      names.push(...(await Promise.all(Array.from({ length }, (_, at) => stageOne(names.length + at)))))
    }
    return names
  }

  private async discard(upload: string): Promise<void> {
    this.waiting.delete(upload)
    await rm(join(this.folder, upload), { recursive: true, force: true }).catch(this.onError)
  }
}
