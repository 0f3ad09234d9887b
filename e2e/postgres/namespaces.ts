import { execFileSync, spawnSync } from 'node:child_process'
import { randomInt } from 'node:crypto'

const ip = (line: string): void => void execFileSync('ip', line.split(' '))

export const hasNamespaces = (): boolean => process.getuid?.() === 0 && spawnSync('ip', ['netns', 'list']).status === 0

/** Machines as network namespaces on a bridge of their own, in the address range that is set aside for tests. */
export class Machines {
  private readonly id = randomInt(1, 255)
  private readonly bridge = `ripstop${this.id}`
  private readonly cuts: string[] = []
  /** This namespace has a second address, so that the database can be cut off while callers are not. */
  readonly databaseAddress = `198.18.${this.id}.2`

  constructor(private readonly count: number) {
    ip(`link add ${this.bridge} type bridge`)
    ip(`address add 198.18.${this.id}.1/24 dev ${this.bridge}`)
    ip(`address add ${this.databaseAddress}/24 dev ${this.bridge}`)
    ip(`link set ${this.bridge} up`)
    for (let index = 0; index < count; index++) {
      const name = this.nameOf(index)
      ip(`netns add ${name}`)
      ip(`link add ${name} type veth peer name eth0 netns ${name}`)
      ip(`link set ${name} master ${this.bridge} up`)
      ip(`-n ${name} address add ${this.addressOf(index)}/24 dev eth0`)
      for (const device of ['eth0', 'lo']) ip(`-n ${name} link set ${device} up`)
    }
  }

  addressOf(index: number): string {
    return `198.18.${this.id}.${10 + index}`
  }

  wrapperOf(index: number): string[] {
    return ['ip', 'netns', 'exec', this.nameOf(index)]
  }

  /** Whatever the machine sends to these addresses is dropped. */
  cut(index: number, addresses: string[]): void {
    for (const address of addresses) {
      ip(`-n ${this.nameOf(index)} route add blackhole ${address}`)
      this.cuts.push(`-n ${this.nameOf(index)} route delete blackhole ${address}`)
    }
  }

  heal(): void {
    for (const line of this.cuts.splice(0)) ip(line)
  }

  dispose(): void {
    for (let index = 0; index < this.count; index++) {
      ip(`link delete ${this.nameOf(index)}`)
      ip(`netns delete ${this.nameOf(index)}`)
    }
    ip(`link delete ${this.bridge}`)
  }

  private nameOf(index: number): string {
    return `${this.bridge}m${index}`
  }
}
