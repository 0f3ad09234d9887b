import type { ReplicaRef } from '../../backend.js'
import { includes, type PartitionRecord } from '../../membership/records.js'
import type { ManagerContext } from '../context.js'
import { cheapest, placeReplicas } from './placement.js'
import { answersOf, compareLogs, hasWriteQuorum, isProvablyComplete, votersOf, type Answer } from './quorum.js'

/** A silent node may only be cut off. A volatile partition gives up its copy there after this many lease times. */
export const VOLATILE_PATIENCE_LEASES = 10

/** Decides who leads each partition, and when it is safe to say so. Each method gives the next record, if any. */
export class Elections {
  /** By partition, on the monotonic clock. */
  private readonly underWay = new Map<string, { epoch: number; startedAt: number; leaseEnd?: number }>()

  constructor(private readonly context: ManagerContext) {}

  forget(partition: string): void {
    this.underWay.delete(partition)
  }

  /** For a partition with a primary. */
  depose(record: PartitionRecord): PartitionRecord | undefined {
    const { view, roster } = this.context
    const primary = record.primary as ReplicaRef
    const resigned = view.reportOf(primary)?.resigned
    const presence = roster.of(primary.node)
    if (resigned?.epoch === record.epoch) return { ...withoutPrimary(record, resigned.cause), deposed: undefined }
    if (presence.status !== 'up') return withoutPrimary(record, `${primary.node} is down`)
    if (presence.incarnation !== record.primaryIncarnation) return withoutPrimary(record, `${primary.node} restarted`)
    if (!view.isLive(record, primary)) return withoutPrimary(record, `the replica on ${primary.node} is gone`)
    if (view.hasSharedLog(record) || hasWriteQuorum(record, (replica) => view.isLive(record, replica))) return undefined
    return withoutPrimary(record, 'too many replicas are down')
  }

  /** For a partition with members and no primary. */
  elect(record: PartitionRecord): PartitionRecord | undefined {
    const { view, clock, settings } = this.context
    const live = votersOf(record).filter((replica) => view.isLive(record, replica))
    const answers = answersOf(view, record)
    const hasAllAnswers = answers.length === live.length
    // A moment's wait for the rest lets the best of them win, and not only the quickest.
    if (!hasAllAnswers && clock.monotonic() - this.electionOf(record).startedAt < 2 * settings.heartbeatMs)
      return undefined
    if (view.hasSharedLog(record)) return live.length === 0 ? emptied(record) : this.crown(record, answers)
    if (hasWriteQuorum(record, (replica) => includes(answers, replica.id))) {
      const isComplete = (candidate: Answer): boolean =>
        isProvablyComplete(
          record,
          answers.filter((other) => compareLogs(other, candidate) <= 0),
        )
      return this.crown(record, answers.filter(isComplete))
    }
    if (!hasAllAnswers || hasWriteQuorum(record, (replica) => !this.isGoneForGood(record, replica))) return undefined
    const isComplete = isProvablyComplete(record, answers)
    if (!isComplete && view.serviceOf(record).persisted) return undefined
    // A volatile copy that may lack writes would bring back what was deleted, which is worse than starting empty.
    const survivor = isComplete ? mostAdvanced(answers) : undefined
    return this.restartFrom(record, survivor, !isComplete, 'too many replicas were lost')
  }

  /** For a partition with no members: it begins with empty copies, once all of them are there. */
  found(record: PartitionRecord): PartitionRecord | undefined {
    const { view } = this.context
    const available = view.availableNodes(record).map(({ name }) => name)
    const staying = record.learners.filter(
      (learner) => available.includes(learner.node) && view.isLive(record, learner),
    )
    const added = placeReplicas(this.context, record, staying, view.targetOf(record) - staying.length)
    if (added.length > 0 || staying.length < record.learners.length)
      return { ...record, learners: [...staying, ...added] }
    const needed = Math.min(view.minOf(record), record.recovery ? available.length : Infinity)
    if (staying.length < needed || !staying.every((learner) => view.reportOf(learner)?.log)) return undefined
    const founded = { ...record, members: staying, learners: [], setVersion: record.setVersion + 1 }
    const led = this.crown(founded, staying)
    return led && { ...led, epoch: record.epoch + 1 }
  }

  /** Goes on from one copy, or from none. Every other copy is dropped, since it may hold what this one does not. */
  restartFrom(
    record: PartitionRecord,
    survivor: ReplicaRef | undefined,
    isDataLost: boolean,
    cause: string,
  ): PartitionRecord {
    const { id, app } = record
    const { kind, persisted } = this.context.view.serviceOf(record)
    const source = survivor ? `the copy on ${survivor.node}` : 'nothing'
    this.context.emit({
      type: 'reconfiguration',
      severity: isDataLost && persisted ? 'error' : 'warning',
      app,
      partition: id,
      message: `${id} is rebuilt from ${source}, as ${cause}${isDataLost ? '. Acknowledged writes may be lost' : ''}`,
    })
    const needsRepair = kind === 'stateful' && (isDataLost || record.recovery?.isDataLost === true)
    return {
      ...emptied(withoutPrimary(record, cause)),
      members: survivor ? [{ id: survivor.id, node: survivor.node }] : [],
      recovery: { isDataLost: needsRepair, isRebuilt: false },
    }
  }

  private crown(record: PartitionRecord, candidates: ReplicaRef[]): PartitionRecord | undefined {
    const { view, map, loads, roster } = this.context
    const available = view.availableNodes(record).map(({ name }) => name)
    const domain = map.apps
      .get(record.app)
      ?.upgrade?.domains.find(({ step }) => step === 'movingPrimaries' || step === 'restarting')
    const winner = cheapest(candidates, (candidate) => [
      candidate.id !== record.successor,
      !includes(record.members, candidate.id),
      view.reportOf(candidate)?.resigned?.epoch === record.epoch - 1,
      !view.isReady(record, candidate),
      !available.includes(candidate.node) || candidate.id === record.eviction?.replica,
      domain !== undefined && map.isInDomain(candidate.node, domain.name),
      ...loads.of('primaries', candidate.node, record),
    ])
    if (!winner || !this.isDeposedFenced(record)) return undefined
    this.underWay.delete(record.id)
    const primary = { id: winner.id, node: winner.node }
    return {
      ...record,
      primary,
      primaryIncarnation: roster.of(winner.node).incarnation,
      deposed: undefined,
      successor: undefined,
    }
  }

  /** The last primary can serve no more reads: it has stepped down, is known dead, or its lease is over. */
  private isDeposedFenced(record: PartitionRecord): boolean {
    const { view, roster, records, clock, mode } = this.context
    const { deposed } = record
    if (!deposed) return true
    const presence = roster.of(deposed.node)
    if (presence.incarnation === deposed.incarnation) {
      if (presence.isDead || view.reports.get(deposed.id)?.log?.epoch === record.epoch) return true
      // Across machines, a new start under the same name does not prove that the old process is gone.
    } else if (presence.incarnation > deposed.incarnation && mode === 'embedded') return true
    // A lease that is granted once the new epoch is published comes with the order to step down.
    if (records.durable.partitions.get(record.id)?.epoch !== record.epoch) return false
    const election = this.electionOf(record)
    election.leaseEnd ??= roster.leaseEndOf(deposed.node)
    return clock.monotonic() >= election.leaseEnd
  }

  private isGoneForGood(record: PartitionRecord, replica: ReplicaRef): boolean {
    const { view, roster, clock, settings } = this.context
    if (view.isLost(record, replica)) return true
    const { status, isDead, changedAt } = roster.of(replica.node)
    if (view.serviceOf(record).persisted || status === 'up') return false
    return isDead || clock.monotonic() - changedAt >= VOLATILE_PATIENCE_LEASES * settings.leaseMs
  }

  private electionOf({ id, epoch }: PartitionRecord): { startedAt: number; leaseEnd?: number } {
    let election = this.underWay.get(id)
    if (election?.epoch !== epoch)
      this.underWay.set(id, (election = { epoch, startedAt: this.context.clock.monotonic() }))
    return election
  }
}

export function mostAdvanced(answers: Answer[]): Answer | undefined {
  return answers.toSorted(compareLogs).at(-1)
}

function withoutPrimary(record: PartitionRecord, cause: string): PartitionRecord {
  const { primary, primaryIncarnation: incarnation = 0 } = record
  const deposed = primary ? { ...primary, incarnation } : record.deposed
  return { ...record, epoch: record.epoch + 1, primary: undefined, primaryIncarnation: undefined, deposed, cause }
}

function emptied(record: PartitionRecord): PartitionRecord {
  const cleared = { previousMembers: undefined, successor: undefined, eviction: undefined, stopped: undefined }
  return { ...record, ...cleared, members: [], learners: [], setVersion: record.setVersion + 1 }
}
