import type { HealthReport } from '@ripstop/core'
import type { ReplicaRef } from '../../backend.js'
import { FAILURE_LIFETIME_MS, LIFECYCLE_SOURCE } from '../../lifecycle/hooks.js'
import type { ReplicaReport } from '../../membership/protocol.js'
import { replicasOf, type AppRecord, type PartitionRecord, type UpgradeRecord } from '../../membership/records.js'
import type { ManagerContext } from '../context.js'
import { currentReports, evaluateApp, outsideReportsOf, systemReport } from '../health.js'
import { quorumShortfall } from '../partitions/quorum.js'
import type { Obstacle } from '../partitions/waits.js'
import { placeOf, watchKey, type EntityName } from '../watches.js'

const NOT_OPEN = 'Not open'
const STUCK_AFTER_MS = 5_000

/** What a release's own code is to blame for on one replica. A node that is down says nothing about the code. */
function problemsOf({ view, clock }: ManagerContext, replica: ReplicaRef, release: number): HealthReport[] {
  const report = view.reportOf(replica)
  if (report?.release !== release) return []
  const reports = currentReports(report.health, clock.now())
  if (!isOpening(report)) return reports
  const description = `It is not ready: it waits for ${report.waiting?.for}`
  return [...reports, systemReport(NOT_OPEN, 'error', description, report.waiting?.since ?? 0)]
}

function isOpening({ waiting, state }: ReplicaReport): boolean {
  return waiting !== undefined && state !== 'ready'
}

/** Reports follow a service's primaries around, but one replica that is slow to open says nothing of the others. */
function nameOf(record: PartitionRecord, replica: ReplicaRef, { property, state }: HealthReport): string {
  return property === NOT_OPEN ? `${record.id}@${replica.node}` : `${record.service}:${property}:${state}`
}

function outsideNameOf(entity: EntityName, { source, property }: HealthReport, state: HealthReport['state']): string {
  return JSON.stringify([watchKey(entity), source, property, state])
}

function isKnown({ knownProblems }: UpgradeRecord, ...[record, replica, report]: Parameters<typeof nameOf>): boolean {
  return [report.state, 'error' as const].some((state) =>
    knownProblems.includes(nameOf(record, replica, { ...report, state })),
  )
}

/** A hook that happens to be running now, or that failed just once, must not excuse one that never works. */
function isLasting({ source, property, since, expiresAt = 0 }: HealthReport, now: number): boolean {
  if (property === NOT_OPEN) return now - since > STUCK_AFTER_MS
  return source !== LIFECYCLE_SOURCE || expiresAt - FAILURE_LIFETIME_MS > since + 1
}

/** The problems that a release has now. Those of the old version must not block a hotfix. */
export function findKnownProblems(
  context: ManagerContext,
  app: AppRecord,
  release: number,
  which: 'all' | 'lasting',
): string[] {
  const problems = context.map.partitionsOf(app.name).flatMap((record) =>
    replicasOf(record).flatMap((replica) =>
      problemsOf(context, replica, release)
        .filter((report) => report.state !== 'ok' && (which === 'all' || isLasting(report, context.clock.now())))
        .map((report) => nameOf(record, replica, report)),
    ),
  )
  const withoutQuorum = context.map.partitionsOf(app.name).filter((record) => quorumShortfall(context.view, record))
  const outside = [...context.map.watches.values()]
    .filter((watch) => placeOf(watch).app === app.name)
    .flatMap((watch) => outsideReportsOf(context, watch).map((report) => outsideNameOf(watch, report, report.state)))
  return [...new Set(problems), ...outside, ...withoutQuorum.map(({ id }) => id)]
}

/** Without a quorum no code runs, so none can be judged. Only a loss from before the upgrade is not waited out. */
export function isKnownQuorumLoss({ view }: ManagerContext, upgrade: UpgradeRecord, record: PartitionRecord): boolean {
  const isExcused = upgrade.state === 'rollingBack' || upgrade.knownProblems.includes(record.id)
  return isExcused && quorumShortfall(view, record) !== undefined
}

/** A hook of the replica fails or hangs as it did before the upgrade, so it is no use waiting for it to be ready. */
export function isKnownToFail(
  context: ManagerContext,
  upgrade: UpgradeRecord,
  record: PartitionRecord,
  replica: ReplicaRef,
): boolean {
  const isOfHook = ({ source, property, state }: HealthReport): boolean =>
    state === 'error' && (source === LIFECYCLE_SOURCE || property === NOT_OPEN)
  return [upgrade.from, upgrade.to]
    .flatMap((release) => problemsOf(context, replica, release))
    .some((report) => isOfHook(report) && isKnown(upgrade, record, replica, report))
}

/** Why the new version counts as unhealthy, if it does: the cause at the end of the health tree's chain. */
export function findNewProblem(context: ManagerContext, app: AppRecord, upgrade: UpgradeRecord): string | undefined {
  const { to } = upgrade
  const ofReplica = (record: PartitionRecord, replica: ReplicaRef): HealthReport[] =>
    problemsOf(context, replica, to).filter((report) => !isKnown(upgrade, record, replica, report))
  const fromOutside = (entity: EntityName): HealthReport[] =>
    outsideReportsOf(context, entity).filter((report) =>
      [report.state, 'error' as const].every(
        (state) => !upgrade.knownProblems.includes(outsideNameOf(entity, report, state)),
      ),
    )
  const source = { ofApp: () => [], ofPartition: () => [], ofReplica, fromOutside }
  const { state, reasons } = evaluateApp(context, app, source, to)
  return state === 'error' ? reasons.at(-1) : undefined
}

/** Set unless each service runs the new version somewhere, and every replica that is up has moved to it. */
export function whyUntried(context: ManagerContext, upgrade: UpgradeRecord): Obstacle | undefined {
  const { map, view } = context
  const { app, to, toVersion } = upgrade
  const untried = new Set(map.release(to)?.manifest.services.map(({ name }) => name))
  for (const record of map.partitionsOf(app)) {
    if (view.eligibleNodes(record).length === 0 || isKnownQuorumLoss(context, upgrade, record))
      untried.delete(record.service)
    for (const replica of replicasOf(record)) {
      if (!view.isLive(record, replica) || map.releaseFor(record, replica.node)?.id !== to) continue
      if (view.reportOf(replica)?.release !== to)
        return { for: `${record.id} to try version ${toVersion} on ${replica.node}` }
      // A replica names its release while it is still fetching the code.
      if (view.isReady(record, replica) || isKnownToFail(context, upgrade, record, replica))
        untried.delete(record.service)
    }
  }
  const [service] = untried
  if (service === undefined) return undefined
  return {
    for: `a node to run version ${toVersion} of ${service}`,
    wayOut: 'Start or activate the nodes that can take it',
  }
}
