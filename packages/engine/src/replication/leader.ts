import { ChurnMap } from '@ripstop/core'
import type { Leadership, LogStatus, Membership, ReplicaRef } from '../backend.js'
import { majorityOf } from '../storage/node-folders.js'
import { NO_BYTES, RecordType } from '../storage/records.js'
import { Feed, type FeedSource } from './feed.js'
import type { LogMessage } from './messages.js'
import type { Peer, PeerContext } from './peer.js'

/** Orders one epoch's entries, and commits each once a majority that includes this copy has synced it. */
export class Leader implements Peer, Leadership, FeedSource {
  readonly epoch: number
  heldByAll = 0
  isEstablished = false

  private readonly feeds = new Map<number, Feed>()
  private synced = 0
  /** Earlier epochs' entries commit only along with this one, as a majority may hold one that still gets replaced. */
  private readonly firstOwnSequence: number
  private commits = new ChurnMap<number, () => void>()
  private settledSetVersion = -1
  private transfers = 0
  private isStopped = false

  constructor(
    private readonly context: PeerContext,
    private membership: Membership,
    private readonly defer: (callback: () => void) => void,
  ) {
    this.epoch = membership.epoch
    this.firstOwnSequence = context.copy.lastSequence + 1
    this.connectFeeds()
    this.markSet()
  }

  configure(membership: Membership): void {
    const isNewSet = membership.setVersion !== this.membership.setVersion
    this.membership = membership
    this.connectFeeds()
    if (isNewSet) this.markSet()
    else this.advance()
  }

  append(record: Uint8Array, commit: () => void): void {
    if (this.isStopped) return
    const { copy, journal } = this.context
    const sequence = copy.lastSequence + 1
    copy.write(RecordType.entry, record, this.epoch, sequence)
    this.commits.set(sequence, commit)
    for (const feed of this.feeds.values()) feed.push()
    this.context.wantTicks(this)
    let isInsideAppend = true
    journal.afterSync(() => {
      this.synced = sequence
      if (isInsideAppend) this.defer(() => this.advance())
      else this.advance()
    })
    isInsideAppend = false
  }

  lagOf(replica: number): number {
    const feed = this.feeds.get(replica)
    return feed ? Math.max(0, this.context.copy.applied - feed.matched) : 0
  }

  fullNode(): string | undefined {
    const { members } = this.membership
    let withRoom = members.length
    let node: string | undefined
    for (const feed of this.feeds.values()) {
      if (!feed.isLowOnDisk || !members.some(({ id }) => id === feed.replica.id)) continue
      withRoom--
      node = feed.replica.node
    }
    return withRoom < majorityOf(members.length) ? node : undefined
  }

  status(): LogStatus['leader'] {
    if (!this.isEstablished) return undefined
    const caughtUp = this.membership.learners.filter(({ id }) => this.feeds.get(id)?.isCaughtUp).map(({ id }) => id)
    return { caughtUp, settledSetVersion: this.settledSetVersion }
  }

  nextTransfer(): number {
    return ++this.transfers
  }

  receive(_from: string, message: LogMessage): void {
    const feed = this.feeds.get(message.from)
    if (!feed) return
    const wasCaughtUp = feed.isCaughtUp
    if (message.type === 'log.ack') feed.acknowledge(message)
    else if (message.type === 'log.snapshotAck') feed.acknowledgeSnapshot(message)
    if (feed.isCaughtUp !== wasCaughtUp && this.membership.learners.some(({ id }) => id === message.from)) {
      this.context.onChange()
    }
    this.context.wantTicks(this)
    this.advance()
  }

  tick(): boolean {
    if (this.isStopped) return false
    let isOutstanding = false
    for (const feed of this.feeds.values()) isOutstanding = feed.tick() || isOutstanding
    return isOutstanding
  }

  stop(): void {
    this.isStopped = true
    this.commits = new ChurnMap()
  }

  private connectFeeds(): void {
    const { members, previousMembers = [], learners } = this.membership
    const others = [...members, ...previousMembers, ...learners].filter(({ id }) => id !== this.context.copy.id)
    for (const id of this.feeds.keys()) if (!others.some((other) => other.id === id)) this.feeds.delete(id)
    for (const other of others)
      if (!this.feeds.has(other.id)) this.feeds.set(other.id, new Feed(other, this.context, this))
    this.context.wantTicks(this)
  }

  /** An empty entry. Once it commits, a majority of the present set holds everything before it. */
  private markSet(): void {
    const { setVersion } = this.membership
    this.append(NO_BYTES, () => {
      this.isEstablished = true
      this.settledSetVersion = setVersion
      this.context.markBuilt()
      this.context.onChange()
    })
  }

  private advance(): void {
    if (this.isStopped) return
    const { copy } = this.context
    const { members, previousMembers } = this.membership
    const committed = Math.min(
      this.synced,
      this.heldByMajority(members),
      previousMembers ? this.heldByMajority(previousMembers) : Infinity,
    )
    if (committed < this.firstOwnSequence) return
    copy.applyUpTo(this.firstOwnSequence - 1)
    while (copy.applied < committed && !this.isStopped) {
      const commit = this.commits.get(++copy.applied) as () => void
      this.commits.delete(copy.applied)
      commit()
    }
    let heldByAll = copy.applied
    let isSendingSnapshot = false
    for (const feed of this.feeds.values()) {
      heldByAll = Math.min(heldByAll, feed.matched)
      isSendingSnapshot ||= feed.isSendingSnapshot
    }
    this.heldByAll = heldByAll
    copy.trim(heldByAll, isSendingSnapshot)
    this.context.wantTicks(this)
  }

  private heldByMajority(set: ReplicaRef[]): number {
    const needed = majorityOf(set.length)
    let best = 0
    for (const candidate of set) {
      const sequence = this.heldBy(candidate)
      if (sequence <= best) continue
      let holders = 0
      for (const member of set) if (this.heldBy(member) >= sequence) holders++
      if (holders >= needed) best = sequence
    }
    return best
  }

  private heldBy({ id }: ReplicaRef): number {
    return id === this.context.copy.id ? this.synced : (this.feeds.get(id)?.matched ?? 0)
  }
}
