import type { ReplicaRef } from '../backend.js'
import { NO_BYTES, RecordType } from '../storage/records.js'
import type { AckMessage, AppendMessage, LogMessage, SnapshotMessage } from './messages.js'
import { FIRST_PATIENCE_TICKS, MAX_PATIENCE_TICKS, type Peer, type PeerContext } from './peer.js'

/** Past this, a slow disk drops what the leader sends rather than hold it all in memory. */
const MAX_BACKLOG_BYTES = 128 * 2 ** 20

/** Takes one epoch's entries from its leader. */
export class Follower implements Peer {
  private leader?: ReplicaRef
  /** The log is the leader's up to here. What is committed is the same everywhere, so it starts there. */
  private matched: number
  /** Where the leader's log ended when it first knew that this node had started. */
  private catchUpTarget?: number
  private snapshot = { transfer: 0, wanted: 0 }
  private isStopped = false
  private silentTicks = 0
  private patienceTicks = FIRST_PATIENCE_TICKS

  constructor(
    private readonly context: PeerContext,
    readonly epoch: number,
  ) {
    this.matched = context.copy.applied
  }

  /** An idle leader would not notice that this copy restarted, so the copy speaks first. */
  greet(leader: ReplicaRef): void {
    if (this.leader) return
    this.leader = leader
    this.acknowledge(true)
    this.context.wantTicks(this)
  }

  receive(from: string, message: LogMessage): void {
    if (!this.leader) {
      this.leader = { id: message.from, node: from }
      this.context.wantTicks(this)
    }
    if (this.context.journal.backlogBytes > MAX_BACKLOG_BYTES) return
    if (message.type === 'log.append') this.append(message)
    else if (message.type === 'log.snapshot') this.install(message)
  }

  tick(): boolean {
    if (this.isStopped || this.catchUpTarget !== undefined) return false
    if (++this.silentTicks >= this.patienceTicks) {
      this.silentTicks = 0
      this.patienceTicks = Math.min(this.patienceTicks * 2, MAX_PATIENCE_TICKS)
      this.acknowledge(true)
    }
    return true
  }

  stop(): void {
    this.isStopped = true
    this.context.copy.abandonSnapshot()
  }

  private append(message: AppendMessage): void {
    const { copy } = this.context
    const { previousSequence, entries } = message
    if (message.followerIncarnation === this.context.incarnation) this.catchUpTarget ??= message.lastSequence
    if (previousSequence > this.matched && copy.epochAt(previousSequence) !== message.previousEpoch) {
      return this.acknowledge(true)
    }
    for (const { epoch, sequence, record } of entries) {
      if (sequence > this.matched && copy.epochAt(sequence) !== epoch)
        copy.write(RecordType.entry, record, epoch, sequence)
    }
    this.matched = Math.max(this.matched, previousSequence + entries.length)
    copy.applyUpTo(Math.min(message.committed, this.matched))
    copy.trim(message.heldByAll)
    if (this.catchUpTarget !== undefined && copy.applied >= this.catchUpTarget) this.context.markBuilt()
    this.acknowledge(false)
  }

  private install({ transfer, index, chunk, covers }: SnapshotMessage): void {
    const { copy } = this.context
    if (transfer < this.snapshot.transfer) return
    if (transfer > this.snapshot.transfer) this.snapshot = { transfer, wanted: 0 }
    const { snapshot } = this
    if (index === snapshot.wanted) {
      snapshot.wanted++
      if (index === 0) copy.write(RecordType.snapshotBegin)
      if (!covers) copy.write(RecordType.snapshotChunk, chunk)
      else if (covers.sequence > copy.applied && copy.epochAt(covers.sequence) !== covers.epoch) {
        copy.write(RecordType.snapshotEnd, NO_BYTES, covers.epoch, covers.sequence)
      } else {
        // The log got there meanwhile. Installing now would drop later entries, which may have been acknowledged.
        copy.abandonSnapshot()
      }
      if (covers) this.matched = Math.max(this.matched, covers.sequence)
    }
    const { wanted } = snapshot
    this.sendAfterSync((to) => ({ type: 'log.snapshotAck', to, from: copy.id, epoch: this.epoch, transfer, wanted }))
  }

  private acknowledge(needsResume: boolean): void {
    const { copy, incarnation } = this.context
    const { matched, epoch } = this
    const resumeAfter = needsResume ? { epoch: copy.lastEpoch, sequence: copy.lastSequence } : undefined
    this.sendAfterSync((to): AckMessage => ({
      type: 'log.ack',
      to,
      from: copy.id,
      epoch,
      incarnation,
      matched,
      applied: copy.applied,
      isLowOnDisk: this.context.isLowOnDisk(),
      resumeAfter,
    }))
  }

  private sendAfterSync(compose: (to: number) => LogMessage): void {
    this.context.journal.afterSync(() => {
      if (!this.isStopped && this.leader) this.context.send(this.leader.node, compose(this.leader.id))
    })
  }
}
