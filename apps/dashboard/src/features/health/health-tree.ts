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

/** The reports that are not ok, on these entities and below them: errors first, and the oldest of each first. */
export function problemsOf(entities: HealthEntity[]): Problem[] {
  const isError = ({ report }: Problem): number => Number(report.state === 'error')
  return [...new Set(entities.flatMap(flatten))]
    .flatMap((entity) => entity.reports.filter(({ state }) => state !== 'ok').map((report) => ({ entity, report })))
    .sort((a, b) => isError(b) - isError(a) || a.report.since - b.report.since)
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
