import { crc32 } from 'node:zlib'
import { RipstopError } from '@ripstop/core'
import type { Disk } from '../environment.js'

// A file is a header and then frames. The header is a line such as `ripstop log 1`, and its checksum.
// A frame is a marker, a length, a checksum and a payload.

export const FORMAT_VERSION = 1
export const FILE_HEADER_BYTES = 32
export const FRAME_HEADER_BYTES = 12
export const FRAME_MARKER = Buffer.from([0xf5, 0x52, 0x53, 0xc1])

/** A log's unused space. Enough for its usual growth, which would otherwise make as much garbage as it has bytes. */
export const ZEROS = Buffer.alloc(2 ** 22)

export type FileKind = 'log' | 'checkpoint' | 'metadata' | 'blob'

export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength)
}

export function fileHeader(kind: FileKind, version = FORMAT_VERSION): Buffer {
  const header = Buffer.alloc(FILE_HEADER_BYTES)
  header.write(`ripstop ${kind} ${version}\n`, 'latin1')
  header.writeUInt32LE(crc32(header.subarray(0, -4)), FILE_HEADER_BYTES - 4)
  return header
}

/** False for damage. Throws for a sound file from a newer Ripstop, which nothing may overwrite. */
export function hasSoundHeader(bytes: Uint8Array, kind: FileKind, path: string): boolean {
  const header = asBuffer(bytes).subarray(0, FILE_HEADER_BYTES)
  const version = Number(/^ripstop \w+ (\d+)\n/.exec(header.toString('latin1'))?.[1])
  if (!header.equals(fileHeader(kind, version))) return false
  if (version <= FORMAT_VERSION) return true
  throw new RipstopError(
    'unsupportedFormat',
    `${path} has format version ${version}, and this Ripstop reads up to ${FORMAT_VERSION}. Use a newer Ripstop.`,
  )
}

/** Fills in the header of a frame whose payload is in place. The checksum covers where the frame belongs. */
export function sealFrame(frame: Buffer, position: number): Buffer {
  FRAME_MARKER.copy(frame)
  frame.writeUInt32LE(frame.length - FRAME_HEADER_BYTES, 4)
  frame.writeUInt32LE(checksum(frame.subarray(FRAME_HEADER_BYTES), position), 8)
  return frame
}

/** The length of the frame that starts here, header included, if it looks like one. */
export function frameLength(bytes: Buffer): number | undefined {
  if (bytes.length < FRAME_HEADER_BYTES || FRAME_MARKER.compare(bytes, 0, 4) !== 0) return undefined
  return FRAME_HEADER_BYTES + bytes.readUInt32LE(4)
}

export function framePayload(frame: Buffer, position: number): Buffer | undefined {
  if (frameLength(frame) !== frame.length) return undefined
  const payload = frame.subarray(FRAME_HEADER_BYTES)
  return frame.readUInt32LE(8) === checksum(payload, position) ? payload : undefined
}

function checksum(payload: Uint8Array, position: number): number {
  return crc32(payload, position >>> 0)
}

/** A whole file of one frame. */
export function packFile(kind: FileKind, payload: Uint8Array): Buffer {
  const file = Buffer.concat([fileHeader(kind), Buffer.alloc(FRAME_HEADER_BYTES), payload])
  sealFrame(file.subarray(FILE_HEADER_BYTES), FILE_HEADER_BYTES)
  return file
}

/** Undefined if the file is missing, unreadable or damaged. */
export async function readPackedFile(disk: Disk, kind: FileKind, path: string): Promise<Buffer | undefined> {
  const bytes = await disk.readFile(path).catch(() => undefined)
  if (!bytes || !hasSoundHeader(bytes, kind, path)) return undefined
  return framePayload(asBuffer(bytes).subarray(FILE_HEADER_BYTES), FILE_HEADER_BYTES)
}

/** After a crash the file is as it was, or whole and new. */
export async function replaceFile(disk: Disk, folder: string, name: string, bytes: Uint8Array): Promise<void> {
  const draft = `${folder}/${name}.tmp`
  const file = await disk.open(draft)
  try {
    await file.truncate(0)
    await file.writeAndSync(0, bytes)
  } finally {
    await file.close()
  }
  await disk.rename(draft, `${folder}/${name}`)
  await disk.syncFolder(folder)
}
