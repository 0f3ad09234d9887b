import type { LogLine, Random, Span } from '@ripstop/core'
import type { Actor, App, Context, Service } from '@ripstop/sdk'
import type { ClusterMap } from '../membership/cluster-map.js'
import type { HealthBoard } from '../membership/health-board.js'
import type { Link } from '../membership/link.js'
import type { OutcomeCount } from '../membership/protocol.js'
import type { ReleaseRecord } from '../membership/records.js'
import type { AppPolicies } from '../policies/app-policies.js'
import type { Router } from '../routing/router.js'
import type { StateHost } from '../state/state-host.js'
import type { StoreChange } from '../state/store.js'

/** One service of one release, as one node evaluated it. */
export interface Code {
  readonly release: ReleaseRecord
  readonly app: App
  readonly definition: Service | Actor
  readonly appInfo: Context['app']
  readonly outcomes: OutcomeCount
  /** Marks this release as the one that runs now. */
  enter(): void
}

export interface Redactor {
  /** Blanks out the app's secrets. */
  redact(text: string): string
}

/** What services and actors need from their replica and its node. */
export interface ReplicaHost extends StateHost, Redactor {
  readonly node: string
  readonly app: string
  readonly service: string
  readonly partition: Context['partition']
  readonly random: Random
  readonly map: ClusterMap
  readonly link: Link
  readonly router: Router
  readonly policies: AppPolicies
  readonly health: HealthBoard
  /** False while a new secondary is being filled. */
  isReadable(): boolean
  log(level: LogLine['level'], message: string, data?: string): void
  span(span: Span): void
  watch(listener: (changes: StoreChange[]) => void): () => void
}
