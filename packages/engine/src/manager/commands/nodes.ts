import { DRAIN_INTENTS, RipstopError, type ClusterCommands, type DrainIntent, type Operation } from '@ripstop/core'
import { intentOf, type NodeRecord, type PartitionRecord } from '../../membership/records.js'
import type { ManagerContext } from '../context.js'
import { heldBy, type NodeRemovals } from '../node-removals.js'
import { spareNodes } from '../partitions/placement.js'
import { firstObstacle, whyNotServing, type Obstacle } from '../partitions/waits.js'
import { servesOn } from '../status.js'

const MAX_EMBEDDED_NODES = 100
/** Every replica of the node is copied first. */
const REMOVAL_TIMEOUT_MS = 1_800_000

const CHANGES: Record<string, string> = {
  active: 'is active',
  pause: 'is paused',
  restart: 'is being drained',
  'remove-data': 'is being emptied',
  removing: 'is being removed',
}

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
  const capacities = Object.keys(input.capacities ?? {}).length > 0 ? input.capacities : undefined
  records.put('nodes', name, { ...model, faultDomain, upgradeDomain, properties, capacities })
  context.emit({ type: 'node', node: name, message: `${name} was added` })
  await records.synced()
  await host.startNode(name)
  return operations.start(`Add ${name}`, () => (roster.isUp(name) ? undefined : `${name} to start`))
}

/**
 * Nothing new is placed on it. With `restart` its primaries and instances leave, but its secondaries stay, so that it
 * can come back without a copy. With `remove-data` they leave too.
 */
export async function drainNode(context: ManagerContext, name: string, asked?: DrainIntent): Promise<Operation> {
  const { map, view, operations } = context
  checkOthersRemain(context, name)
  const node = map.requireNode(name)
  const intent = asked ?? 'restart'
  const rankOf = (other: DrainIntent | undefined): number => DRAIN_INTENTS.indexOf(other as DrainIntent)
  const rank = node.activation === 'removing' ? Infinity : rankOf(intentOf(node))
  if (asked && rankOf(asked) < rank) {
    const state = node.activation === 'removing' ? 'is being removed' : `is drained with the intent ${intentOf(node)}`
    throw new RipstopError('conflict', `${name} ${state}. An intent can only be raised: activate the node first`)
  }
  if (rankOf(intent) > rank) {
    if (intent === 'remove-data') checkRebuildable(context, name)
    setActivation(context, name, 'draining', intent)
  }
  if (intent === 'pause') return operations.start(`Pause ${name}`)
  if (intent === 'remove-data') {
    const progress = (): Obstacle | undefined => {
      if (map.requireNode(name).activation === 'active') throw new Error(`${name} was activated again`)
      return whyNotEmpty(context, name)
    }
    return operations.start(`Empty ${name}`, progress, { timeoutMs: REMOVAL_TIMEOUT_MS })
  }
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

export async function removeNode(context: ManagerContext, removals: NodeRemovals, name: string): Promise<Operation> {
  const { map, operations } = context
  checkOthersRemain(context, name)
  checkNoneStranded(context, name)
  setActivation(context, name, 'removing')
  const progress = (): Obstacle | undefined => {
    const activation = map.nodes.get(name)?.activation
    if (activation === undefined) return undefined
    if (activation !== 'removing') throw new Error(`${name} was activated again`)
    return whyNotEmpty(context, name) ?? removals.obstacleOf(name)
  }
  return operations.start(`Remove ${name}`, progress, { timeoutMs: REMOVAL_TIMEOUT_MS })
}

function whyNotEmpty(context: ManagerContext, name: string): Obstacle | undefined {
  const [record] = heldBy(context, name)
  if (!record) return undefined
  const isStuck = record.learners.length === 0 && !record.previousMembers && spareNodes(context, record).length === 0
  const wayOut = isStuck ? 'No other node can take it now. Start, activate or add one that has room' : undefined
  return whyNotServing(context, record) ?? { for: `${record.id} to leave ${name}`, wayOut }
}

function checkNoneStranded(context: ManagerContext, name: string): void {
  const isStranded = (record: PartitionRecord): boolean =>
    context.view.eligibleNodes(record).every((node) => node.name === name)
  const stranded = heldBy(context, name).find(isStranded)
  if (stranded) throw new RipstopError('conflict', `No other node meets the placement of ${stranded.id}`)
}

/** Maintenance must not leave a partition with fewer copies than its service asks for at the least. */
function checkRebuildable(context: ManagerContext, name: string): void {
  const { view } = context
  checkNoneStranded(context, name)
  for (const record of heldBy(context, name)) {
    const others = view.eligibleNodes(record).filter((node) => node.name !== name).length
    if (others >= view.minOf(record)) continue
    const problem = `${record.id} needs ${view.minOf(record)} replicas, and without ${name} there is a place for ${others}`
    throw new RipstopError('conflict', `${problem}. Add a node first, or lower the service's minimum`)
  }
}

function checkOthersRemain({ map }: ManagerContext, name: string): void {
  map.requireNode(name)
  if ([...map.nodes.values()].some((node) => node.name !== name && node.activation === 'active')) return
  throw new RipstopError('conflict', `${name} is the last active node`)
}

function setActivation(
  context: ManagerContext,
  name: string,
  activation: NodeRecord['activation'],
  intent?: DrainIntent,
): void {
  const node = context.map.requireNode(name)
  if (node.activation === activation && intentOf(node) === intent) return
  context.records.put('nodes', name, { ...node, activation, intent, isStopping: undefined })
  const change = CHANGES[intent ?? activation]
  context.emit({ type: 'node', node: name, message: `${name} ${change}` })
}
