import type { HealthEntity } from '@ripstop/core'
import type { ClusterMap } from '../membership/cluster-map.js'
import { replicasOf, type WatchRecord } from '../membership/records.js'

// Health reports from outside are kept by entity, and count only while that very entity exists.

export type EntityName = Pick<HealthEntity, 'kind' | 'id'>

export function watchKey({ kind, id }: EntityName): string {
  return `${kind} ${id}`
}

/** Nothing, if there is no such entity. */
export function identityOf(map: ClusterMap, entity: EntityName): WatchRecord['identity'] | undefined {
  const { kind, id } = entity
  if (kind === 'cluster') return id === 'cluster' ? id : undefined
  if (kind === 'node') return map.nodes.get(id)?.name
  if (kind === 'app') return map.apps.get(id)?.lineage
  if (kind !== 'replica') return map.partitions.get(kind === 'service' ? `${id}/0` : id)?.uid
  const { partition = '', node } = placeOf(entity)
  const record = map.partitions.get(partition)
  return record && replicasOf(record).findLast((replica) => replica.node === node)?.id
}

export function placeOf({ kind, id }: EntityName): { app?: string; partition?: string; node?: string } {
  if (kind === 'cluster') return {}
  if (kind === 'node') return { node: id }
  const [app] = id.split('/')
  if (kind === 'app' || kind === 'service') return { app }
  const [, partition = id, node] = /^(.*)@(.*)$/.exec(id) ?? []
  return { app, partition, node }
}

export function storedReportsOf(map: ClusterMap, entity: EntityName): WatchRecord['reports'] {
  const watch = map.watches.size > 0 ? map.watches.get(watchKey(entity)) : undefined
  return watch && watch.identity === identityOf(map, entity) ? watch.reports : []
}
