import { sleep, type Clock } from '@ripstop/core'
import type { Disk } from '../environment.js'
import { FRAME_HEADER_BYTES } from './file-format.js'
import { LOG_FOLDER, listLogFiles, logFilePath, pruneLogFiles, scanLogFile, writeCheckpoint } from './log-files.js'
import { encodeFrame, RECORD_HEADER_BYTES, SEAL, type JournalRecord } from './records.js'
import { isDiskFull, Segment } from './segment.js'

/** Where replicas write. Records become durable in the order in which they were appended. */
export interface Journal {
  readonly backlogBytes: number
  append(record: JournalRecord): void
  /** Calls back, perhaps at once, when all that was appended so far is durable. */
  afterSync(callback: () => void): void
}

/** The replicas, as the journal sees them. */
export interface JournalOwner {
  replay(record: JournalRecord): void
  /** Forgets all that was replayed. */
  reset(): void
  /** The end of the log may be lost: gives the records that make the replicas remember that. */
  suspectAll(): JournalRecord[]
  /** Captures all replicas now; the records are read later. */
  capture(): Iterable<JournalRecord>
  fail(error: unknown): void
}

const FULL_DISK_RETRY_MS = 500
const LONE_FRAME_BYTES = 256
const DAMAGED_FOLDER = 'damaged'

/** The one log of a node, shared by all its replicas: one write and one sync for each batch. */
export class DiskJournal implements Journal {
  backlogBytes = 0
  isFull = false

  private segment!: Segment
  private readonly growthBytes: number
  /** One frame is on its way to the disk at a time, so all can use the same memory. */
  private readonly frameRoom: Buffer
  private records: JournalRecord[] = []
  private waiting: (() => void)[] = []
  private syncing?: (() => void)[]
  private isFlushScheduled = false
  /** The last frame was one small record, and none came during its sync, so the next need not wait for company. */
  private isQuiet = false
  private isGrowing = false

  private checkpointSize = 0
  /** Bytes on disk that a checkpoint would free. */
  private staleBytes = 0
  private finishedSegmentBytes = 0
  private isCheckpointing = false
  /** A segment that is ready to take over after the next batch. */
  private handover?: { next: Segment; done(captured: Iterable<JournalRecord>): void }

  constructor(
    private readonly disk: Disk,
    private readonly clock: Clock,
    private readonly checkpointBytes: number,
    private readonly owner: JournalOwner,
  ) {
    this.growthBytes = Math.min(Math.max(Math.floor(checkpointBytes / 16), 4_096), 2 ** 21)
    this.frameRoom = Buffer.allocUnsafeSlow(this.growthBytes)
  }

  get diskBytes(): number {
    return this.checkpointSize + this.finishedSegmentBytes + this.segment.size
  }

  /** Replays the files. Damaged ones are set aside, and described in the result. */
  async recover(): Promise<string | undefined> {
    const damage = await this.replayFiles()
    if (damage !== undefined) {
      this.owner.reset()
      this.checkpointSize = this.finishedSegmentBytes = this.staleBytes = 0
      const earlier = await this.disk.list('.')
      const folder = `${DAMAGED_FOLDER}-${earlier.filter((name) => name.startsWith(DAMAGED_FOLDER)).length}-${this.clock.now()}`
      await this.disk.rename(LOG_FOLDER, folder)
      await this.disk.syncFolder('.')
      this.segment = await Segment.create(this.disk, 1, this.growthBytes)
      return `${damage}. The files were moved to ${folder}`
    }
    return undefined
  }

  append(record: JournalRecord): void {
    this.records.push(record)
    this.backlogBytes += RECORD_HEADER_BYTES + record.payload.length
    this.scheduleFlush()
  }

  afterSync(callback: () => void): void {
    if (this.records.length > 0) this.waiting.push(callback)
    else if (this.syncing) this.syncing.push(callback)
    else callback()
  }

  /** Brings the next checkpoint forward, as when a replica is dropped. */
  noteStale(bytes: number): void {
    this.staleBytes += bytes
  }

  private async replayFiles(): Promise<string | undefined> {
    const { disk } = this
    const replay = (record: JournalRecord): void => this.owner.replay(record)
    const segments = await listLogFiles(disk, 'log')
    const checkpoint = (await listLogFiles(disk, 'checkpoint')).at(-1)
    if (segments.length === 0 && checkpoint === undefined) {
      this.segment = await Segment.create(disk, 1, this.growthBytes)
      return undefined
    }
    await disk.syncFolder(LOG_FOLDER)
    if (checkpoint !== undefined) {
      const scan = await scanLogFile(disk, 'checkpoint', checkpoint, replay)
      if (scan.ending !== 'sealed') return `${logFilePath('checkpoint', checkpoint)} is damaged at byte ${scan.end}`
      this.checkpointSize = scan.size
    }
    for (let number = checkpoint ?? 1; ; number++) {
      const path = logFilePath('log', number)
      if (!segments.includes(number)) return `${path} is missing`
      const scan = await scanLogFile(disk, 'log', number, replay)
      this.staleBytes += scan.end
      if (scan.ending === 'sealed') {
        this.finishedSegmentBytes += scan.size
        continue
      }
      if (scan.ending === 'damaged' || (await this.hasRecords(segments.filter((later) => later > number)))) {
        return `${path} is damaged at byte ${scan.end}`
      }
      await pruneLogFiles(disk, checkpoint ?? 1, number)
      this.segment = await Segment.open(disk, number, scan.end, scan.size)
      if (scan.ending === 'torn') await this.overwriteTornEnd()
      return undefined
    }
  }

  private async hasRecords(segments: number[]): Promise<boolean> {
    let isFound = false
    for (const number of segments) await scanLogFile(this.disk, 'log', number, () => (isFound = true))
    return isFound
  }

  /** The suspicion is durable before its evidence is gone, so a second crash cannot clear it. */
  private async overwriteTornEnd(): Promise<void> {
    const { segment } = this
    const frame = encodeFrame(this.owner.suspectAll(), segment.end)
    await segment.writeFrame(frame)
    segment.end += frame.length
    segment.size = Math.max(segment.size, segment.end + FRAME_HEADER_BYTES)
    await segment.file.writeAndSync(segment.end, Buffer.alloc(segment.size - segment.end))
  }

  private scheduleFlush(): void {
    if (this.isFlushScheduled || this.syncing) return
    this.isFlushScheduled = true
    if (this.isQuiet) void Promise.resolve().then(this.flush)
    else this.clock.defer(this.flush)
  }

  private readonly flush = (): void => {
    this.isFlushScheduled = false
    const { segment, handover, records } = this
    const frameBytes = FRAME_HEADER_BYTES + this.backlogBytes + RECORD_HEADER_BYTES
    // A checkpoint may bring a segment with room, and then only another try tells that the disk is full no more.
    if (this.isFull || segment.spareBytes - frameBytes < this.growthBytes / 2) void this.grow()
    if (this.syncing || segment.spareBytes < frameBytes || (records.length === 0 && !handover)) return

    // Captured at the very cut: the checkpoint holds exactly what the segments before it do.
    const captured = handover && this.owner.capture()
    if (handover) records.push(SEAL)
    const frame = encodeFrame(records, segment.end, this.frameRoom)
    const callbacks = this.waiting
    this.syncing = callbacks
    this.records = []
    this.waiting = []
    this.backlogBytes = 0
    segment
      .writeFrame(frame)
      .then(() => {
        segment.end += frame.length
        this.staleBytes += frame.length
        this.syncing = undefined
        this.isQuiet = records.length === 1 && frame.length <= LONE_FRAME_BYTES && this.records.length === 0
        if (handover && captured) {
          this.segment = handover.next
          this.handover = undefined
          handover.done(captured)
        }
        if (this.records.length > 0 || this.handover) this.scheduleFlush()
        for (const callback of callbacks) callback()
        if (!this.isCheckpointing && this.staleBytes > Math.max(this.checkpointBytes, this.checkpointSize / 2)) {
          void this.checkpoint()
        }
      })
      .catch((error: unknown) => this.owner.fail(error))
  }

  private async grow(): Promise<void> {
    if (this.isGrowing) return
    this.isGrowing = true
    try {
      await this.segment.grow(this.growthBytes + this.backlogBytes)
      this.isFull = false
    } catch (error) {
      if (!isDiskFull(error)) return this.owner.fail(error)
      this.isFull = true
      await sleep(this.clock, FULL_DISK_RETRY_MS)
    }
    this.isGrowing = false
    // Runs even while a sync is under way, to try again if the disk is still full.
    this.flush()
  }

  private async checkpoint(): Promise<void> {
    this.isCheckpointing = true
    const finished = this.segment
    const number = finished.number + 1
    try {
      const next = await Segment.create(this.disk, number, this.growthBytes)
      const captured = await new Promise<Iterable<JournalRecord>>((done) => {
        this.handover = { next, done }
        this.scheduleFlush()
      })
      this.staleBytes = 0
      this.finishedSegmentBytes += finished.size
      await finished.close()
      this.checkpointSize = await writeCheckpoint(this.disk, number, captured)
      await pruneLogFiles(this.disk, number, number)
      this.finishedSegmentBytes = 0
    } catch (error) {
      if (!isDiskFull(error)) return this.owner.fail(error)
      await sleep(this.clock, FULL_DISK_RETRY_MS)
    }
    this.isCheckpointing = false
  }
}

/** For volatile partitions: nothing is kept, so everything is as durable as it will ever be. */
export const MEMORY_JOURNAL: Journal = {
  backlogBytes: 0,
  append: () => undefined,
  afterSync: (callback) => callback(),
}
