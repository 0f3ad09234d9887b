import type { LogStatus, ReplicaRef } from '../../backend.js'
import type { PartitionRecord } from '../../membership/records.js'
import { majorityOf } from '../../storage/node-folders.js'
import type { View } from '../view.js'

/** A member that has promised the record's epoch, with where its log ended then. */
export interface Answer extends ReplicaRef {
  log: LogStatus
}

function setsOf({ members, previousMembers }: PartitionRecord): ReplicaRef[][] {
  return previousMembers ? [members, previousMembers] : [members]
}

export function votersOf(record: PartitionRecord): ReplicaRef[] {
  return [
    ...new Map(
      setsOf(record)
        .flat()
        .map((replica) => [replica.id, replica]),
    ).values(),
  ]
}

export function answersOf(view: View, record: PartitionRecord): Answer[] {
  return votersOf(record).flatMap((replica) => {
    const log = view.reportOf(replica)?.log
    return log?.epoch === record.epoch && view.isLive(record, replica) ? [{ ...replica, log }] : []
  })
}

export function compareLogs({ log: a }: Answer, { log: b }: Answer): number {
  return a.lastEpoch - b.lastEpoch || a.lastSequence - b.lastSequence
}

/** Whether the replicas that pass the test could commit. */
export function hasWriteQuorum(record: PartitionRecord, counts: (replica: ReplicaRef) => boolean): boolean {
  return setsOf(record).every((set) => set.filter(counts).length >= majorityOf(set.length))
}

/**
 * Whether every committed record must be on one of these: they meet every possible write quorum. A copy that may
 * have lost the end of its log vouches for nothing, unless every member has answered.
 */
export function isProvablyComplete(record: PartitionRecord, answers: Answer[]): boolean {
  return setsOf(record).every((set) => {
    const own = answers.filter((answer) => set.some(({ id }) => id === answer.id))
    const sound = own.filter(({ log }) => !log.isSuspect)
    return own.length === set.length || sound.length > set.length - majorityOf(set.length)
  })
}

/** Set in quorum loss: `count` of `nodes` must come back. With too few nodes listed, only recovery can end it. */
export function quorumShortfall(view: View, record: PartitionRecord): { count: number; nodes: string[] } | undefined {
  if (record.primary || record.members.length === 0 || view.serviceOf(record).kind === 'stateless') return undefined
  if (view.hasSharedLog(record)) return undefined
  const isLive = (replica: ReplicaRef): boolean => view.isLive(record, replica)
  const voters = votersOf(record)
  const answers = answersOf(view, record)
  const isUnprovable = answers.length === voters.filter(isLive).length && !isProvablyComplete(record, answers)
  const lacking = setsOf(record).map((set) => majorityOf(set.length) - set.filter(isLive).length)
  const count = Math.max(...lacking, isUnprovable ? 1 : 0)
  const away = voters.filter((replica) => !isLive(replica) && !view.isLost(record, replica))
  return count > 0 ? { count, nodes: away.map(({ node }) => node) } : undefined
}
