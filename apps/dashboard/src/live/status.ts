'use client'
import type { Progress, StatusFrame } from '@ripstop/control/types'
import type { ClusterStatus, PartitionStatus } from '@ripstop/core'
import { namesOf, type ClusterNames } from '@/lib/names'
import { Store, useStore } from '@/lib/store'
import { observeServerTime } from './server-clock'
import { subscribe } from './socket'

export const clusterStatus = new Store<ClusterStatus | undefined>(undefined)
export const clusterNames = new Store<ClusterNames>({ nodes: [], apps: [], services: {} })

function withProgress(partition: PartitionStatus, progress: Progress | undefined): PartitionStatus {
  if (!progress) return partition
  const replicas = partition.replicas.map((replica, index) => {
    const [sequence, lag] = progress[index] ?? [replica.sequence, replica.lag]
    return { ...replica, sequence, lag }
  })
  return { ...partition, replicas }
}

/** Partitions that did not change keep their identity, so memoised rows are not rendered again. */
function applyFrame(previous: ClusterStatus | undefined, { status, isPartial, progress }: StatusFrame): ClusterStatus {
  if (!isPartial) return status
  for (const app of status.apps) {
    const before = previous?.apps.find(({ name }) => name === app.name)
    for (const service of app.services) {
      const changed = new Map(service.partitions.map((partition) => [partition.id, partition]))
      const known = before?.services.find(({ name }) => name === service.name)?.partitions
      if (known)
        service.partitions = known.map(
          (partition) => changed.get(partition.id) ?? withProgress(partition, progress?.[partition.id]),
        )
    }
  }
  return status
}

export function followStatus(): () => void {
  return subscribe('status', (frame) => {
    observeServerTime(frame.status.at)
    const status = applyFrame(clusterStatus.get(), frame)
    const names = namesOf(status)
    if (JSON.stringify(names) !== JSON.stringify(clusterNames.get())) clusterNames.set(names)
    clusterStatus.set(status)
  })
}

/** The live status. The frame shows no page before the first one has come. */
export function useCluster(): ClusterStatus {
  const status = useStore(clusterStatus)
  if (!status) throw new Error('useCluster works only inside the signed-in frame')
  return status
}
