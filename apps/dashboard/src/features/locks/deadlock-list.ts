import type { StoredEvent } from '@ripstop/control/types'
import type { DeadlockView, PartitionLocks } from '@ripstop/core'

/** A primary knows the cycles of its latest deadlocks over locks. Of any other, there is only what its event says. */
export type Deadlock = { key: string; partition: string; at: number } & (DeadlockView | { message: string })

/** Newest first. Events fill in the time before the oldest deadlock that their partition's primary remembers. */
export function listDeadlocks(
  partitions: readonly Pick<PartitionLocks, 'partition' | 'deadlocks'>[],
  events: readonly Pick<StoredEvent, 'id' | 'at' | 'partition' | 'message'>[],
): Deadlock[] {
  const remembered = partitions.flatMap(({ partition, deadlocks }) =>
    deadlocks.map((deadlock) => ({ ...deadlock, partition, key: `${partition}#${deadlock.victim}@${deadlock.at}` })),
  )
  const forgotten = events.flatMap(({ id, at, partition, message }) =>
    partition === undefined || remembered.some((known) => known.partition === partition && known.at <= at)
      ? []
      : { key: String(id), at, partition, message },
  )
  return [...remembered, ...forgotten].sort((a, b) => b.at - a.at)
}
