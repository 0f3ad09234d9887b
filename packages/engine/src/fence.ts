import type { Clock, Timer } from '@ripstop/core'
import type { Disk, DiskFile, Endpoint, Environment, Network } from './environment.js'

/**
 * Lets one part die while its thread lives on. After `close`, none of the part's timers fire, its messages go nowhere
 * and its disk operations never return, so all its work stops where it stands, as in a crash.
 */
export class Fence {
  readonly environment: Environment
  /** Resolves when the fence closes. */
  readonly closed: Promise<void>
  isClosed = false

  private readonly timers = new Set<Timer>()
  private readonly endpoints: Endpoint[] = []
  private readonly files = new Set<DiskFile>()
  private readonly operations = new Set<Promise<unknown>>()
  private announceClose!: () => void

  constructor(open: Environment) {
    this.closed = new Promise((resolve) => (this.announceClose = resolve))
    const disk = this.guardDisk(open.disk)
    this.environment = { ...open, clock: this.guardClock(open.clock), network: this.guardNetwork(open.network), disk }
  }

  /** Takes effect at once. Resolves when the operations under way have ended and the files are closed. */
  async close(): Promise<void> {
    this.isClosed = true
    this.announceClose()
    for (const timer of this.timers) timer.cancel()
    this.timers.clear()
    for (const endpoint of this.endpoints.splice(0)) endpoint.detach()
    await Promise.allSettled(this.operations)
    const files = [...this.files]
    this.files.clear()
    await Promise.allSettled(files.map((file) => file.close()))
  }

  guardDisk(disk: Disk): Disk {
    const open = async (path: string): Promise<DiskFile> => {
      const file = await disk.open(path)
      this.files.add(file)
      return this.guardFile(file)
    }
    return {
      open: (path) => this.perform(() => open(path)),
      readFile: (path) => this.perform(() => disk.readFile(path)),
      list: (folder) => this.perform(() => disk.list(folder)),
      rename: (from, to) => this.perform(() => disk.rename(from, to)),
      remove: (path) => this.perform(() => disk.remove(path)),
      syncFolder: (folder) => this.perform(() => disk.syncFolder(folder)),
    }
  }

  private guardFile(file: DiskFile): DiskFile {
    return {
      size: () => this.perform(() => file.size()),
      read: (position, length) => this.perform(() => file.read(position, length)),
      write: (position, bytes) => this.perform(() => file.write(position, bytes)),
      writeAndSync: (position, bytes) => this.perform(() => file.writeAndSync(position, bytes)),
      truncate: (size) => this.perform(() => file.truncate(size)),
      close: () => this.perform(() => file.close().finally(() => this.files.delete(file))),
    }
  }

  private perform<Result>(start: () => Promise<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.isClosed) return
      const operation = start()
      this.operations.add(operation)
      const isAwaited = (): boolean => this.operations.delete(operation) && !this.isClosed
      operation.then(
        (result) => isAwaited() && resolve(result),
        (error: unknown) => isAwaited() && reject(error),
      )
    })
  }

  private guardClock(clock: Clock): Clock {
    return {
      now: () => clock.now(),
      monotonic: () => clock.monotonic(),
      setTimer: (delayMs, callback) => {
        if (this.isClosed) return { cancel: () => undefined }
        const timer = clock.setTimer(delayMs, () => this.timers.delete(timer) && callback())
        this.timers.add(timer)
        return { cancel: () => this.timers.delete(timer) && timer.cancel() }
      },
      defer: (callback) => clock.defer(() => this.isClosed || callback()),
    }
  }

  private guardNetwork(network: Network): Network {
    return {
      attach: (address, receive) => {
        const endpoint = network.attach(address, (from, message) => this.isClosed || receive(from, message))
        this.endpoints.push(endpoint)
        return {
          send: (to, message) => this.isClosed || endpoint.send(to, message),
          detach: () => endpoint.detach(),
        }
      },
    }
  }
}
