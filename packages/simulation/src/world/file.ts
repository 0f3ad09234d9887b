import type { Dice } from './dice.js'
import { SparseBytes } from './sparse-bytes.js'

interface Write {
  position: number
  length: number
  /** Absent for a run of zeros. */
  bytes: Uint8Array | undefined
}
type Change = Write | { size: number }

const SECTOR_BYTES = 512
const ZEROS = Buffer.alloc(2 ** 16)

export function isAllZeros(bytes: Uint8Array): boolean {
  if (bytes[0] !== 0) return false
  for (let at = 0; at < bytes.length; at += ZEROS.length) {
    const length = Math.min(ZEROS.length, bytes.length - at)
    if (ZEROS.compare(bytes, at, at + length, 0, length) !== 0) return false
  }
  return true
}

/** A file as the page cache shows it, and as the medium holds it. */
export class VirtualFile {
  cached = new SparseBytes()
  private readonly durable = new SparseBytes()
  private readonly unsynced: Change[] = []

  /** Without `bytes`, writes zeros. Keeps `bytes`. */
  write(position: number, length: number, bytes: Uint8Array | undefined): void {
    this.cached.write(position, length, bytes)
    this.unsynced.push({ position, length, bytes })
  }

  truncate(size: number): void {
    this.cached.truncate(size)
    this.unsynced.push({ size })
  }

  sync(): void {
    for (const change of this.unsynced.splice(0)) this.persist(change)
  }

  /** As on Linux: what failed to be written can still be read, and no later sync writes it. */
  failSync(dice: Dice): void {
    for (const change of this.unsynced.splice(0)) this.persistPartly(change, dice)
  }

  losePower(dice: Dice): void {
    this.failSync(dice)
    this.cached = this.durable.clone()
  }

  flipBit(position: number, bit: number): void {
    for (const content of [this.cached, this.durable]) {
      const [byte] = content.read(position, 1)
      if (byte !== undefined) content.write(position, 1, Uint8Array.of(byte ^ (1 << bit)))
    }
  }

  private persist(change: Change): void {
    if ('size' in change) this.durable.truncate(change.size)
    else this.durable.write(change.position, change.length, change.bytes)
  }

  /** Each change meets its own fate, so a later one can survive an earlier one. */
  private persistPartly(change: Change, dice: Dice): void {
    const fate = dice.pick(['kept', 'dropped', 'dropped', 'cut', 'holed', 'garbled'] as const)
    if (fate === 'dropped') return
    if (fate === 'kept' || 'size' in change) return this.persist(change)
    const { position, length, bytes } = change
    const persistRange = (from: number, to: number): void =>
      this.durable.write(position + from, to - from, bytes?.subarray(from, to))
    if (fate === 'holed') {
      for (let from = 0; from < length;) {
        const to = Math.min(length, from + SECTOR_BYTES - ((position + from) % SECTOR_BYTES))
        if (dice.chance(0.5)) persistRange(from, to)
        from = to
      }
      return
    }
    const end = dice.below(length)
    persistRange(0, end)
    if (fate === 'garbled' && bytes) {
      const noise = Uint8Array.from({ length: Math.min(length - end, SECTOR_BYTES) }, () => dice.below(256))
      // A disk writes whole sectors, so any append relies on this: bytes that a write leaves as they were survive it.
      const before = this.durable.read(position + end, noise.length)
      const garbled = noise.map((byte, at) => (before[at] === bytes[end + at] ? (before[at] as number) : byte))
      this.durable.write(position + end, garbled.length, garbled)
    }
  }
}
