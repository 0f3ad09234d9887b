import { replicasOf, type PartitionRecord, type UpgradeRecord } from '../../membership/records.js'
import type { ManagerContext } from '../context.js'
import { pickSuccessor } from '../partitions/placement.js'
import { quorumShortfall } from '../partitions/quorum.js'
import { firstObstacle, whyNotServing, type Obstacle } from '../partitions/waits.js'
import { isKnownQuorumLoss, isKnownToFail } from './upgrade-gate.js'

// What an upgrade does to the partitions of one domain. New code replaces only the service object: the replica's log
// goes on replicating, so no step can cost a partition its quorum.

/** Hands each primary in the domain to a secondary outside it. Gives where they were. */
export function movePrimariesOff(
  context: ManagerContext,
  { app }: UpgradeRecord,
  domain: string,
): Record<string, string> {
  const { map, records } = context
  const displaced: Record<string, string> = {}
  for (const record of map.partitionsOf(app)) {
    const { id, primary } = record
    if (!primary || !map.isInDomain(primary.node, domain)) continue
    const successor = pickSuccessor(context, record, (node) => !map.isInDomain(node, domain))
    if (!successor) continue
    displaced[id] = primary.node
    records.put('partitions', id, { ...record, successor: successor.id, cause: `upgrade of domain ${domain}` })
  }
  return displaced
}

/** So that the new code is judged as primary too. */
export function movePrimariesBack(context: ManagerContext, { displaced }: UpgradeRecord, domain: string): void {
  const { map, records } = context
  for (const [id, home] of Object.entries(displaced)) {
    const record = map.partitions.get(id)
    const successor = record?.primary && pickSuccessor(context, record, (node) => node === home)
    if (!record || !successor) continue
    records.put('partitions', id, { ...record, successor: successor.id, cause: `return to upgraded domain ${domain}` })
  }
}

/** A partition that could not serve anyway, for want of a quorum or of working code, is not waited for. */
export function whyStillMoving(context: ManagerContext, upgrade: UpgradeRecord): Obstacle | undefined {
  const { displaced } = upgrade
  const isBroken = (record: PartitionRecord): boolean =>
    record.successor === undefined && record.members.some((member) => isKnownToFail(context, upgrade, record, member))
  const moved = Object.keys(displaced).flatMap((id) => context.map.partitions.get(id) ?? [])
  return firstObstacle(moved, (record) =>
    quorumShortfall(context.view, record) || isBroken(record) ? undefined : whyNotServing(context, record),
  )
}

/** Until every replica that is up in the domain runs the code that it should. A replica that is being built may go on. */
export function whyNotRestarted(context: ManagerContext, upgrade: UpgradeRecord, domain: string): Obstacle | undefined {
  const { map, view } = context
  // A service that only the other side has is on its way out, however its code behaves.
  const wanted = upgrade.state === 'rollingBack' ? upgrade.from : upgrade.to
  const obstacleOf = (record: PartitionRecord): Obstacle | undefined => {
    for (const replica of replicasOf(record)) {
      const release = map.releaseFor(record, replica.node)
      if (release?.id !== wanted || !map.isInDomain(replica.node, domain) || !view.isLive(record, replica)) continue
      const report = view.reportOf(replica)
      const isOpen = report?.state === 'ready' || (report?.state === 'inBuild' && !report.waiting)
      const isExcused = isKnownQuorumLoss(context, upgrade, record) || isKnownToFail(context, upgrade, record, replica)
      if (report?.release === release.id && (isOpen || isExcused)) continue
      if (quorumShortfall(view, record)) return whyNotServing(context, record)
      return report?.waiting ?? { for: `${record.id} to open version ${release.manifest.version} on ${replica.node}` }
    }
    return undefined
  }
  return firstObstacle(map.partitionsOf(upgrade.app), obstacleOf)
}

/** A node's supervisor takes 10 s to find code that spins, and a moment more to say so. */
const BLAME_MS = 15_000

/** Where each node is a process, one that fell silent under the new code may be about to blame it. */
export function whySilent(
  { map, roster, clock, mode }: ManagerContext,
  { upgraded }: UpgradeRecord,
): Obstacle | undefined {
  if (mode === 'embedded') return undefined
  const node = [...map.nodes.keys()].find((name) => {
    const { status, isDead, changedAt } = roster.of(name)
    const isSilent = status === 'down' && !isDead && clock.monotonic() - changedAt < BLAME_MS
    return isSilent && upgraded.some((domain) => map.isInDomain(name, domain))
  })
  return node === undefined ? undefined : { for: `${node} to come back and say whether the new version stopped it` }
}
