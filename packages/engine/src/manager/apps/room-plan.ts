import { partitionCount, RipstopError } from '@ripstop/core'
import { partitionId, type NodeRecord, type ServiceRecord } from '../../membership/records.js'
import type { ManagerContext } from '../context.js'
import { cheapest, crowding } from '../partitions/placement.js'
import { amountOf, findShortage, type Usage } from '../partitions/room.js'
import { satisfies } from '../view.js'

/** The nodes of each new partition that takes up a capacity, or why there is no room. */
type Plan = Map<string, string[]> | string

export function checkRoom(...args: Parameters<typeof planRoom>): void {
  const plan = planRoom(...args)
  if (typeof plan === 'string')
    throw new RipstopError('conflict', `${plan}. Add a node, remove an app, or declare a smaller load`)
}

/**
 * Finds room for an app that is to have these services. Its new partitions then start where the plan says, since
 * placing them one by one could fill the nodes in an order that leaves the last without a place.
 */
export function planRoom(context: ManagerContext, app: string, services: ServiceRecord[], isReplacing = false): Plan {
  const { map, view } = context
  const loaded = services.filter(({ load }) => load)
  const nodes = [...map.nodes.values()]
  if (loaded.length === 0 || !nodes.some(({ capacities }) => capacities)) return new Map()
  const others = [...map.apps.values()].filter(({ name }) => name !== app)
  const after = isReplacing ? others : [...others, { name: app, services }]
  const usages = (): Map<NodeRecord, Usage> => new Map(nodes.map((node) => [node, view.room.usageOf(node, after)]))
  for (const [node, usage] of usages()) {
    const before = view.room.usageOf(node)
    const over = usage.find(({ used, capacity }, at) => used > Math.max(capacity, before[at]?.used ?? 0))
    if (over) return `The replicas on ${node.name} would take ${over.used} ${over.name}, and it has ${over.capacity}`
  }
  const heaviest = ({ load = {} }: ServiceRecord): number => Math.max(0, ...Object.values(load))
  const added = loaded
    .filter(({ name }) => isReplacing || !map.partitions.has(partitionId(app, name, 0)))
    .sort((a, b) => Number(b.instances === -1) - Number(a.instances === -1) || heaviest(b) - heaviest(a))
  const spread = pack(context, app, added, usages(), true)
  return typeof spread === 'string' ? pack(context, app, added, usages(), false) : spread
}

/** Gives each replica the node with the most room left, if `isSpread` among those in the least crowded domains. */
function pack(
  context: ManagerContext,
  app: string,
  services: ServiceRecord[],
  usages: Map<NodeRecord, Usage>,
  isSpread: boolean,
): Plan {
  const plan = new Map<string, string[]>()
  for (const { name, kind, instances, replicas, partitions, placement, load } of services) {
    const candidates = [...usages]
      .filter(([node]) => node.activation === 'active' && context.roster.isUp(node.name) && satisfies(node, placement))
      .map(([node, usage]) => ({
        node: node.name,
        usage: usage.filter((entry) => amountOf(load, entry.name)),
        count: 0,
      }))
    const wanted = kind !== 'stateless' ? replicas.target : instances === -1 ? Infinity : instances
    for (let index = 0; index < partitionCount(partitions); index++) {
      const chosen: string[] = []
      while (chosen.length < Math.min(wanted, candidates.length)) {
        const spare = candidates.filter(({ node }) => !chosen.includes(node))
        const siblings = chosen.map((node) => ({ node }))
        const best = cheapest(
          spare.filter(({ usage }) => !findShortage(usage, load)),
          ({ node, usage, count }) => [
            ...(isSpread ? crowding(context, node, siblings) : []),
            -Math.min(...usage.map((entry) => Math.floor((entry.capacity - entry.used) / amountOf(load, entry.name)))),
            count,
          ],
        )
        if (!best) {
          const { name: lacking = '' } = findShortage(spare[0]?.usage ?? [], load) ?? {}
          const total = partitionCount(partitions) * Math.min(wanted, candidates.length)
          const placed = candidates.reduce((sum, { count }) => sum + count, 0)
          const copies = kind === 'stateless' ? 'instances' : 'replicas'
          return `The cluster has room for ${placed} of the ${total} ${copies} of ${name}, which take ${amountOf(load, lacking)} ${lacking} each`
        }
        for (const entry of best.usage) entry.used += amountOf(load, entry.name)
        best.count++
        chosen.push(best.node)
      }
      plan.set(partitionId(app, name, index), chosen)
    }
  }
  return plan
}
