import type { Amounts, NodeStatus } from '@ripstop/core'
import type { ClusterMap } from '../../membership/cluster-map.js'
import { replicasOf, type AppRecord, type NodeRecord, type PartitionRecord } from '../../membership/records.js'

export type Usage = NonNullable<NodeStatus['capacities']>
type Place = Pick<PartitionRecord, 'app' | 'service'>

export function amountOf(amounts: Amounts | undefined, name: string): number {
  return amounts && Object.hasOwn(amounts, name) ? (amounts[name] as number) : 0
}

/** The first capacity that has no room for the load. */
export function findShortage(usage: Usage, load: Amounts | undefined): Usage[number] | undefined {
  return usage.find(({ name, capacity, used }) => amountOf(load, name) > Math.max(0, capacity - used))
}

/** A replica takes its room from when a move is decided until it has left. */
function nodesTakenBy(record: PartitionRecord): Set<string> {
  const nodes = new Set(replicasOf(record).map(({ node }) => node))
  return record.eviction?.to === undefined ? nodes : nodes.add(record.eviction.to)
}

/** How much of each node's capacities is taken. It counts nothing until a node declares one. */
export class Room {
  private counts?: Map<string, number>

  constructor(private readonly map: ClusterMap) {}

  count(record: PartitionRecord | undefined, sign: 1 | -1): void {
    const { counts } = this
    if (!counts || !record) return
    for (const node of nodesTakenBy(record)) {
      const key = `${node} ${record.app}/${record.service}`
      const count = (counts.get(key) ?? 0) + sign
      if (count === 0) counts.delete(key)
      else counts.set(key, count)
    }
  }

  usageOf(
    node: NodeRecord,
    apps: Iterable<Pick<AppRecord, 'name' | 'services'>> = this.map.apps.values(),
    countOf = (place: Place): number => this.countOn(node.name, place),
  ): Usage {
    const usage = Object.entries(node.capacities ?? {}).map(([name, capacity]) => ({ name, capacity, used: 0 }))
    for (const { name: app, services } of apps) {
      for (const { name: service, load } of services) {
        if (load) for (const entry of usage) entry.used += amountOf(load, entry.name) * countOf({ app, service })
      }
    }
    return usage
  }

  /** Nothing, if the node holds a replica of the partition or has room for one. */
  shortageFor(record: PartitionRecord, node: NodeRecord): Usage[number] | undefined {
    const load = node.capacities && this.map.serviceOf(record)?.load
    return load && !nodesTakenBy(record).has(node.name) ? findShortage(this.usageOf(node), load) : undefined
  }

  private countOn(node: string, { app, service }: Place): number {
    if (!this.counts) {
      this.counts = new Map()
      for (const record of this.map.partitions.values()) this.count(record, 1)
    }
    return this.counts.get(`${node} ${app}/${service}`) ?? 0
  }
}
