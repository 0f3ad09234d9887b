import { RipstopError, suggestName } from '@ripstop/core'
import { ALL_DOMAINS } from './records.js'
import type {
  AppRecord,
  Change,
  NodeRecord,
  PartitionRecord,
  ReleaseRecord,
  ServiceRecord,
  TableName,
  Tables,
} from './records.js'

type Maps = { readonly [Name in TableName]: Map<string, Tables[Name]> }

const TABLE_NAMES = [
  'nodes',
  'apps',
  'releases',
  'partitions',
  'tokens',
  'rules',
  'history',
  'chaosRuns',
  'watches',
  'counters',
] as const

/** The cluster's records, and the questions that everyone asks of them. */
export class ClusterMap implements Maps {
  readonly nodes: Maps['nodes'] = new Map()
  readonly apps: Maps['apps'] = new Map()
  readonly releases: Maps['releases'] = new Map()
  readonly partitions: Maps['partitions'] = new Map()
  readonly tokens: Maps['tokens'] = new Map()
  readonly rules: Maps['rules'] = new Map()
  readonly history: Maps['history'] = new Map()
  readonly chaosRuns: Maps['chaosRuns'] = new Map()
  readonly watches: Maps['watches'] = new Map()
  readonly counters: Maps['counters'] = new Map()

  apply([table, key, record]: Change): void {
    if (record === undefined) this[table].delete(key)
    else (this[table] as Map<string, unknown>).set(key, record)
  }

  contents(): Change[] {
    return TABLE_NAMES.flatMap((table) => [...this[table]].map(([key, record]) => [table, key, record] as Change))
  }

  release(id: number | undefined): ReleaseRecord | undefined {
    return this.releases.get(String(id))
  }

  serviceOf({ app, service }: PartitionRecord): ServiceRecord | undefined {
    return this.apps.get(app)?.services.find(({ name }) => name === service)
  }

  /** The code that a service should run on a node. A service that only one side of an upgrade has runs that side. */
  releaseFor({ app, service }: PartitionRecord, node: string): ReleaseRecord | undefined {
    const record = this.apps.get(app)
    if (!record) return undefined
    const { upgrade } = record
    const isUpgraded = upgrade?.upgraded.some((domain) => this.isInDomain(node, domain))
    const candidates = upgrade
      ? isUpgraded
        ? [upgrade.to, upgrade.from]
        : [upgrade.from, upgrade.to]
      : [record.release]
    const release = candidates
      .map((id) => this.release(id))
      .find((candidate) => candidate?.manifest.services.some(({ name }) => name === service))
    return release?.quarantine === undefined ? release : undefined
  }

  isInDomain(node: string, domain: string): boolean {
    return domain === ALL_DOMAINS || this.nodes.get(node)?.upgradeDomain === domain
  }

  requireApp(name: string): AppRecord {
    return this.apps.get(name) ?? refuseUnknown('app', name, this.apps.keys())
  }

  requireService(app: string, name: string): ServiceRecord {
    const { services } = this.requireApp(app)
    return (
      services.find((service) => service.name === name) ??
      refuseUnknown(
        `service or actor type in ${app}`,
        name,
        services.map((service) => service.name),
      )
    )
  }

  requirePartition(id: string): PartitionRecord {
    const record = this.partitions.get(id)
    if (record) return record
    if (id.includes('/')) refuseUnknown('partition', id, this.partitions.keys())
    throw new RipstopError('notFound', `There is no partition called "${id}". Name one as APP/SERVICE/INDEX`)
  }

  requireNode(name: string): NodeRecord {
    return this.nodes.get(name) ?? refuseUnknown('node', name, this.nodes.keys())
  }

  partitionsOf(app: string, service?: string): PartitionRecord[] {
    const matches = (partition: PartitionRecord): boolean =>
      partition.app === app && (service === undefined || partition.service === service)
    return [...this.partitions.values()].filter(matches)
  }
}

export function refuseUnknown(what: string, name: string, known: Iterable<string>): never {
  const shown = name.slice(0, 200)
  const suggestion = suggestName(shown, known)
  throw new RipstopError(
    'notFound',
    `There is no ${what} called "${shown}"${suggestion ? `. Did you mean "${suggestion}"?` : ''}`,
  )
}
