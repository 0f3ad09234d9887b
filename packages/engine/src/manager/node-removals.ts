import { messageOf, sleep } from '@ripstop/core'
import { hasReplicaOn, type PartitionRecord } from '../membership/records.js'
import type { ManagerContext } from './context.js'
import type { Obstacle } from './partitions/waits.js'

const RETRY_MS = 1_000

export function heldBy({ map }: ManagerContext, name: string): PartitionRecord[] {
  return [...map.partitions.values()].filter((record) => hasReplicaOn(record, name))
}

/** Deletes each node that is being removed, once it holds nothing that the others lack. */
export class NodeRemovals {
  private isBusy = false
  private failure?: string

  constructor(private readonly context: ManagerContext) {}

  tick(): void {
    if (this.isBusy) return
    const leaving = [...this.context.map.nodes.keys()].find((name) => this.isEmptied(name))
    if (leaving === undefined) return void (this.failure = undefined)
    this.isBusy = true
    void this.remove(leaving)
      .catch((error: unknown) => {
        this.failure = messageOf(error)
        return sleep(this.context.clock, RETRY_MS)
      })
      .then(() => (this.isBusy = false))
  }

  /** What a node that has no replica left waits for. */
  obstacleOf(name: string): Obstacle {
    if (this.failure === undefined) return { for: `the cluster's records to leave ${name}` }
    const wayOut = `Mend the folders, or activate ${name} to keep it`
    return { for: `the apps' bundles to be safe without ${name}. ${this.failure}`, wayOut }
  }

  private isEmptied(name: string): boolean {
    return this.context.map.nodes.get(name)?.activation === 'removing' && heldBy(this.context, name).length === 0
  }

  private async remove(name: string): Promise<void> {
    const { records, blobs, host } = this.context
    await blobs.vacate(name)
    this.failure = undefined
    if (!this.isEmptied(name)) return
    records.put('nodes', name, undefined)
    this.context.emit({ type: 'node', node: name, message: `${name} was removed` })
    await records.synced()
    await host?.eraseNode(name)
  }
}
