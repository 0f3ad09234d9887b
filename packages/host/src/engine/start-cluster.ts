import { readdir } from 'node:fs/promises'
import { join } from 'node:path'
import { DEFAULT_SETTINGS } from '@ripstop/core'
import { type RunningCluster, startEmbeddedCluster } from '@ripstop/engine'
import { createDisk } from '../environment/disk.js'
import { watchFreeSpace } from '../environment/free-space.js'
import { InProcessNetwork } from '../environment/network.js'
import type { SharedEnvironment } from '../environment/real-environment.js'
import { unlessMissing } from '../files.js'
import { startControlSide } from '../postgres/control-side.js'
import { startNodeSide } from '../postgres/node-side.js'
import type { EngineData } from './protocol.js'

/** Starts the kind of cluster that the configuration names. `restart` asks the supervisor for a new engine. */
export function startCluster(
  { cluster, settings, crash }: EngineData,
  shared: SharedEnvironment,
  restart: (error: unknown) => void,
): Promise<RunningCluster> {
  const surroundings = { shared, settings: { ...DEFAULT_SETTINGS, ...settings }, restart }
  if (cluster.mode === 'node') return startNodeSide(cluster, surroundings, crash)
  if (cluster.mode === 'control') return startControlSide(cluster, surroundings)
  const { dataFolder, nodeCount, adminToken } = cluster
  const nodesFolder = join(dataFolder, 'nodes')
  const network = new InProcessNetwork()
  return startEmbeddedCluster({
    environmentOf(name) {
      const isNode = name !== 'manager' && name !== 'gateway'
      const folder = join(isNode ? nodesFolder : dataFolder, name)
      return { ...shared, network, disk: createDisk(folder, dataFolder), isDiskLow: watchFreeSpace(folder) }
    },
    async listNodeFolders() {
      const entries = (await unlessMissing(readdir(nodesFolder, { withFileTypes: true }))) ?? []
      // A node's folder may be a link to another disk.
      return entries.filter((entry) => !entry.isFile()).map((entry) => entry.name)
    },
    nodeCount,
    adminToken,
    settings,
    crash,
  })
}
