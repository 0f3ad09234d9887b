import { sleep, type Fault } from '@ripstop/core'
import type { Disk, DiskFile, Environment, Network } from '../environment.js'

/** The injected faults that lie between an embedded cluster's parts and their network and disks. */
export class Conditions {
  /** By the active fault's id. */
  readonly faults = new Map<string, Fault>()

  /** `callers` is the address that a network partition leaves in touch with both sides. */
  constructor(private readonly callers: string) {}

  apply(environment: Environment, part: string): Environment {
    return { ...environment, network: this.networkOf(environment), disk: this.diskOf(environment, part) }
  }

  private networkOf({ network, clock, random }: Environment): Network {
    return {
      attach: (from, receive) => {
        const endpoint = network.attach(from, receive)
        return {
          detach: () => endpoint.detach(),
          send: (to, message) => {
            const delayMs = this.faults.size === 0 || from === to ? 0 : this.delayBetween(from, to, random)
            if (delayMs === 0) endpoint.send(to, message)
            else if (delayMs < Infinity) clock.setTimer(delayMs, () => endpoint.send(to, message))
          },
        }
      },
    }
  }

  /** Infinity for a message that is lost. */
  private delayBetween(from: string, to: string, random: () => number): number {
    const touches = (node: string | undefined): boolean => node === undefined || node === from || node === to
    let delayMs = 0
    for (const fault of this.faults.values()) {
      if (fault.kind === 'network-delay' && touches(fault.node)) delayMs += fault.delayMs
      else if (fault.kind === 'network-loss' && touches(fault.node) && random() < fault.share) return Infinity
      else if (fault.kind === 'isolate-node' && touches(fault.node)) return Infinity
      else if (fault.kind === 'network-partition' && !touches(this.callers)) {
        if (fault.nodes.includes(from) !== fault.nodes.includes(to)) return Infinity
      }
    }
    return delayMs
  }

  private diskOf({ disk, clock }: Environment, node: string): Disk {
    const slowly = (sync: () => Promise<void>): Promise<void> => {
      let delayMs = 0
      for (const fault of this.faults.values())
        if (fault.kind === 'slow-disk' && fault.node === node) delayMs += fault.delayMs
      return delayMs === 0 ? sync() : sync().then(() => sleep(clock, delayMs))
    }
    const slowFile = (file: DiskFile): DiskFile => ({
      size: () => file.size(),
      read: (position, length) => file.read(position, length),
      write: (position, bytes) => file.write(position, bytes),
      writeAndSync: (position, bytes) => slowly(() => file.writeAndSync(position, bytes)),
      truncate: (size) => file.truncate(size),
      close: () => file.close(),
    })
    return {
      open: async (path) => slowFile(await disk.open(path)),
      readFile: (path) => disk.readFile(path),
      list: (folder) => disk.list(folder),
      rename: (from, to) => disk.rename(from, to),
      remove: (path) => disk.remove(path),
      syncFolder: (folder) => disk.syncFolder(folder),
    }
  }
}
