import type { ClusterStatus, PartitionStatus } from '@ripstop/core'
import type { Progress, StatusFrame } from './protocol.js'

/** A partition as JSON, in two parts: under load its progress changes all the time, and the rest hardly ever. */
interface Fingerprint {
  progress: string
  rest: string
}

function progressOf({ replicas }: PartitionStatus): Progress {
  return replicas.map(({ sequence, lag }) => [sequence, lag])
}

function fingerprintOf(partition: PartitionStatus): Fingerprint {
  const replicas = partition.replicas.map((replica) => ({ ...replica, sequence: 0, lag: 0 }))
  return { progress: JSON.stringify(progressOf(partition)), rest: JSON.stringify({ ...partition, replicas }) }
}

/** Works out what a watcher that has the previous status lacks of the next. */
export class StatusChanges {
  private partitions = new Map<string, Fingerprint>()

  get partitionCount(): number {
    return this.partitions.size
  }

  /** Gives nothing when partitions have come or gone. */
  advanceTo(status: ClusterStatus): Pick<StatusFrame, 'status' | 'progress'> | undefined {
    const previous = this.partitions
    const current = (this.partitions = new Map<string, Fingerprint>())
    const progress: Record<string, Progress> = {}
    function isSentWhole(partition: PartitionStatus): boolean {
      const [before, now] = [previous.get(partition.id), fingerprintOf(partition)]
      current.set(partition.id, now)
      if (now.rest !== before?.rest) return true
      if (now.progress !== before.progress) progress[partition.id] = progressOf(partition)
      return false
    }
    const apps = status.apps.map((app) => ({
      ...app,
      services: app.services.map((service) => ({ ...service, partitions: service.partitions.filter(isSentWhole) })),
    }))
    const isSameSet = current.size === previous.size && [...current.keys()].every((id) => previous.has(id))
    return isSameSet ? { status: { ...status, apps }, progress } : undefined
  }
}
