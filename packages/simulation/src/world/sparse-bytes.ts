const PAGE_BYTES = 4096
const SLAB_BYTES = 64 * PAGE_BYTES

let slab = new ArrayBuffer(0)
let slabUsed = 0

/** Cut from a slab, since a buffer for each page costs more than all that is done with it. */
function newPage(content?: Uint8Array): Uint8Array {
  if (slabUsed === slab.byteLength) [slab, slabUsed] = [new ArrayBuffer(SLAB_BYTES), 0]
  const page = new Uint8Array(slab, slabUsed, PAGE_BYTES)
  slabUsed += PAGE_BYTES
  if (content) page.set(content)
  return page
}

/** A file's content. Pages of zeros take no memory, so a preallocated log is cheap. */
export class SparseBytes {
  size = 0
  private pages: (Uint8Array | undefined)[] = []

  read(position: number, length: number): Uint8Array {
    const bytes = Buffer.alloc(Math.max(0, Math.min(length, this.size - position)))
    this.eachPage(position, bytes.length, (index, offset, done, count) => {
      const page = this.pages[index]
      if (page) bytes.set(page.subarray(offset, offset + count), done)
    })
    return bytes
  }

  /** Without `bytes`, writes zeros. */
  write(position: number, length: number, bytes?: Uint8Array): void {
    this.size = Math.max(this.size, position + length)
    this.eachPage(position, length, (index, offset, done, count) => {
      if (!bytes) this.pages[index]?.fill(0, offset, offset + count)
      else {
        const page = (this.pages[index] ??= newPage())
        page.set(count === bytes.length ? bytes : bytes.subarray(done, done + count), offset)
      }
    })
  }

  truncate(size: number): void {
    if (size < this.size) this.write(size, this.size - size)
    this.size = size
  }

  /** The length without trailing zeros. */
  usedSize(): number {
    for (let index = this.pages.length - 1; index >= 0; index--) {
      const last = this.pages[index]?.findLastIndex((byte) => byte !== 0) ?? -1
      if (last >= 0) return index * PAGE_BYTES + last + 1
    }
    return 0
  }

  clone(): SparseBytes {
    const copy = new SparseBytes()
    copy.size = this.size
    copy.pages = this.pages.map((page) => page && newPage(page))
    return copy
  }

  private eachPage(
    position: number,
    length: number,
    visit: (index: number, offset: number, done: number, count: number) => void,
  ): void {
    for (let done = 0; done < length;) {
      const offset = (position + done) % PAGE_BYTES
      const count = Math.min(PAGE_BYTES - offset, length - done)
      visit((position + done - offset) / PAGE_BYTES, offset, done, count)
      done += count
    }
  }
}
