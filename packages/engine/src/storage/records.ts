import { FRAME_HEADER_BYTES, sealFrame } from './file-format.js'

export const RecordType = {
  create: 1,
  drop: 2,
  /** Replaces any entry of the same or a higher sequence number. */
  entry: 3,
  snapshotBegin: 4,
  snapshotChunk: 5,
  snapshotEnd: 6,
  suspect: 7,
  caughtUp: 8,
  /** The last record of a finished file. */
  seal: 9,
} as const

export type RecordType = (typeof RecordType)[keyof typeof RecordType]

/** One step in the life of one replica, in a node's log or checkpoint. */
export interface JournalRecord {
  type: RecordType
  replica: number
  epoch: number
  sequence: number
  /** What the replica knew to be committed when it wrote this. */
  committed: number
  payload: Uint8Array
}

export const RECORD_HEADER_BYTES = 25
export const NO_BYTES = new Uint8Array(0)

export function journalRecord(
  type: RecordType,
  replica: number,
  payload: Uint8Array = NO_BYTES,
  epoch = 0,
  sequence = 0,
  committed = 0,
): JournalRecord {
  return { type, replica, epoch, sequence, committed, payload }
}

export const SEAL = journalRecord(RecordType.seal, 0)

/** The frame is at the start of `room`, if it fits there. */
export function encodeFrame(records: readonly JournalRecord[], position: number, room?: Buffer): Buffer {
  let length = FRAME_HEADER_BYTES
  for (const record of records) length += RECORD_HEADER_BYTES + record.payload.length
  const frame = room && length <= room.length ? room.subarray(0, length) : Buffer.allocUnsafe(length)
  let at = FRAME_HEADER_BYTES
  for (const { type, replica, epoch, sequence, committed, payload } of records) {
    frame[at] = type
    frame.writeUInt32LE(replica, at + 1)
    frame.writeUInt32LE(epoch, at + 5)
    frame.writeUIntLE(sequence, at + 9, 6)
    frame.writeUIntLE(committed, at + 15, 6)
    frame.writeUInt32LE(payload.length, at + 21)
    frame.set(payload, at + RECORD_HEADER_BYTES)
    at += RECORD_HEADER_BYTES + payload.length
  }
  return sealFrame(frame, position)
}

export function* decodeRecords(payload: Buffer): Generator<JournalRecord> {
  for (let at = 0; at < payload.length;) {
    const end = at + RECORD_HEADER_BYTES + payload.readUInt32LE(at + 21)
    yield {
      type: payload[at] as RecordType,
      replica: payload.readUInt32LE(at + 1),
      epoch: payload.readUInt32LE(at + 5),
      sequence: payload.readUIntLE(at + 9, 6),
      committed: payload.readUIntLE(at + 15, 6),
      payload: payload.subarray(at + RECORD_HEADER_BYTES, end),
    }
    at = end
  }
}
