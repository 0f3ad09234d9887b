import { crc32 } from 'node:zlib'
import type { Disk, DiskFile } from '@ripstop/engine/contracts'
import type { Dice } from './dice.js'
import { diskError, FileTree } from './file-tree.js'
import { isAllZeros, type VirtualFile } from './file.js'
import type { Owner, Scheduler } from './scheduler.js'

const ACCESS_MS = 0.05
const SYNC_MS = 0.5

export interface FileInfo {
  path: string
  size: number
  /** Without the zeros at its end. */
  usedSize: number
}

/** One node's folder. It outlives the node and the engine's process. */
export class VirtualDisk {
  /** Added to every sync. */
  delayMs = 0
  /** Whatever would take more space fails with `ENOSPC`. */
  isFull = false
  /** The next sync of a file fails with `EIO`. */
  willFailSync = false
  isPowered = true
  private tree = new FileTree()
  /** For each operation under way, how to cut it short. */
  private readonly running = new Set<() => void>()

  constructor(
    private readonly scheduler: Scheduler,
    private readonly dice: Dice,
  ) {}

  get isEmpty(): boolean {
    return this.tree.list('').length === 0
  }

  files(): FileInfo[] {
    return this.tree.files().map(([path, { cached }]) => ({ path, size: cached.size, usedSize: cached.usedSize() }))
  }

  read(path: string): Uint8Array {
    const { cached } = this.existing(path)
    return cached.read(0, cached.size)
  }

  flipBit(path: string, position: number): void {
    this.existing(path).flipBit(position, this.dice.below(8))
  }

  truncate(path: string, size: number): void {
    const file = this.existing(path)
    file.truncate(size)
    file.sync()
  }

  remove(path: string): void {
    this.tree.remove(path)
    this.tree.syncFolder(path.slice(0, path.lastIndexOf('/') + 1))
  }

  erase(): void {
    this.tree = new FileTree()
  }

  /** The process died: what it had begun may or may not happen, and the page cache stays. */
  interrupt(): void {
    for (const cutShort of this.running) cutShort()
    this.running.clear()
  }

  /** Operations fail until `isPowered` is set again. */
  losePower(): void {
    this.interrupt()
    this.tree.losePower(this.dice)
    this.isPowered = false
  }

  accessFor(owner: Owner): Disk {
    const access = <Result>(effect: () => Result): Promise<Result> => this.perform(owner, ACCESS_MS, effect)
    return {
      open: (path) => access(() => this.handleOf(owner, this.tree.file(path) ?? this.create(path))),
      readFile: (path) => access(() => this.tree.file(path) && this.read(path)),
      // A real folder lists its names in no particular order.
      list: (folder) => access(() => this.dice.shuffled(this.tree.list(folder))),
      rename: (from, to) => access(() => this.tree.rename(from, to)),
      remove: (path) => access(() => this.tree.remove(path)),
      syncFolder: (folder) => this.perform(owner, SYNC_MS + this.delayMs, () => this.tree.syncFolder(folder)),
    }
  }

  private handleOf(owner: Owner, opened: VirtualFile): DiskFile {
    let isClosed = false
    const perform = <Result>(typicalMs: number, effect: () => Result, partly?: () => void): Promise<Result> =>
      isClosed
        ? Promise.reject(diskError('EBADF', 'the file is closed'))
        : this.perform(owner, typicalMs, effect, partly)
    return {
      size: () => perform(ACCESS_MS, () => opened.cached.size),
      read: (position, length) => perform(ACCESS_MS, () => opened.cached.read(position, length)),
      write: (position, bytes) => perform(ACCESS_MS, () => this.write(opened, position, bytes)),
      writeAndSync: (position, bytes) => {
        const write = (): void => this.write(opened, position, bytes)
        const writeAndSync = (): void => {
          write()
          this.sync(opened)
        }
        return perform(SYNC_MS + this.delayMs, writeAndSync, write)
      },
      truncate: (size) => perform(ACCESS_MS, () => opened.truncate(size)),
      close: () => {
        isClosed = true
        return Promise.resolve()
      },
    }
  }

  /** `effect` happens as the operation ends. If it is cut short, `partly` may happen instead. */
  private perform<Result>(
    owner: Owner,
    typicalMs: number,
    effect: () => Result,
    partly: () => void = effect,
  ): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (owner.isDead) return
      const attempt = (step: () => void): void => {
        try {
          if (!this.isPowered) throw diskError('EIO', 'the disk has no power')
          step()
        } catch (error) {
          reject(error as Error)
        }
      }
      const timer = this.scheduler.schedule(owner, typicalMs * this.dice.between(0.5, 1.5), () => {
        this.running.delete(cutShort)
        attempt(() => resolve(effect()))
      })
      const cutShort = (): void => {
        timer.cancel()
        const fail = reject
        // No code of a dead process may run, not even to handle an error.
        reject = (error: Error) => this.scheduler.schedule(owner, 0, () => fail(error))
        if (this.dice.chance(0.7)) attempt(partly)
        reject(diskError('EIO', 'the disk lost power'))
      }
      this.running.add(cutShort)
    })
  }

  private create(path: string): VirtualFile {
    if (this.isFull) throw diskError('ENOSPC', `no space left for ${path}`)
    return this.tree.create(path)
  }

  private write(file: VirtualFile, position: number, bytes: Uint8Array): void {
    const length = this.isFull ? Math.max(0, Math.min(bytes.length, file.cached.size - position)) : bytes.length
    if (length > 0) {
      const copy = isAllZeros(bytes)
        ? undefined
        : Buffer.from(length < bytes.length ? bytes.subarray(0, length) : bytes)
      this.scheduler.trace.mix(copy ? crc32(copy) : length)
      file.write(position, length, copy)
    }
    if (length < bytes.length) throw diskError('ENOSPC', 'no space left on the disk')
  }

  private sync(file: VirtualFile): void {
    if (!this.willFailSync) return file.sync()
    this.willFailSync = false
    file.failSync(this.dice)
    throw diskError('EIO', 'the sync failed')
  }

  private existing(path: string): VirtualFile {
    const file = this.tree.file(path)
    if (!file) throw diskError('ENOENT', `there is no file ${path}`)
    return file
  }
}
