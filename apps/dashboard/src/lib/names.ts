import type { ClusterStatus } from '@ripstop/core'
import { routes } from './routes'

/** What there is to link to. Unlike the status, it seldom changes. */
export interface ClusterNames {
  nodes: string[]
  apps: string[]
  /** `app/Service`, with its number of partitions. */
  services: Record<string, number>
}

/** Plain text, or with `href` a name. */
export interface TextPart {
  text: string
  href?: string
}

/** The platform writes a policy's name in quotes. Any other name is one word, looked for only where one begins. */
const CANDIDATES = /((?<=[Pp]olicy ")[^"]+(?=")|(?<![\w./-])[\w./-]*\w)/

export function namesOf({ nodes, apps }: Pick<ClusterStatus, 'nodes' | 'apps'>): ClusterNames {
  return {
    nodes: nodes.map(({ name }) => name),
    apps: apps.map(({ name }) => name),
    services: Object.fromEntries(
      apps.flatMap((app) => app.services.map(({ name, partitions }) => [`${app.name}/${name}`, partitions.length])),
    ),
  }
}

/** An app's name may be any word, so in a text that is about one `app`, no other's counts. */
function pageOfName(word: string, { nodes, apps, services }: ClusterNames, app?: string): string | undefined {
  if (nodes.includes(word)) return routes.nodes({ node: word })
  if (word === (app ?? word) && apps.includes(word)) return routes.app({ name: word })
  const [, name, service, index] = /^([^/]+)\/([^/]+)(?:\/(0|[1-9]\d*))?$/.exec(word) ?? []
  const partitionCount = services[`${name}/${service}`]
  if (name === undefined || partitionCount === undefined) return undefined
  if (index === undefined) return routes.app({ name, service })
  return Number(index) < partitionCount ? routes.partition({ id: word }) : undefined
}

/** Cuts a text at the names of what the cluster has now. The parts add up to the text. */
export function splitAtNames(text: string, names: ClusterNames, app?: string): TextPart[] {
  const parts: TextPart[] = []
  let plain = ''
  const pieces = text.split(CANDIDATES)
  for (const [index, piece] of pieces.entries()) {
    const isPolicy = app !== undefined && pieces[index - 1] === ' "' && /[Pp]olicy$/.test(pieces[index - 2] ?? '')
    const href = index % 2 === 1 && (isPolicy ? routes.policies({ app, policy: piece }) : pageOfName(piece, names, app))
    if (href) parts.push({ text: plain }, { text: piece, href })
    plain = href ? '' : plain + piece
  }
  return [...parts, { text: plain }]
}
