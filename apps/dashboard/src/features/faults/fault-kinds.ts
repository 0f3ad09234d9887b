import type { Fault, FaultKind } from '@ripstop/core'
import { parseDuration } from '@/lib/format'

/** A `rule` belongs to a policy or service, so it is made on the Policies page. */
export type InjectableKind = Exclude<FaultKind, 'rule'>

export type FaultField =
  'node' | 'nodeOrAll' | 'nodes' | 'partition' | 'replica' | 'delay' | 'share' | 'extent' | 'duration'

interface KindInfo {
  title: string
  group: 'Nodes' | 'Replicas' | 'Network and disk'
  effect: string
  fields: FaultField[]
}

export const FAULT_KINDS: Record<InjectableKind, KindInfo> = {
  'stop-node': {
    title: 'Stop node',
    group: 'Nodes',
    fields: ['node', 'duration'],
    effect: 'The node crashes with no warning, and runs no hook. Its primaries fail over. Its disk is kept.',
  },
  'start-node': {
    title: 'Start node',
    group: 'Nodes',
    fields: ['node'],
    effect: 'A stopped node recovers from its disk and catches up.',
  },
  'restart-node': {
    title: 'Restart node',
    group: 'Nodes',
    fields: ['node'],
    effect: 'The node crashes and starts again at once. What it held only in memory is gone.',
  },
  'isolate-node': {
    title: 'Isolate node',
    group: 'Nodes',
    fields: ['node', 'duration'],
    effect: 'The node keeps running but no message passes. Its primaries are replaced when their leases end.',
  },
  'restart-replica': {
    title: 'Restart replica',
    group: 'Replicas',
    fields: ['partition', 'replica'],
    effect: 'One replica closes and opens again, with its state.',
  },
  'remove-replica': {
    title: 'Remove replica',
    group: 'Replicas',
    fields: ['partition', 'replica'],
    effect: 'One replica and its copy of the state are dropped. A new one is built from the primary.',
  },
  'quorum-loss': {
    title: 'Cause quorum loss',
    group: 'Replicas',
    fields: ['partition', 'duration'],
    effect: 'A majority of a partition’s replicas go down, so it serves no call until they return.',
  },
  'data-loss': {
    title: 'Cause data loss',
    group: 'Replicas',
    fields: ['partition', 'extent'],
    effect: 'Copies of a partition’s state are erased for good, and its onDataLoss hook runs.',
  },
  'network-delay': {
    title: 'Delay messages',
    group: 'Network and disk',
    fields: ['nodeOrAll', 'delay', 'duration'],
    effect: 'Messages arrive late, on the links of one node or of all.',
  },
  'network-loss': {
    title: 'Drop messages',
    group: 'Network and disk',
    fields: ['nodeOrAll', 'share', 'duration'],
    effect: 'A share of the messages never arrives, on the links of one node or of all.',
  },
  'network-partition': {
    title: 'Split the network',
    group: 'Network and disk',
    fields: ['nodes', 'duration'],
    effect: 'The chosen nodes reach each other, but not the rest or the manager.',
  },
  'slow-disk': {
    title: 'Slow a disk',
    group: 'Network and disk',
    fields: ['node', 'delay', 'duration'],
    effect: 'Each sync on one node takes longer.',
  },
}

/** The form's fields, as typed. */
export interface FaultDraft {
  node: string
  nodes: string[]
  partition: string
  delay: string
  percent: string
  extent: 'partial' | 'full'
}

export function buildFault(kind: InjectableKind, { node, nodes, partition, extent, ...typed }: FaultDraft): Fault {
  const delayMs = parseDuration(typed.delay) ?? 0
  switch (kind) {
    case 'restart-replica':
    case 'remove-replica':
      return { kind, partition, node }
    case 'quorum-loss':
      return { kind, partition }
    case 'data-loss':
      return { kind, partition, extent }
    case 'network-delay':
      return { kind, node: node || undefined, delayMs }
    case 'network-loss':
      return { kind, node: node || undefined, share: Number(typed.percent) / 100 }
    case 'network-partition':
      return { kind, nodes }
    case 'slow-disk':
      return { kind, node, delayMs }
    default:
      return { kind, node }
  }
}
