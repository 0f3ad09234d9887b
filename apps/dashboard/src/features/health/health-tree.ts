import type { HealthEntity, HealthReport } from '@ripstop/core'
import { routes } from '@/lib/routes'

export interface Problem {
  entity: HealthEntity
  report: HealthReport
}

function flatten(entity: HealthEntity): HealthEntity[] {
  return [entity, ...entity.children.flatMap(flatten)]
}

/** An app may share its name with a node, or with the cluster, so there can be more than one. */
export function findEntities(root: HealthEntity, id: string): HealthEntity[] {
  return flatten(root).filter((entity) => entity.id === id)
}

/** The reports that are not ok, here and below: lost quorums, other errors, then warnings, each oldest first. */
export function problemsOf(entities: HealthEntity[]): Problem[] {
  const urgency = ({ report }: Problem): number =>
    Number(report.state === 'error') + Number(isManagers(report, 'Quorum'))
  return [...new Set(entities.flatMap(flatten))]
    .flatMap((entity) => entity.reports.filter(({ state }) => state !== 'ok').map((report) => ({ entity, report })))
    .sort((a, b) => urgency(b) - urgency(a) || a.report.since - b.report.since)
}

export function isManagers({ source, property }: HealthReport, name: string): boolean {
  return source === 'System.Manager' && property === name
}

/** The policy that a report is about, if it is about one. */
export function policyOf({ source, property }: HealthReport): string | undefined {
  return source === 'System.Policies' ? /^Policy (.+): /.exec(property)?.[1] : undefined
}

/** One cause is often reported many times: by every partition on a lost node, or by every node for one policy. */
export function groupAlike(problems: Problem[]): Map<string, [Problem, ...Problem[]]> {
  const groups = new Map<string, [Problem, ...Problem[]]>()
  for (const problem of problems) {
    const { entity, report } = problem
    const subject =
      policyOf(report) ?? (isManagers(report, 'Quorum') ? 'quorum' : [report.property, report.description])
    const app = isManagers(report, 'Replicas') ? undefined : placeOf(entity).app
    const key = JSON.stringify([entity.kind, app, report.source, report.state, subject])
    const group = groups.get(key)
    if (group) group.push(problem)
    else groups.set(key, [problem])
  }
  return groups
}

/** What an entity's id names. */
export function placeOf({ kind, id }: HealthEntity): {
  app?: string
  service?: string
  partition?: string
  node?: string
} {
  if (kind === 'cluster') return {}
  if (kind === 'node') return { node: id }
  const [path = id, node] = id.split('@')
  const [app, service, index] = path.split('/')
  return { app, service, partition: index === undefined ? undefined : path, node }
}

export function pageOf(entity: HealthEntity): string {
  const { app, service, partition, node } = placeOf(entity)
  if (partition !== undefined) return routes.partition({ id: partition })
  if (app !== undefined) return routes.app({ name: app, service })
  return node === undefined ? routes.overview() : routes.nodes({ node })
}
