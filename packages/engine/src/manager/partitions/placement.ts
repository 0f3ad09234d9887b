import type { ReplicaRef } from '../../backend.js'
import { replicasOf, type NodeRecord, type PartitionRecord } from '../../membership/records.js'
import type { ManagerContext } from '../context.js'

type Metric = 'replicas' | 'primaries'

/** Sharing a level of a nested fault domain costs this many times more than sharing the level within it. */
const OUTER_LEVEL_WEIGHT = 128

/** How many replicas and primaries each node has, in all and of each service. Moves under way count as done. */
export class Loads {
  private readonly counts = new Map<string, number>()

  count(record: PartitionRecord | undefined, sign: 1 | -1): void {
    if (!record) return
    const add = (metric: Metric, node: string): void => {
      for (const key of [`${metric} ${node}`, `${metric} ${node} ${record.app}/${record.service}`]) {
        const count = (this.counts.get(key) ?? 0) + sign
        if (count === 0) this.counts.delete(key)
        else this.counts.set(key, count)
      }
    }
    const replicas = replicasOf(record)
    const destination = record.eviction?.to
    if (destination !== undefined && !replicas.some(({ node }) => node === destination)) add('replicas', destination)
    for (const { id, node } of replicas) {
      if (id !== record.eviction?.replica) add('replicas', node)
      if (id === (record.successor ?? record.primary?.id)) add('primaries', node)
    }
  }

  /** Of the record's service first, and then of all. */
  of(
    metric: Metric,
    node: string,
    { app, service }: Pick<PartitionRecord, 'app' | 'service'>,
  ): [ofService: number, ofAll: number] {
    return [this.counts.get(`${metric} ${node} ${app}/${service}`) ?? 0, this.counts.get(`${metric} ${node}`) ?? 0]
  }
}

/** The first of the items whose list of costs is the lowest, compared place by place. */
export function cheapest<Item>(items: Item[], costsOf: (item: Item) => (number | boolean)[]): Item | undefined {
  let best: { item: Item; costs: number[] } | undefined
  for (const item of items) {
    const costs = costsOf(item).map(Number)
    const place = costs.findIndex((cost, index) => cost !== best?.costs[index])
    if (!best || (costs[place] as number) < (best.costs[place] as number)) best = { item, costs }
  }
  return best?.item
}

/** How many of `others` share the node's fault domain, and its upgrade domain. Fault domains nest, as in `east/rack-2`. */
export function crowding({ map }: ManagerContext, name: string, others: { node: string }[]): [number, number] {
  const node = map.nodes.get(name)
  const levels = node?.faultDomain.split('/') ?? []
  let [faults, upgrades] = [0, 0]
  for (const replica of others) {
    const other = map.nodes.get(replica.node)
    if (!other || other === node) continue
    if (other.upgradeDomain === node?.upgradeDomain) upgrades++
    for (const [depth, level] of other.faultDomain.split('/').entries()) {
      if (level !== levels[depth]) break
      faults += OUTER_LEVEL_WEIGHT ** -depth
    }
  }
  return [faults, upgrades]
}

/** A node holds one replica of a partition at most, though a lost one may be replaced where it was. */
export function spareNodes({ view }: ManagerContext, record: PartitionRecord): NodeRecord[] {
  const taken = replicasOf(record).filter((replica) => !view.isLost(record, replica))
  return view.availableNodes(record).filter(({ name }) => !taken.some(({ node }) => node === name))
}

/** Up to `count` new replicas to join `staying`: spread over domains first, and then by load. */
export function placeReplicas(
  context: ManagerContext,
  record: PartitionRecord,
  staying: ReplicaRef[],
  count: number,
): ReplicaRef[] {
  const placed: ReplicaRef[] = []
  while (placed.length < count) {
    const spare = spareNodes(context, record).filter(({ name }) => !placed.some(({ node }) => node === name))
    const best = cheapest(spare, ({ name }) => [
      name !== record.eviction?.to,
      ...crowding(context, name, [...staying, ...placed]),
      ...context.loads.of('replicas', name, record),
    ])
    if (!best) break
    placed.push({ id: context.records.nextId('replica'), node: best.name })
  }
  return placed
}

/** The ready secondary that should lead next, if any, on a node that is allowed. */
export function pickSuccessor(
  { view, loads }: ManagerContext,
  record: PartitionRecord,
  isAllowed: (node: string) => boolean = () => true,
): ReplicaRef | undefined {
  const available = view.availableNodes(record).map(({ name }) => name)
  const candidates = record.members.filter((member) => {
    const isStaying = member.id !== record.primary?.id && member.id !== record.eviction?.replica
    return isStaying && available.includes(member.node) && isAllowed(member.node) && view.isReady(record, member)
  })
  return cheapest(candidates, ({ node }) => loads.of('primaries', node, record))
}
