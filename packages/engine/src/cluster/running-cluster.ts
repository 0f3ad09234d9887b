import type { ClusterConnection, Settings } from '@ripstop/core'
import type { Environment } from '../environment.js'
import type { Front } from '../routing/front.js'

export interface EmbeddedOptions {
  /** The world of one part: a node (whose disk is its own folder), `manager` or `gateway`. */
  environmentOf(name: string): Environment
  /** The names of the node folders that exist. */
  listNodeFolders(): Promise<string[]>
  /** For a new cluster; an existing one keeps its nodes. */
  nodeCount: number
  /** Accepted with the `admin` scope, under the id `root`, and never stored. */
  adminToken: string
  settings?: Partial<Settings>
  /** Why the last engine died, and the release that was last entered. */
  crash?: { reason: string; release?: number }
}

export interface RunningCluster extends ClusterConnection {
  front: Front
  /** Logs an error that user code left uncaught, or a line that it printed, against the release's app if known. */
  logFromApp(release: number | undefined, level: 'info' | 'warn' | 'error', message: string): void
  /** Drains calls, runs the closing hooks and closes the files. `drainedMs` of the drain time is spent already. */
  stop(drainedMs?: number): Promise<void>
}

/** What the simulator needs on top: the parts can die one by one, with no hook run and no notice given. */
export interface EmbeddedCluster extends RunningCluster {
  /** Resolves once the node's disk operations have settled. With `isNoticed` the manager hears of it at once. */
  crashNode(name: string, isNoticed: boolean): Promise<void>
  startNode(name: string): Promise<void>
  isNodeRunning(name: string): boolean
  restartManager(): Promise<void>
  /** As `kill -9` of the whole process. Start a new cluster on the same disks afterwards. */
  crash(): Promise<void>
}
