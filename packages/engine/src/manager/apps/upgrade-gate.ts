import type { HealthReport } from '@ripstop/core'
import type { ReplicaRef } from '../../backend.js'
import type { ReplicaReport } from '../../membership/protocol.js'
import { replicasOf, type AppRecord, type PartitionRecord, type UpgradeRecord } from '../../membership/records.js'
import type { ManagerContext } from '../context.js'
import { currentReports, evaluateApp, systemReport } from '../health.js'

const NOT_OPEN = 'Not open'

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

/** The problems that the running version has already, as `Service:property`. They must not block a hotfix. */
export function findKnownProblems(context: ManagerContext, app: AppRecord): string[] {
  const problems = context.map.partitionsOf(app.name).flatMap((record) =>
    replicasOf(record)
      .flatMap((replica) => problemsOf(context, replica, app.release))
      // A hook that happens to be running now is no problem of the old version.
      .filter(
        ({ state, property, since }) =>
          state !== 'ok' && (property !== NOT_OPEN || context.clock.now() - since > 5_000),
      )
      .map(({ property }) => `${record.service}:${property}`),
  )
  return [...new Set(problems)]
}

/** Why the new version counts as unhealthy, if it does: the cause at the end of the health tree's chain. */
export function findNewProblem(
  context: ManagerContext,
  app: AppRecord,
  { to, knownProblems }: UpgradeRecord,
): string | undefined {
  const ofReplica = (record: PartitionRecord, replica: ReplicaRef): HealthReport[] =>
    problemsOf(context, replica, to).filter(({ property }) => !knownProblems.includes(`${record.service}:${property}`))
  const { state, reasons } = evaluateApp(context, app, { ofApp: () => [], ofPartition: () => [], ofReplica }, to)
  return state === 'error' ? reasons.at(-1) : undefined
}
