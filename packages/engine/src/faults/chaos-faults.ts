import type { ChaosOptions, Fault, Operation, Random } from '@ripstop/core'
import { movePrimary, moveSecondary } from '../manager/commands/moves.js'
import type { ManagerContext } from '../manager/context.js'
import { spareNodes } from '../manager/partitions/placement.js'
import { hasWriteQuorum } from '../manager/partitions/quorum.js'
import type { PartitionRecord } from '../membership/records.js'
import type { Injector } from './injector.js'

export interface ChaosFault {
  kind: string
  /** How long it lasts before it heals by itself. */
  durationMs?: number
  begin(): Promise<Operation>
}

/** One fault for a cluster that is whole, from those that cannot cost any partition its quorum or its data. */
export function pickChaosFault(
  context: ManagerContext,
  injector: Injector,
  { apps, nodes }: ChaosOptions,
  random: Random,
): ChaosFault | undefined {
  const { map, view, roster } = context
  const isTarget = (node: string): boolean => roster.isUp(node) && (!nodes?.length || nodes.includes(node))
  const isChosen = ({ app }: PartitionRecord): boolean => !apps?.length || apps.includes(app)
  const survivesWithout = (record: PartitionRecord, node: string): boolean =>
    view.serviceOf(record).kind === 'stateless' ||
    view.hasSharedLog(record) ||
    hasWriteQuorum(record, (replica) => replica.node !== node && view.isLive(record, replica))
  // The same three numbers are drawn in every round, so that a seed gives the same kinds in the same order.
  const [kindRoll, targetRoll, durationRoll] = [random(), random(), random()]
  const byKind = new Map<string, ChaosFault[]>()
  const offer = (fault: ChaosFault): void => {
    if (!byKind.has(fault.kind)) byKind.set(fault.kind, [])
    byKind.get(fault.kind)?.push(fault)
  }
  const offerFault = (fault: Fault, durationMs?: number): void => {
    if (injector.kinds.includes(fault.kind))
      offer({ kind: fault.kind, durationMs, begin: () => injector.inject(fault, durationMs) })
  }

  const all = [...map.partitions.values()]
  const lastsMs = Math.round(1_500 + 2_500 * durationRoll)
  // A fault of a node reaches every app on it, so it is left out when only some apps were asked for.
  for (const node of apps?.length && !nodes?.length ? [] : [...map.nodes.keys()].filter(isTarget)) {
    if (!all.every((record) => survivesWithout(record, node))) continue
    offerFault({ kind: 'restart-node', node })
    offerFault({ kind: 'stop-node', node }, lastsMs)
    offerFault({ kind: 'isolate-node', node }, lastsMs)
  }
  for (const record of all.filter((candidate) => isChosen(candidate) && view.isWhole(candidate))) {
    const { id: partition, primary, members } = record
    for (const { id, node } of members.filter((member) => isTarget(member.node))) {
      offerFault({ kind: 'restart-replica', partition, node })
      if (survivesWithout(record, node)) offerFault({ kind: 'remove-replica', partition, node })
      if (id === primary?.id) {
        if (members.length > 1)
          offer({ kind: 'move-primary', begin: () => movePrimary(context, partition, {}, 'Chaos') })
      } else if (primary && spareNodes(context, record).length > 0) {
        offer({ kind: 'move-secondary', begin: () => moveSecondary(context, partition, node, {}, 'Chaos') })
      }
    }
  }
  const kinds = [...byKind.keys()].sort()
  const faults = byKind.get(kinds[Math.floor(kindRoll * kinds.length)] ?? '')
  return faults?.[Math.floor(targetRoll * faults.length)]
}
