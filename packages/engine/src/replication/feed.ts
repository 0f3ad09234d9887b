import type { ReplicaRef } from '../backend.js'
import type { AckMessage, Entry, SnapshotAckMessage, SnapshotMessage } from './messages.js'
import { FIRST_PATIENCE_TICKS, MAX_PATIENCE_TICKS, type PeerContext } from './peer.js'

const MESSAGE_BYTES = 2 ** 20
const MESSAGE_ENTRIES = 2_000

/** What a feed needs of its leader. */
export interface FeedSource {
  readonly epoch: number
  readonly heldByAll: number
  nextTransfer(): number
}

interface Transfer {
  chunks: Iterator<Uint8Array>
  covers: { epoch: number; sequence: number }
  /** The one message in flight: a snapshot moves at the pace of the follower's syncs. */
  message: SnapshotMessage
}

/** A leader's stream of entries to one other copy. */
export class Feed {
  matched = 0
  /** The follower has all that was committed a moment ago. */
  isCaughtUp = false
  isLowOnDisk = false
  private applied = 0
  private sent: number
  private incarnation = 0
  private transfer?: Transfer
  /** Nothing is streamed to a silent follower; an empty append probes it now and then. */
  private isSilent = false
  private silentTicks = 0
  private patienceTicks = FIRST_PATIENCE_TICKS
  private toldCommitted = 0
  /** Where it last went back to. The refusals of messages that were already on their way ask for the same. */
  private resumedAt = -1
  private committedAtLastAck = Infinity

  constructor(
    readonly replica: ReplicaRef,
    private readonly context: PeerContext,
    private readonly source: FeedSource,
  ) {
    this.sent = context.copy.lastSequence
  }

  get isSendingSnapshot(): boolean {
    return this.transfer !== undefined
  }

  /** Sends what the follower lacks. */
  push(): void {
    if (!this.isSilent && !this.transfer && this.sent < this.context.copy.lastSequence) this.sendEntries()
  }

  acknowledge({ incarnation, matched, applied, isLowOnDisk, resumeAfter }: AckMessage): void {
    const { copy } = this.context
    if (incarnation < this.incarnation) return
    this.isLowOnDisk = isLowOnDisk
    const isRestarted = incarnation > this.incarnation
    if (isRestarted) {
      // What it acknowledged before may have rotted, and a snapshot in progress is gone.
      this.incarnation = incarnation
      this.matched = this.applied = 0
      this.resumedAt = -1
      this.transfer = undefined
    }
    if (this.transfer) return
    const isProgress = matched > this.matched || applied > this.applied
    if (isProgress || this.isSilent || isRestarted) this.heard()
    this.matched = Math.max(this.matched, matched)
    this.applied = Math.max(this.applied, applied)
    this.sent = Math.max(this.sent, this.matched)
    this.isCaughtUp = this.matched >= Math.min(copy.applied, this.committedAtLastAck)
    this.committedAtLastAck = copy.applied

    if (resumeAfter) {
      const isOnOurLog = copy.epochAt(resumeAfter.sequence) === resumeAfter.epoch
      const resumeAt = Math.max(this.matched, isOnOurLog ? resumeAfter.sequence : 0)
      if (resumeAt === this.resumedAt) return
      this.sent = this.resumedAt = resumeAt
    }
    if (resumeAfter || isRestarted) this.sendEntries()
    else this.push()
  }

  acknowledgeSnapshot({ transfer: id, wanted }: SnapshotAckMessage): void {
    const { transfer } = this
    if (transfer?.message.transfer !== id || wanted !== transfer.message.index + 1) return
    this.heard()
    if (transfer.message.covers) {
      this.transfer = undefined
      this.sent = transfer.covers.sequence
      this.sendEntries()
    } else this.sendChunk(transfer.chunks, transfer.covers, id, wanted)
  }

  /** Gives whether anything is still outstanding. */
  tick(): boolean {
    const { copy } = this.context
    this.resumedAt = -1
    // One that is low on disk is probed, since no write may come that would tell when it has room again.
    if (!this.transfer && !this.isLowOnDisk && this.matched >= copy.lastSequence && this.applied >= copy.applied) {
      this.heard()
      return false
    }
    if (++this.silentTicks >= this.patienceTicks) {
      this.silentTicks = 0
      this.isSilent = true
      this.isCaughtUp = false
      // A follower that stays away must not pin an old snapshot in memory.
      if (this.patienceTicks === MAX_PATIENCE_TICKS * 2) this.transfer = undefined
      this.patienceTicks = Math.min(this.patienceTicks * 2, MAX_PATIENCE_TICKS * (this.transfer ? 2 : 1))
      if (this.transfer) this.context.send(this.replica.node, this.transfer.message)
      else this.sendAppend(Math.max(this.sent, copy.baseSequence), [])
    } else if (!this.isSilent && !this.transfer && this.toldCommitted < copy.applied) this.sendEntries()
    return true
  }

  private heard(): void {
    this.isSilent = false
    this.silentTicks = 0
    this.patienceTicks = FIRST_PATIENCE_TICKS
  }

  private sendEntries(): void {
    const { copy } = this.context
    if (this.sent < copy.baseSequence) {
      const covers = { epoch: copy.epochAt(copy.applied) as number, sequence: copy.applied }
      this.isCaughtUp = false
      return this.sendChunk(copy.machine.snapshot()[Symbol.iterator](), covers, this.source.nextTransfer(), 0)
    }
    const previous = this.sent
    const entries: Entry[] = []
    for (let bytes = 0; this.sent < copy.lastSequence && bytes < MESSAGE_BYTES && entries.length < MESSAGE_ENTRIES;) {
      const entry = copy.entryAt(++this.sent) as Entry
      entries.push(entry)
      bytes += entry.record.length
    }
    this.sendAppend(previous, entries)
  }

  private sendAppend(previousSequence: number, entries: Entry[]): void {
    const { copy } = this.context
    this.toldCommitted = copy.applied
    this.context.send(this.replica.node, {
      type: 'log.append',
      to: this.replica.id,
      from: copy.id,
      epoch: this.source.epoch,
      previousSequence,
      previousEpoch: copy.epochAt(previousSequence) as number,
      entries,
      committed: copy.applied,
      heldByAll: this.source.heldByAll,
      lastSequence: copy.lastSequence,
      followerIncarnation: this.incarnation,
    })
  }

  private sendChunk(chunks: Iterator<Uint8Array>, covers: Transfer['covers'], transfer: number, index: number): void {
    const next = chunks.next()
    const message: SnapshotMessage = {
      type: 'log.snapshot',
      to: this.replica.id,
      from: this.context.copy.id,
      epoch: this.source.epoch,
      transfer,
      index,
      ...(next.done ? { covers } : { chunk: next.value }),
    }
    this.transfer = { chunks, covers, message }
    this.context.send(this.replica.node, message)
  }
}
