import type { Disk, DiskFile } from '../environment.js'
import { FILE_HEADER_BYTES, FRAME_HEADER_BYTES, fileHeader, replaceFile, ZEROS } from './file-format.js'
import { LOG_FOLDER, logFileName, logFilePath } from './log-files.js'

export function isDiskFull(error: unknown): boolean {
  return ['ENOSPC', 'EDQUOT', 'EFBIG'].includes((error as { code?: string } | undefined)?.code ?? '')
}

/**
 * A log file that is filled with zeros ahead of its frames. A sync then has no size to update, which makes it much
 * faster, and a full disk is met ahead of time, while there is still room for deletes.
 */
export class Segment {
  private growing?: Promise<void>

  private constructor(
    readonly number: number,
    readonly file: DiskFile,
    /** The same file. Linux reports a failed write once to each handle, so a growth must not take a frame's report. */
    private readonly growthFile: DiskFile,
    /** Where the next frame goes. */
    public end: number,
    public size: number,
  ) {}

  static async create(disk: Disk, number: number, spareBytes: number): Promise<Segment> {
    const bytes = Buffer.alloc(FILE_HEADER_BYTES + spareBytes)
    fileHeader('log').copy(bytes)
    await replaceFile(disk, LOG_FOLDER, logFileName('log', number), bytes)
    return Segment.open(disk, number, FILE_HEADER_BYTES, bytes.length)
  }

  static async open(disk: Disk, number: number, end: number, size: number): Promise<Segment> {
    const path = logFilePath('log', number)
    return new Segment(number, await disk.open(path), await disk.open(path), end, size)
  }

  /** Leaves out the zeros that must follow the last frame. */
  get spareBytes(): number {
    return this.size - this.end - FRAME_HEADER_BYTES
  }

  /** Writes and syncs a frame at `end`, which the caller moves on. */
  writeFrame(frame: Uint8Array): Promise<void> {
    return this.file.writeAndSync(this.end, frame)
  }

  /** Joins a growth that is under way, which may add less. */
  grow(bytes: number): Promise<void> {
    this.growing ??= this.growthFile
      .writeAndSync(this.size, bytes <= ZEROS.length ? ZEROS.subarray(0, bytes) : Buffer.alloc(bytes))
      .then(() => void (this.size += bytes))
      .finally(() => (this.growing = undefined))
    return this.growing
  }

  async close(): Promise<void> {
    await this.growing?.catch(() => undefined)
    await Promise.all([this.file.close(), this.growthFile.close()])
  }
}
