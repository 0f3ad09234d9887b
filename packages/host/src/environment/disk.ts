import { constants, fdatasync, writeSync } from 'node:fs'
import { type FileHandle, mkdir, open, readdir, readFile, rename, rm } from 'node:fs/promises'
import { dirname, join, resolve } from 'node:path'
import { promisify } from 'node:util'
import type { Disk, DiskFile } from '@ripstop/engine'
import { unlessMissing } from '../files.js'

/** Copying this much into the page cache costs less than a trip to the thread pool and back. */
const MAX_INLINE_WRITE_BYTES = 256 * 1024
/** It costs less than a `FileHandle`'s own, which a lone caller notices. */
const syncData = promisify(fdatasync)

/** A real folder. `durableRoot` is an ancestor that is known to be on the disk already. */
export function createDisk(root: string, durableRoot: string): Disk {
  const at = (path: string): string => join(root, path)
  // The files hold state and secrets, and the data folder may be one that others can enter.
  const makeParent = (path: string): Promise<unknown> => mkdir(dirname(at(path)), { recursive: true, mode: 0o700 })
  return {
    async open(path) {
      await makeParent(path)
      return new RealFile(await open(at(path), constants.O_RDWR | constants.O_CREAT, 0o600))
    },
    readFile: (path) => unlessMissing(readFile(at(path))),
    list: async (folder) => ((await unlessMissing(readdir(at(folder)))) ?? []).sort(),
    async rename(from, to) {
      await makeParent(to)
      await rename(at(from), at(to))
    },
    remove: (path) => rm(at(path), { recursive: true, force: true }),
    syncFolder: (folder) => syncFolders(at(folder), durableRoot),
  }
}

/** Syncs `folder` and each one above it up to `top`, since a folder's own name is stored in its parent. */
export async function syncFolders(folder: string, top: string): Promise<void> {
  if (process.platform === 'win32') return // It cannot sync a folder.
  const chain = [resolve(folder)]
  for (let path = chain[0]!; path !== resolve(top) && path !== dirname(path); path = dirname(path)) {
    chain.push(dirname(path))
  }
  await Promise.all(
    chain.map(async (path) => {
      const handle = await unlessMissing(open(path, 'r'))
      try {
        await handle?.sync()
      } finally {
        await handle?.close()
      }
    }),
  )
}

class RealFile implements DiskFile {
  constructor(private readonly handle: FileHandle) {}

  async size(): Promise<number> {
    return (await this.handle.stat()).size
  }

  async read(position: number, length: number): Promise<Uint8Array> {
    const bytes = Buffer.allocUnsafeSlow(length)
    let done = 0
    while (done < length) {
      const { bytesRead } = await this.handle.read(bytes, done, length - done, position + done)
      if (bytesRead === 0) break
      done += bytesRead
    }
    return bytes.subarray(0, done)
  }

  async write(position: number, bytes: Uint8Array): Promise<void> {
    for (let done = 0; done < bytes.length;) {
      done += (await this.handle.write(bytes, done, bytes.length - done, position + done)).bytesWritten
    }
  }

  async writeAndSync(position: number, bytes: Uint8Array): Promise<void> {
    if (bytes.length > MAX_INLINE_WRITE_BYTES) await this.write(position, bytes)
    else {
      for (let done = 0; done < bytes.length;) {
        done += writeSync(this.handle.fd, bytes, done, bytes.length - done, position + done)
      }
    }
    await syncData(this.handle.fd)
  }

  truncate(size: number): Promise<void> {
    return this.handle.truncate(size)
  }

  close(): Promise<void> {
    return this.handle.close()
  }
}
