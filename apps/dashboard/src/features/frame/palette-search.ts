import type { ClusterStatus } from '@ripstop/core'
import { allPartitions } from '@/lib/cluster'
import { routes } from '@/lib/routes'
import { PAGE_GROUPS } from './pages'

export interface Destination {
  kind: string
  label: string
  href: string
}

const MAX_RESULTS = 30
const MAX_ACTOR_TYPES = 12

function destinations(status: ClusterStatus): Destination[] {
  return [
    ...Object.values(PAGE_GROUPS)
      .flat()
      .map(({ label, href }) => ({ kind: 'Page', label, href })),
    ...status.apps.map(({ name }) => ({ kind: 'App', label: name, href: routes.app({ name }) })),
    ...status.nodes.map(({ name }) => ({ kind: 'Node', label: name, href: routes.nodes({ node: name }) })),
    ...status.apps.flatMap((app) =>
      app.services.map(({ name, kind }) => ({
        label: `${app.name}/${name}`,
        ...(kind === 'actor'
          ? { kind: 'Actor type', href: routes.actors({ app: app.name, type: name }) }
          : { kind: 'Service', href: routes.app({ name: app.name, service: name }) }),
      })),
    ),
    ...allPartitions(status).map(({ partition: { id } }) => ({
      kind: 'Partition',
      label: id,
      href: routes.partition({ id }),
    })),
  ]
}

/** What holds every word of `text`, with an exact name first. */
export function findDestinations(status: ClusterStatus, text: string): Destination[] {
  const wanted = text.trim().toLowerCase()
  const words = wanted.split(/\s+/)
  const isExact = ({ label }: Destination): number => Number(label.toLowerCase() === wanted)
  return destinations(status)
    .filter(({ kind, label }) => words.every((word) => `${kind} ${label}`.toLowerCase().includes(word)))
    .sort((a, b) => isExact(b) - isExact(a))
    .slice(0, MAX_RESULTS)
}

/** `Cart alice` and `shop/Cart/alice` look in that type. Other text is the start of an id of any type. */
export function actorSearches(status: ClusterStatus, text: string): { app: string; type: string; prefix: string }[] {
  const wanted = text.trim()
  if (wanted === '') return []
  const types = status.apps.flatMap((app) =>
    app.services
      .filter(({ kind, isDormant }) => kind === 'actor' && !isDormant)
      .map(({ name }) => ({ app: app.name, type: name })),
  )
  const named = types.flatMap(({ app, type }) => {
    const start = [`${app}/${type}/`, `${type}/`, `${type} `].find((form) =>
      wanted.toLowerCase().startsWith(form.toLowerCase()),
    )
    return start === undefined ? [] : [{ app, type, prefix: wanted.slice(start.length) }]
  })
  return (named.length > 0 ? named : types.map((type) => ({ ...type, prefix: wanted }))).slice(0, MAX_ACTOR_TYPES)
}
