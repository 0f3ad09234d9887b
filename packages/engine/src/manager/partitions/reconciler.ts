import type { PartitionRecord } from '../../membership/records.js'
import type { ManagerContext } from '../context.js'
import { Elections } from './elections.js'
import { adjustInstances } from './instances.js'
import { adjustReplicaSet } from './replica-sets.js'

/** Drives each partition towards what its service asks for. One that is whole costs nothing until something changes. */
export class Reconciler {
  readonly elections: Elections
  private readonly changed = new Set<string>()
  /** Time alone may let these go on. */
  private readonly unsettled = new Set<string>()

  constructor(
    private readonly context: ManagerContext,
    private readonly observe: (record: PartitionRecord) => void,
  ) {
    this.elections = new Elections(context)
  }

  touch(partition: string): void {
    this.changed.add(partition)
  }

  touchAll(): void {
    for (const partition of this.context.map.partitions.keys()) this.changed.add(partition)
  }

  touchUnsettled(): void {
    for (const partition of this.unsettled) this.changed.add(partition)
  }

  /** A record that is put is touched again, and so comes round again in this same pass. */
  run(): void {
    const { map, records, view } = this.context
    for (const id of this.changed) {
      this.changed.delete(id)
      const record = map.partitions.get(id)
      if (record) this.observe(record)
      const next = record && this.nextStep(record)
      if (record && next) {
        records.put('partitions', id, next)
        this.announce(record, next)
      } else if (record && !view.isWhole(record)) this.unsettled.add(id)
      else {
        this.unsettled.delete(id)
        this.elections.forget(id)
      }
    }
  }

  private nextStep(record: PartitionRecord): PartitionRecord | undefined {
    const { context, elections } = this
    if (context.view.serviceOf(record).kind === 'stateless') return adjustInstances(context, record)
    if (record.members.length === 0) return elections.found(record)
    if (!record.primary) return elections.elect(record)
    return elections.depose(record) ?? adjustReplicaSet(context, record)
  }

  private announce(
    before: PartitionRecord,
    { id, app, primary, members, epoch, cause, setVersion }: PartitionRecord,
  ): void {
    const about = { type: 'reconfiguration', app, partition: id } as const
    if (primary && !before.primary) {
      const message = `${primary.node} is primary of ${id} in epoch ${epoch}: ${cause}`
      this.context.emit({ ...about, node: primary.node, message })
    } else if (primary && setVersion !== before.setVersion) {
      this.context.emit({
        ...about,
        message: `${id} now has its replicas on ${members.map(({ node }) => node).join(', ')}`,
      })
    }
  }
}
