import type { Disk, DiskFile } from '../environment.js'
import {
  asBuffer,
  FILE_HEADER_BYTES,
  FRAME_HEADER_BYTES,
  FRAME_MARKER,
  fileHeader,
  frameLength,
  framePayload,
  hasSoundHeader,
  ZEROS,
  type FileKind,
} from './file-format.js'
import { decodeRecords, encodeFrame, NO_BYTES, RecordType, SEAL, type JournalRecord } from './records.js'

// `log/N.checkpoint` holds every replica as it was when segment `log/N.log` began. Segment 1 needs none.

export const LOG_FOLDER = 'log'
export type LogFileKind = Extract<FileKind, 'log' | 'checkpoint'>

/** What is read is replayed in one go, while the other nodes of the thread wait. */
const READ_BYTES = 2 ** 19
const SEARCH_BYTES = 2 ** 16
/** Small enough that encoding one frame never holds up a call for long. */
const CHECKPOINT_FRAME_BYTES = 128 * 2 ** 10
/** One huge sync at the end would stall the log's own syncs behind it. */
const CHECKPOINT_SYNC_BYTES = 4 * 2 ** 20

export function logFileName(kind: LogFileKind, number: number): string {
  return `${String(number).padStart(8, '0')}.${kind}`
}

export function logFilePath(kind: LogFileKind, number: number): string {
  return `${LOG_FOLDER}/${logFileName(kind, number)}`
}

export async function listLogFiles(disk: Disk, kind: LogFileKind): Promise<number[]> {
  const names = await disk.list(LOG_FOLDER)
  return names
    .filter((name) => name.endsWith(`.${kind}`))
    .map((name) => parseInt(name, 10))
    .sort((a, b) => a - b)
}

/** Removes drafts, and the files numbered outside `first..last`. */
export async function pruneLogFiles(disk: Disk, first: number, last: number): Promise<void> {
  for (const name of await disk.list(LOG_FOLDER)) {
    const number = parseInt(name, 10)
    if (name.endsWith('.tmp') || number < first || number > last) await disk.remove(`${LOG_FOLDER}/${name}`)
  }
}

export interface FileScan {
  /** Where the sound frames end. */
  end: number
  size: number
  /**
   * `sealed`: finished. `clean`: only unused space follows. `torn`: a bad last frame, which a crash or rot may have
   * made. `damaged`: a bad frame with a good one after it, which no crash can make.
   */
  ending: 'sealed' | 'clean' | 'torn' | 'damaged'
}

export async function scanLogFile(
  disk: Disk,
  kind: LogFileKind,
  number: number,
  visit: (record: JournalRecord) => void,
): Promise<FileScan> {
  const path = logFilePath(kind, number)
  const file = await disk.open(path)
  try {
    const reader = new Reader(file, await file.size())
    const { size } = reader
    if (!hasSoundHeader(await reader.read(0, FILE_HEADER_BYTES), kind, path)) return { end: 0, size, ending: 'damaged' }
    let [end, isSealed] = [FILE_HEADER_BYTES, false]
    let lastFrame: Uint8Array = NO_BYTES
    for (let payload; !isSealed && (payload = await reader.frameAt(end));) {
      lastFrame = await reader.read(end, FRAME_HEADER_BYTES + payload.length)
      end += lastFrame.length
      for (const record of decodeRecords(payload)) {
        if (record.type === RecordType.seal) isSealed = true
        else visit(record)
      }
    }
    const ending = isSealed ? 'sealed' : await reader.judgeRest(end)
    // We are about to vouch for the last frame, which a killed process may have left readable but not durable. A sync
    // is not enough: once one has failed, Linux never writes those bytes unless they are written again.
    if (kind === 'log' && ending !== 'damaged') await file.writeAndSync(end - lastFrame.length, lastFrame)
    return { end, size, ending }
  } finally {
    await file.close()
  }
}

class Reader {
  private window: Buffer = Buffer.alloc(0)
  private windowStart = 0

  constructor(
    private readonly file: DiskFile,
    readonly size: number,
  ) {}

  async read(position: number, length: number): Promise<Buffer> {
    const end = Math.min(position + length, this.size)
    if (position < this.windowStart || end > this.windowStart + this.window.length) {
      this.window = asBuffer(
        await this.file.read(position, Math.min(Math.max(length, READ_BYTES), this.size - position)),
      )
      this.windowStart = position
    }
    return this.window.subarray(position - this.windowStart, end - this.windowStart)
  }

  async frameAt(position: number): Promise<Buffer | undefined> {
    const length = frameLength(await this.read(position, FRAME_HEADER_BYTES))
    if (length === undefined || position + length > this.size) return undefined
    return framePayload(await this.read(position, length), position)
  }

  async judgeRest(start: number): Promise<FileScan['ending']> {
    // A live segment always has zeros ahead of it, so one that ends with its last frame was cut short.
    let isClean = this.size - start >= FRAME_HEADER_BYTES
    for (let position = start; position < this.size; position += SEARCH_BYTES - FRAME_MARKER.length) {
      const block = await this.read(position, SEARCH_BYTES)
      if (ZEROS.compare(block, 0, block.length, 0, block.length) === 0) continue
      isClean = false
      for (let at = block.indexOf(FRAME_MARKER); at !== -1; at = block.indexOf(FRAME_MARKER, at + 1)) {
        if (await this.frameAt(position + at)) return 'damaged'
      }
    }
    return isClean ? 'clean' : 'torn'
  }
}

/** Streams records to a draft and then publishes it. Gives its size. */
export async function writeCheckpoint(disk: Disk, number: number, records: Iterable<JournalRecord>): Promise<number> {
  const path = logFilePath('checkpoint', number)
  const draft = `${path}.tmp`
  const file = await disk.open(draft)
  let position = FILE_HEADER_BYTES
  try {
    await file.write(0, fileHeader('checkpoint'))
    let syncedTo = 0
    let batch: JournalRecord[] = []
    let batchBytes = 0
    let room: Buffer | undefined
    for (const record of records) {
      batch.push(record)
      batchBytes += record.payload.length
      if (batchBytes < CHECKPOINT_FRAME_BYTES) continue
      // A fresh buffer for each frame would set off one full garbage collection after another.
      const frame = encodeFrame(batch, position, room)
      if (frame.length > (room?.length ?? 0)) room = Buffer.allocUnsafeSlow(2 * frame.length)
      const isSyncDue = position - syncedTo >= CHECKPOINT_SYNC_BYTES
      await (isSyncDue ? file.writeAndSync(position, frame) : file.write(position, frame))
      position += frame.length
      if (isSyncDue) syncedTo = position
      batch = []
      batchBytes = 0
    }
    const last = encodeFrame([...batch, SEAL], position)
    await file.writeAndSync(position, last)
    position += last.length
  } catch (error) {
    await disk.remove(draft)
    throw error
  } finally {
    await file.close()
  }
  await disk.rename(draft, path)
  await disk.syncFolder(LOG_FOLDER)
  return position
}
