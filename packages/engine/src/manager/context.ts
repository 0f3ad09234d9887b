import type { Clock, EventInput, Settings } from '@ripstop/core'
import type { Environment } from '../environment.js'
import type { Conditions } from '../faults/conditions.js'
import type { ClusterMap } from '../membership/cluster-map.js'
import type { Link } from '../membership/link.js'
import type { Requests } from '../routing/requests.js'
import type { BlobKeeper } from './blob-keeper.js'
import type { Operations } from './operations.js'
import type { Loads } from './partitions/placement.js'
import type { Records } from './records.js'
import type { Roster } from './roster.js'
import type { View } from './view.js'

/** The process that runs an embedded cluster's nodes. */
export interface NodeHost {
  readonly conditions: Conditions
  isNodeRunning(name: string): boolean
  startNode(name: string): Promise<void>
  /** No hook runs. The manager is told at once. */
  stopNode(name: string): Promise<void>
  /** Stops it for good, and deletes its files. */
  eraseNode(name: string): Promise<void>
}

/** What the manager's parts share. */
export interface ManagerContext {
  readonly mode: 'embedded' | 'postgres'
  readonly environment: Environment
  readonly clock: Clock
  readonly settings: Settings
  readonly records: Records
  /** The draft. */
  readonly map: ClusterMap
  readonly roster: Roster
  readonly view: View
  readonly loads: Loads
  readonly operations: Operations
  readonly link: Link
  readonly requests: Requests
  readonly blobs: BlobKeeper
  readonly host: NodeHost | undefined
  emit(event: EventInput): void
  markStatusChanged(): void
}
