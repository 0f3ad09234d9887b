import { RipstopError, type ClusterCommands, type Operation } from '@ripstop/core'
import { replicasOf, type NodeRecord } from '../../membership/records.js'
import type { ManagerContext } from '../context.js'
import { firstObstacle, whyNotServing } from '../partitions/waits.js'
import { servesOn } from '../status.js'

const MAX_EMBEDDED_NODES = 100
/** Every replica of the node is copied first. */
const REMOVAL_TIMEOUT_MS = 1_800_000

export function embeddedNode(index: number): NodeRecord {
  return {
    name: `node-${index}`,
    faultDomain: String(index),
    upgradeDomain: String(index),
    properties: {},
    activation: 'active',
  }
}

export async function addNode(
  context: ManagerContext,
  input: Parameters<ClusterCommands['addNode']>[0],
): Promise<Operation> {
  const { map, records, roster, operations, host } = context
  if (!host)
    throw new RipstopError('invalidOperation', 'On PostgreSQL, a node joins when you start it with `ripstop node`')
  if (map.nodes.size >= MAX_EMBEDDED_NODES)
    throw new RipstopError('tooLarge', `An embedded cluster has at most ${MAX_EMBEDDED_NODES} nodes`)
  const model = embeddedNode(records.nextId('node') - 1)
  const { name } = model
  const { faultDomain = model.faultDomain, upgradeDomain = model.upgradeDomain, properties = {} } = input
  records.put('nodes', name, { ...model, faultDomain, upgradeDomain, properties })
  context.emit({ type: 'node', node: name, message: `${name} was added` })
  await records.synced()
  await host.startNode(name)
  return operations.start(`Add ${name}`, () => (roster.isUp(name) ? undefined : `${name} to start`))
}

/** Its primaries and instances leave. Its secondaries stay, so that it can come back without a copy. */
export async function drainNode(context: ManagerContext, name: string): Promise<Operation> {
  const { map, view, operations } = context
  checkOthersRemain(context, name)
  if (map.requireNode(name).activation === 'active') setActivation(context, name, 'draining')
  const moving = new Set<string>()
  return operations.start(`Drain ${name}`, () => {
    if (map.requireNode(name).activation === 'active') throw new Error(`${name} was activated again`)
    for (const record of map.partitions.values()) if (servesOn(context, record, name)) moving.add(record.id)
    return firstObstacle(
      [...moving].flatMap((id) => map.partitions.get(id) ?? []),
      (record) => {
        if (!servesOn(context, record, name)) return whyNotServing(context, record)
        if (view.availableNodes(record).length === 0)
          throw new Error(`No other node can take ${record.id}, so it stays on ${name}`)
        return { for: `${record.id} to leave ${name}` }
      },
    )
  })
}

export async function activateNode(context: ManagerContext, name: string): Promise<Operation> {
  setActivation(context, name, 'active')
  return context.operations.start(`Activate ${name}`)
}

export async function removeNode(context: ManagerContext, name: string): Promise<Operation> {
  const { map, view, operations } = context
  checkOthersRemain(context, name)
  const held = (): ReturnType<typeof map.partitionsOf> =>
    [...map.partitions.values()].filter((record) => replicasOf(record).some(({ node }) => node === name))
  const stranded = held().find((record) => view.eligibleNodes(record).every((node) => node.name === name))
  if (stranded) throw new RipstopError('conflict', `No other node meets the placement of ${stranded.id}`)
  setActivation(context, name, 'removing')
  const progress = (): ReturnType<typeof whyNotServing> => {
    const activation = map.nodes.get(name)?.activation
    if (activation === undefined) return undefined
    if (activation !== 'removing') throw new Error(`${name} was activated again`)
    const [record] = held()
    return (
      (record && whyNotServing(context, record)) ?? { for: `${record?.id ?? "the cluster's records"} to leave ${name}` }
    )
  }
  return operations.start(`Remove ${name}`, progress, { timeoutMs: REMOVAL_TIMEOUT_MS })
}

/** Deletes each node that is being removed, once it holds nothing. */
export class NodeRemovals {
  private isBusy = false

  constructor(private readonly context: ManagerContext) {}

  tick(): void {
    const leaving = [...this.context.map.nodes.values()].find(({ name }) => this.isEmptied(name))
    if (!leaving || this.isBusy) return
    this.isBusy = true
    // A removal that fails is tried again at the next tick.
    void this.remove(leaving.name)
      .catch(() => undefined)
      .then(() => (this.isBusy = false))
  }

  private isEmptied(name: string): boolean {
    const { nodes, partitions } = this.context.map
    if (nodes.get(name)?.activation !== 'removing') return false
    return ![...partitions.values()].some((record) => replicasOf(record).some(({ node }) => node === name))
  }

  private async remove(name: string): Promise<void> {
    const { map, records, blobs, host } = this.context
    // Nodes that came later may lack a bundle, and reading one copies it to them.
    if (host) for (const { bundle } of map.releases.values()) await blobs.get(bundle)
    if (!this.isEmptied(name)) return
    records.put('nodes', name, undefined)
    this.context.emit({ type: 'node', node: name, message: `${name} was removed` })
    await records.synced()
    await host?.eraseNode(name)
  }
}

function checkOthersRemain({ map }: ManagerContext, name: string): void {
  map.requireNode(name)
  if ([...map.nodes.values()].some((node) => node.name !== name && node.activation === 'active')) return
  throw new RipstopError('conflict', `${name} is the last active node`)
}

function setActivation(context: ManagerContext, name: string, activation: NodeRecord['activation']): void {
  const node = context.map.requireNode(name)
  if (node.activation === activation) return
  context.records.put('nodes', name, { ...node, activation, isStopping: undefined })
  const change = { active: 'is active', draining: 'is being drained', removing: 'is being removed' }[activation]
  context.emit({ type: 'node', node: name, message: `${name} ${change}` })
}
