import { RipstopError, suggestName } from '@ripstop/core'
import type { AppStatus } from '@ripstop/core'
import type { Connection } from './connection.js'

const MAX_NAMES_LISTED = 10

export function unknownName(what: string, name: string, known: string[]): RipstopError {
  const suggestion = suggestName(name, known)
  const hint = suggestion
    ? ` Did you mean ${JSON.stringify(suggestion)}?`
    : known.length > 0 && known.length <= MAX_NAMES_LISTED
      ? ` Choose from ${known.join(', ')}.`
      : ''
  return new RipstopError('notFound', `There is no ${what} called ${JSON.stringify(name)}.${hint}`)
}

export function findNamed<Item extends { name: string }>(what: string, name: string, items: Item[]): Item {
  const item = items.find((candidate) => candidate.name === name)
  if (item) return item
  const known = items.map((other) => other.name)
  throw unknownName(what, name, known)
}

export async function findApp(cluster: Connection, name: string): Promise<AppStatus> {
  return findNamed('app', name, (await cluster.patiently(() => cluster.api.status.query())).apps)
}

/** A place given as `shop`, `shop/Bank` or `shop/Bank/0`. */
export function parsePlace(place: string | undefined): { app?: string; service?: string; partition?: string } {
  const parts = place?.split('/').length ?? 0
  return parts > 2 ? { partition: place } : parts === 2 ? { service: place } : { app: place }
}

/** The refusal for a place or a node that the cluster does not have now. History may still know it. */
export async function checkNames(
  cluster: Connection,
  place: string | undefined,
  node: string | undefined,
): Promise<RipstopError | undefined> {
  if (place === undefined && node === undefined) return undefined
  const { apps, nodes } = await cluster.patiently(() => cluster.api.status.query())
  const places = apps.flatMap((app) => [
    app.name,
    ...app.services.flatMap(({ name, partitions }) => [`${app.name}/${name}`, ...partitions.map(({ id }) => id)]),
  ])
  const nodeNames = nodes.map(({ name }) => name)
  if (place !== undefined && !places.includes(place)) return unknownName('app, service or partition', place, places)
  return node !== undefined && !nodeNames.includes(node) ? unknownName('node', node, nodeNames) : undefined
}
