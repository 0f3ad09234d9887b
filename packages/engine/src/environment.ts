import type { AppManifest, Clock, Random } from '@ripstop/core'
import type { App } from '@ripstop/sdk'

/** All that a node, a manager or a gateway may touch of the world. The simulator supplies a virtual one. */
export interface Environment {
  clock: Clock
  random: Random
  /** Unguessable, for tokens. */
  secret(): string
  disk: Disk
  network: Network
  fetch: typeof fetch
  apps: AppLoader
  /** True near the heap's limit, when writes that grow state are refused. Called often, so it must be cheap. */
  isMemoryLow(): boolean
  /** The same for `disk`, where its free space can be known before a write fails. */
  isDiskLow?(): boolean
}

/** One folder. Paths are relative to it, with `/`. Failures carry Node's error codes, such as `ENOSPC`. */
export interface Disk {
  /** Creates the file, and the folders above it, if missing. */
  open(path: string): Promise<DiskFile>
  /** Undefined if there is no such file. */
  readFile(path: string): Promise<Uint8Array | undefined>
  /** Names directly in a folder; none if it is missing. */
  list(folder: string): Promise<string[]>
  /** Atomic, for a file or a folder. A file replaces its target. */
  rename(from: string, to: string): Promise<void>
  /** A file or a whole folder; a missing one is no error. */
  remove(path: string): Promise<void>
  /** Makes the creations, renames and removals in a folder durable, and the folder itself. */
  syncFolder(folder: string): Promise<void>
}

export interface DiskFile {
  size(): Promise<number>
  /** Shorter than `length` only at the end of the file. */
  read(position: number, length: number): Promise<Uint8Array>
  /** Writes all of `bytes`, which the caller leaves untouched until then. Not durable before a later sync. */
  write(position: number, bytes: Uint8Array): Promise<void>
  /** A write and then a sync, as one step: the path that every commit takes. */
  writeAndSync(position: number, bytes: Uint8Array): Promise<void>
  truncate(size: number): Promise<void>
  close(): Promise<void>
}

/** Plain data and bytes. Neither side changes a message once it is sent, so it may pass without a copy. */
export interface Message {
  type: string
}

/** Messages may be lost, late, repeated or reordered, but never arrive inside the call to `send`. */
export interface Network {
  /** Takes over `address`: a node's name, `manager`, or a gateway's name. */
  attach(address: string, receive: (from: string, message: Message) => void): Endpoint
}

export interface Endpoint {
  send(to: string, message: Message): void
  detach(): void
}

export interface AppLoader {
  /** Checks a bundle without risk to the engine. `codeHash` ignores where and how the source was saved. */
  inspect(bundle: string): Promise<{ manifest: AppManifest; codeHash: string }>
  /** Evaluates the bundle afresh on every call. `release` is what `enter` will be given for this code. */
  load(bundle: string, release: number): App
  /** Called before each entry into user code, so that a supervisor knows whom to blame if it never returns. */
  enter(release: number): void
}
