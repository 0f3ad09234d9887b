import { RipstopError, type Fault } from '@ripstop/core'
import type { ReplicaRef } from '../backend.js'
import { requireReplica, requireStateful } from '../manager/commands/moves.js'
import type { ManagerContext } from '../manager/context.js'
import type { Progress } from '../manager/operations.js'
import type { Elections } from '../manager/partitions/elections.js'
import { hasWriteQuorum, quorumShortfall, votersOf } from '../manager/partitions/quorum.js'
import { whyNotServing, whyNotWhole } from '../manager/partitions/waits.js'
import { includes, replicasOf } from '../membership/records.js'
import { majorityOf } from '../storage/node-folders.js'

/** A fault that has been set off. One that lasts has `heal`. */
export interface Injection {
  progress?: Progress
  heal?: () => void | Promise<void>
  /** What it acts on is gone, so there is nothing left to heal. */
  isMoot?: () => boolean
}

export function requireConfirmation(isConfirmed: boolean, harm: string): void {
  if (!isConfirmed) throw new RipstopError('conflict', harm)
}

export function injectIntoPartition(
  context: ManagerContext,
  elections: Elections,
  fault: Extract<Fault, { partition: string }>,
  isConfirmed: boolean,
): Injection {
  const { map, records, view } = context
  const { partition: id } = fault
  const latest = (): ReturnType<typeof map.requirePartition> => map.requirePartition(id)
  const cause = 'an injected fault'
  const record = 'node' in fault ? latest() : requireStateful(context, id)
  const isLive = (replica: ReplicaRef): boolean => view.isLive(record, replica)

  if ('node' in fault) {
    const replica = requireReplica(context, record, fault.node)
    if (fault.kind === 'restart-replica') {
      if (!isLive(replica)) throw new RipstopError('invalidOperation', `The replica of ${id} on ${fault.node} is down`)
      const restarts = { ...record.restarts, [replica.id]: (record.restarts?.[replica.id] ?? 0) + 1 }
      records.put('partitions', id, { ...record, restarts, cause })
      const isBack = (): boolean => !includes(replicasOf(latest()), replica.id) || view.isReady(latest(), replica)
      return {
        progress: () => (isBack() ? whyNotServing(context, latest()) : `the replica on ${fault.node} to open again`),
      }
    }
    const isSafe =
      view.serviceOf(record).kind === 'stateless' ||
      view.hasSharedLog(record) ||
      hasWriteQuorum(record, (other) => other.id !== replica.id && !view.isLost(record, other))
    if (!isSafe)
      requireConfirmation(isConfirmed, `This erases a copy of ${id} that its quorum needs, so its state may be lost`)
    records.put('partitions', id, { ...record, erased: [...(record.erased ?? []), replica.id], cause })
    const isReplaced = (): boolean => !includes(replicasOf(latest()), replica.id)
    const progress: Progress = () => {
      if (quorumShortfall(view, latest())) return undefined
      return isReplaced() ? whyNotServing(context, latest()) : whyNotWhole(context, latest())
    }
    return { progress }
  }

  if (view.hasSharedLog(record))
    throw new RipstopError(
      'invalidOperation',
      `PostgreSQL holds the log of ${id}, so it has no quorum or copy of its own to lose`,
    )
  if (fault.kind === 'data-loss') {
    const survivor =
      fault.extent === 'partial'
        ? record.members.findLast((member) => isLive(member) && member.id !== record.primary?.id)
        : undefined
    requireConfirmation(
      isConfirmed,
      survivor
        ? `This erases all copies of ${id} but one, which may lack its latest writes`
        : `This erases all the state of ${id}`,
    )
    records.put('partitions', id, elections.restartFrom(record, survivor, true, 'a data loss was injected'))
    return { progress: () => whyNotServing(context, latest()) }
  }

  if (!view.serviceOf(record).persisted)
    throw new RipstopError('invalidOperation', `${id} is volatile, so for it a quorum loss is a data loss`)
  if (record.stopped) throw new RipstopError('invalidOperation', `The quorum of ${id} has been taken away already`)
  const voters = votersOf(record).sort(
    (a, b) => Number(a.id === record.primary?.id) - Number(b.id === record.primary?.id),
  )
  const stopped = voters.slice(0, voters.length - majorityOf(record.members.length) + 1).map((replica) => replica.id)
  records.put('partitions', id, { ...record, stopped, cause })
  const isMoot = (): boolean => map.partitions.get(id)?.stopped !== stopped
  return {
    progress: () => (latest().primary && latest().stopped ? `${id} to lose its primary` : undefined),
    isMoot,
    heal() {
      if (!isMoot()) records.put('partitions', id, { ...latest(), stopped: undefined })
    },
  }
}
