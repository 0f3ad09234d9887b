import { RipstopError } from '@ripstop/core'

// A row is two lengths, its key and its value. A text takes one byte for each character, or two if any of them needs
// that, so every string comes back exactly. A length is twice the bytes, plus one for the wide form. Snapshots store
// rows in this same form, so it is part of the format of files.

export const HEADER_BYTES = 8
const NEEDS_TWO_BYTES = /[^\0-\xff]/
/** Up to this many characters, a loop beats a call into Node. */
const SHORT_TEXT = 24
const MANY_ROWS = 32
const LEAST_SPARE_BYTES = 256
const MOST_SPARE_BYTES = 4_096

export type Row = [key: string, value: string]

/** Copies of a page share one. Each adds its rows at the end, and leaves those that others can see alone. */
class Arena {
  readonly buffer: Buffer
  used = 0

  constructor(rowBytes: number) {
    // Not from Node's pool, where one live buffer would pin many dead ones.
    this.buffer = Buffer.allocUnsafeSlow(roomFor(rowBytes))
  }
}

/**
 * A few rows in key order, packed in a buffer. The garbage collector visits every string on the heap, and with a
 * million rows as strings a collection holds up calls for a quarter of a second.
 */
export class Page {
  /** Rows from here on were written through this copy, which may therefore overwrite them. */
  private privateFrom: number

  constructor(
    /** It has the keys from this one up to the next page's. */
    readonly from: string,
    /** The one table that may change it. */
    readonly owner: object,
    private arena: Arena,
    /** Where each row starts. */
    private readonly offsets: number[] = [],
    /** Of the keys and values. */
    public bytes = 0,
  ) {
    this.privateFrom = arena.used
  }

  /** After a page that small rows have filled, more of them are likely, so it starts with as much room. */
  static empty(from: string, owner: object, before?: Page): Page {
    return new Page(from, owner, new Arena(before && before.count >= MANY_ROWS ? before.rowBytes : 0))
  }

  /** The inverse of `pack`. The page is a copy. */
  static unpack(from: string, owner: object, packed: Uint8Array): Page {
    const arena = new Arena(packed.length)
    const offsets: number[] = []
    arena.buffer.set(packed)
    for (; arena.used < packed.length; arena.used += HEADER_BYTES + bytesAt(arena.buffer, arena.used)) {
      if (readLength(arena.buffer, arena.used) < 0 || readLength(arena.buffer, arena.used + 4) < 0) break
      offsets.push(arena.used)
    }
    if (offsets.length === 0 || arena.used !== packed.length) throw new RipstopError('damaged', 'A page is malformed')
    const page = new Page(from, owner, arena, offsets, packed.length - HEADER_BYTES * offsets.length)
    page.privateFrom = 0
    return page
  }

  get count(): number {
    return this.offsets.length
  }

  private get rowBytes(): number {
    return this.bytes + HEADER_BYTES * this.count
  }

  copyFor(owner: object): Page {
    return new Page(this.from, owner, this.arena, this.offsets.slice(), this.bytes)
  }

  /** The index of the key, or the complement of where it would go. */
  search(key: string): number {
    const { offsets, arena } = this
    let low = 0
    let high = offsets.length
    // The rows between two that start as the key does start that way too, so that part is not compared again.
    let alikeBelow = 0
    let alikeAbove = 0
    // Receipts, queue items and snapshots arrive in key order, so the last row is tried first.
    for (let index = high - 1; low < high; index = (low + high) >> 1) {
      const order = compareKey(arena.buffer, offsets[index]!, key, Math.min(alikeBelow, alikeAbove))
      if (order === 0) return index
      if (order < 0) {
        low = index + 1
        alikeBelow = -order - 1
      } else {
        high = index
        alikeAbove = order - 1
      }
    }
    return ~low
  }

  /** The index of the first row whose key is this or above. */
  firstFrom(key: string): number {
    const index = this.search(key)
    return index < 0 ? ~index : index
  }

  keyAt(index: number): string {
    const { buffer } = this.arena
    const offset = this.offsets[index]!
    return readText(buffer, offset + HEADER_BYTES, readLength(buffer, offset))
  }

  valueAt(index: number): string {
    const { buffer } = this.arena
    const offset = this.offsets[index]!
    return readText(buffer, offset + HEADER_BYTES + (readLength(buffer, offset) >> 1), readLength(buffer, offset + 4))
  }

  rowAt(index: number): Row {
    return [this.keyAt(index), this.valueAt(index)]
  }

  /** Its rows end to end: at the start of `room`, if they fit there. */
  pack(room: Buffer): Uint8Array {
    const target = this.rowBytes <= room.length ? room : Buffer.allocUnsafeSlow(this.rowBytes)
    return target.subarray(0, copyRows(this.arena.buffer, this.offsets.slice(), target))
  }

  /** `found` is what `search` gave for the key. */
  put(found: number, key: string, value: string): void {
    const valueLength = lengthOf(value)
    if (found >= 0 && this.overwrite(this.offsets[found]!, value, valueLength)) return
    const keyLength = lengthOf(key)
    const bytes = (keyLength >> 1) + (valueLength >> 1)
    const index = found < 0 ? ~found : found
    if (found >= 0) this.drop(index, index + 1)
    if (this.arena.used + HEADER_BYTES + bytes > this.arena.buffer.length) this.repack(HEADER_BYTES + bytes)
    const { arena, offsets } = this
    const { buffer, used } = arena
    writeText(buffer, used, used + HEADER_BYTES, key, keyLength)
    writeText(buffer, used + 4, used + HEADER_BYTES + (keyLength >> 1), value, valueLength)
    for (let at = offsets.push(used) - 1; at > index; at--) offsets[at] = offsets[at - 1]!
    offsets[index] = used
    arena.used += HEADER_BYTES + bytes
    this.bytes += bytes
    this.shrink()
  }

  remove(from: number, to: number): void {
    this.drop(from, to)
    this.shrink()
  }

  /** Moves the later half of its bytes to a new page. It must have two rows. */
  split(): Page {
    let middle = 1
    let kept = bytesAt(this.arena.buffer, this.offsets[0]!)
    while (middle < this.count - 1 && kept < this.bytes / 2) kept += bytesAt(this.arena.buffer, this.offsets[middle++]!)
    const later = new Page(this.keyAt(middle), this.owner, this.arena, this.offsets.splice(middle), this.bytes - kept)
    this.bytes = kept
    later.repack(0)
    this.repack(0)
    return later
  }

  private overwrite(offset: number, value: string, length: number): boolean {
    const { buffer } = this.arena
    const growth = (length >> 1) - (readLength(buffer, offset + 4) >> 1)
    if (offset < this.privateFrom || growth > 0) return false
    writeText(buffer, offset + 4, offset + HEADER_BYTES + (readLength(buffer, offset) >> 1), value, length)
    this.bytes += growth
    this.shrink()
    return true
  }

  private drop(from: number, to: number): void {
    for (const offset of this.offsets.splice(from, to - from)) this.bytes -= bytesAt(this.arena.buffer, offset)
  }

  private shrink(): void {
    const { arena, rowBytes } = this
    if (arena.used > 2 * roomFor(rowBytes) + MOST_SPARE_BYTES / 4) this.repack(0)
  }

  /** Moves the rows to an arena of their own, without the gaps. */
  private repack(addedBytes: number): void {
    const arena = new Arena(this.rowBytes + addedBytes)
    arena.used = copyRows(this.arena.buffer, this.offsets, arena.buffer)
    this.arena = arena
    this.privateFrom = 0
  }
}

/** The spare room takes the writes that come while a snapshot shares the page, which would otherwise copy all of it. */
function roomFor(rowBytes: number): number {
  return rowBytes + LEAST_SPARE_BYTES + Math.min(rowBytes >> 2, MOST_SPARE_BYTES)
}

/** Copies rows end to end, updates `offsets` to their new places, and gives how many bytes they take. */
function copyRows(source: Buffer, offsets: number[], target: Buffer): number {
  let used = 0
  for (let index = 0; index < offsets.length;) {
    const start = offsets[index]!
    let end = start
    // Neighbours are copied together.
    for (; index < offsets.length && offsets[index] === end; end += HEADER_BYTES + bytesAt(source, end))
      offsets[index++] = used + end - start
    used += source.copy(target, used, start, end)
  }
  return used
}

function lengthOf(text: string): number {
  return NEEDS_TWO_BYTES.test(text) ? 4 * text.length + 1 : 2 * text.length
}

function readLength(buffer: Buffer, at: number): number {
  return buffer[at]! | (buffer[at + 1]! << 8) | (buffer[at + 2]! << 16) | (buffer[at + 3]! << 24)
}

function bytesAt(buffer: Buffer, offset: number): number {
  return (readLength(buffer, offset) >> 1) + (readLength(buffer, offset + 4) >> 1)
}

function readText(buffer: Buffer, start: number, length: number): string {
  return buffer.toString(length & 1 ? 'utf16le' : 'latin1', start, start + (length >> 1))
}

function writeText(buffer: Buffer, lengthAt: number, start: number, text: string, length: number): void {
  for (let at = 0; at < 4; at++) buffer[lengthAt + at] = length >> (8 * at)
  if (length & 1 || text.length > SHORT_TEXT) buffer.write(text, start, length & 1 ? 'utf16le' : 'latin1')
  else for (let at = 0; at < text.length; at++) buffer[start + at] = text.charCodeAt(at)
}

/** Negative if the row's key sorts before `key`, by UTF-16 code unit. Its size says which unit differs, from 1. */
function compareKey(buffer: Buffer, offset: number, key: string, alike: number): number {
  const length = readLength(buffer, offset)
  const isWide = (length & 1) === 1
  const start = offset + HEADER_BYTES
  const units = length >> (isWide ? 2 : 1)
  const shared = Math.min(units, key.length)
  for (let at = alike; at < shared; at++) {
    const unit = isWide ? buffer[start + 2 * at]! | (buffer[start + 2 * at + 1]! << 8) : buffer[start + at]!
    const difference = unit - key.charCodeAt(at)
    if (difference !== 0) return difference < 0 ? -at - 1 : at + 1
  }
  return Math.sign(units - key.length) * (shared + 1)
}
