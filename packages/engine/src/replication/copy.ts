import type { StateMachine } from '../backend.js'
import type { Journal } from '../storage/journal.js'
import { journalRecord, NO_BYTES, RecordType, type JournalRecord } from '../storage/records.js'
import type { Entry } from './messages.js'

/** What an entry costs in memory besides its record. */
const ENTRY_OVERHEAD_BYTES = 160

/**
 * What one replica holds: its state machine and the recent end of its log. Every durable change is a journal record
 * that passes through `replay`, so recovery rebuilds exactly what was there.
 */
export class Copy<Machine extends StateMachine> {
  readonly machine: Machine
  applied = 0
  isSuspect = false
  /** The entry just before the first one in memory. */
  baseSequence = 0
  private baseEpoch = 0
  private entries: (Entry | undefined)[] = []
  /** The index of the first entry; the slots before it are spent. */
  private head = 0
  private bytes = 0
  /** A snapshot that is still arriving. */
  private staged?: Machine

  constructor(
    readonly id: number,
    private readonly journal: Journal,
    private readonly createMachine: () => Machine,
    private readonly catchUpBytes: number,
  ) {
    this.machine = createMachine()
  }

  get lastSequence(): number {
    return this.baseSequence + this.entries.length - this.head
  }

  get lastEpoch(): number {
    return this.epochAt(this.lastSequence) ?? 0
  }

  entryAt(sequence: number): Entry | undefined {
    return sequence > this.baseSequence ? this.entries[this.head + sequence - this.baseSequence - 1] : undefined
  }

  epochAt(sequence: number): number | undefined {
    return sequence === this.baseSequence ? this.baseEpoch : this.entryAt(sequence)?.epoch
  }

  /** Makes a change, and journals it. */
  write(type: RecordType, payload?: Uint8Array, epoch?: number, sequence?: number): void {
    const record = journalRecord(type, this.id, payload, epoch, sequence, this.applied)
    this.replay(record)
    this.journal.append(record)
  }

  replay({ type, epoch, sequence, committed, payload }: JournalRecord): void {
    switch (type) {
      case RecordType.entry:
        while (this.lastSequence >= sequence) this.bytes -= sizeOf(this.entries.pop() as Entry)
        this.entries.push({ epoch, sequence, record: payload })
        this.bytes += ENTRY_OVERHEAD_BYTES + payload.length
        this.applyUpTo(committed)
        break
      case RecordType.snapshotBegin:
        this.staged = this.createMachine()
        break
      case RecordType.snapshotChunk:
        this.staged?.apply(payload)
        break
      case RecordType.snapshotEnd:
        this.entries = []
        this.head = this.bytes = 0
        this.applied = this.baseSequence = sequence
        this.baseEpoch = epoch
        this.machine.replaceWith(this.staged as Machine)
        this.staged = undefined
        break
      case RecordType.suspect:
      case RecordType.caughtUp:
        this.isSuspect = type === RecordType.suspect
        break
      default:
    }
  }

  applyUpTo(sequence: number): void {
    while (this.applied < sequence) {
      const { record } = this.entryAt(++this.applied) as Entry
      if (record.length > 0) this.machine.apply(record)
    }
  }

  abandonSnapshot(): void {
    this.staged = undefined
  }

  /** Frees applied entries that every copy has, and those that would cost more to keep than a snapshot to send. */
  trim(heldByAll: number, isSendingSnapshot = false): void {
    while (this.baseSequence < this.applied && (this.baseSequence < heldByAll || this.isTooLong(isSendingSnapshot))) {
      const entry = this.entries[this.head] as Entry
      this.entries[this.head++] = undefined
      this.bytes -= sizeOf(entry)
      this.baseSequence = entry.sequence
      this.baseEpoch = entry.epoch
    }
    if (this.head > 64 && this.head * 2 > this.entries.length) {
      this.entries = this.entries.slice(this.head)
      this.head = 0
    }
  }

  /** Records that rebuild this copy as it is now, however it changes while they are read. */
  capture(): Iterable<JournalRecord> {
    const { id, applied, isSuspect } = this
    const appliedEpoch = this.epochAt(applied)
    const state = this.machine.snapshot()
    const staged = this.staged?.snapshot()
    const tail = this.entries.slice(this.head + applied - this.baseSequence) as Entry[]
    function* snapshot(chunks: Iterable<Uint8Array>): Generator<JournalRecord> {
      yield journalRecord(RecordType.snapshotBegin, id)
      for (const chunk of chunks) yield journalRecord(RecordType.snapshotChunk, id, chunk)
    }
    return (function* () {
      yield journalRecord(RecordType.create, id)
      if (isSuspect) yield journalRecord(RecordType.suspect, id)
      yield* snapshot(state)
      yield journalRecord(RecordType.snapshotEnd, id, NO_BYTES, appliedEpoch, applied)
      for (const { record, epoch, sequence } of tail) yield journalRecord(RecordType.entry, id, record, epoch, sequence)
      if (staged) yield* snapshot(staged)
    })()
  }

  private isTooLong(isSendingSnapshot: boolean): boolean {
    const { bytes, catchUpBytes } = this
    if (bytes <= catchUpBytes) return false
    return (
      bytes > (isSendingSnapshot ? 128 * catchUpBytes : catchUpBytes + Math.min(this.machine.bytes, 32 * catchUpBytes))
    )
  }
}

function sizeOf(entry: Entry): number {
  return ENTRY_OVERHEAD_BYTES + entry.record.length
}
