import { setTimeout as delay } from 'node:timers/promises'
import { hasCode } from '@ripstop/core'
import type {
  Leadership,
  LogBackendOptions,
  LogStatus,
  Membership,
  OpenLogOptions,
  ReplicaLog,
  StateMachine,
} from '@ripstop/engine'
import { RETRY_MS } from '../database/session.js'
import type { Appender } from './appender.js'
import type { Checkpoints } from './checkpoints.js'
import { Copy } from './copy.js'
import { Leader, type Progress } from './leader.js'
import type { Reader, Tail, Tailer } from './tailer.js'

/** A report may be lost, so an idle follower repeats it. */
const REPORT_EVERY_POLLS = 10

/** From a follower to its primary, which shows its lag and admits it to the set. No commit waits for it. */
export interface ProgressMessage extends Progress {
  type: 'log.progress'
  to: number
  from: number
}

export interface LogServices<Machine extends StateMachine> {
  node: LogBackendOptions<Machine>
  appender: Appender
  tailer: Tailer
  checkpoints: Checkpoints
  onDrop(replica: number): void
}

/** One replica of a log that the database holds. It is only ever a cache, so losing it loses nothing. */
export class PostgresLog<Machine extends StateMachine> implements ReplicaLog<Machine>, Reader {
  readonly copy: Copy<Machine>
  /** Unset while it is suspended. */
  private membership?: Membership
  private epoch = 0
  private ledEpoch = 0
  private leader?: Leader
  private isBuilt = false
  private isLoading = false
  /** The head that it first saw. A busy log is always a little ahead, so this is what it must reach to be built. */
  private buildTarget?: number
  private pollsUntilReport = 0

  constructor(
    private readonly options: OpenLogOptions,
    private readonly services: LogServices<Machine>,
  ) {
    this.copy = new Copy(options.partition, services.node.createMachine())
  }

  get machine(): Machine {
    return this.copy.machine
  }

  get appliedSequence(): number {
    return this.copy.applied
  }

  get leadership(): Leadership | undefined {
    return this.leader?.isEstablished ? this.leader : undefined
  }

  status(): LogStatus {
    const { epoch, isBuilt, copy, leader, membership } = this
    const status = { epoch, lastEpoch: copy.appliedEpoch, lastSequence: copy.applied, isSuspect: false, isBuilt }
    if (!leader?.isEstablished || !membership) return status
    const caughtUp = membership.learners.map(({ id }) => id).filter((id) => leader.followers.get(id)?.isBuilt)
    // No member holds anything that the database lacks, so an old set is never needed.
    return { ...status, leader: { caughtUp, settledSetVersion: membership.setVersion } }
  }

  configure(membership: Membership, shouldLead: boolean): void {
    const { epoch, primary, setVersion } = membership
    if (epoch < this.epoch) return
    const before = this.membership
    if (epoch > this.epoch) this.stopLeading()
    this.epoch = epoch
    this.membership = membership
    this.pollsUntilReport = 0
    if (primary?.id === this.options.replica && shouldLead && this.ledEpoch < epoch) this.lead()
    else if (!this.leadership) this.services.tailer.hurry()
    else if (setVersion !== before?.setVersion) setImmediate(() => this.options.onChange())
  }

  suspend(): void {
    this.stopLeading()
    this.membership = undefined
  }

  drop(): void {
    this.suspend()
    this.services.onDrop(this.options.replica)
  }

  receive({ from, applied, isBuilt }: ProgressMessage): void {
    const followers = this.leader?.followers
    const wasBuilt = followers?.get(from)?.isBuilt ?? false
    followers?.set(from, { applied, isBuilt })
    if (followers && isBuilt !== wasBuilt) this.options.onChange()
  }

  beginRead(): ((tail: Tail) => void) | undefined {
    if (!this.membership || this.leadership || this.isLoading) return undefined
    // Only a read that began after the claim is sure to show all that the epoch inherits.
    const claimant = this.leader?.inherited === undefined ? undefined : this.leader
    return (tail) => {
      if (this.membership) this.read(tail, claimant)
    }
  }

  private read({ head, checkpoint, rows }: Tail, claimant: Leader | undefined): void {
    const { copy } = this
    const before = copy.applied
    copy.noteCheckpoint(checkpoint)
    if (!copy.follow(rows, head)) return void this.reload().catch((error: unknown) => this.services.node.fail(error))
    if (copy.applied < head) this.services.tailer.hurry()

    this.buildTarget = Math.min(this.buildTarget ?? head, head)
    const isNowBuilt = !this.isBuilt && copy.applied >= this.buildTarget
    this.isBuilt ||= isNowBuilt
    if (claimant && claimant === this.leader && copy.applied === head) {
      // A longer log means that a later epoch has begun.
      if (head === claimant.inherited) claimant.isEstablished = true
      else this.stopLeading()
      this.options.onChange()
    } else if (isNowBuilt) this.options.onChange()
    if (isNowBuilt || copy.applied > before || --this.pollsUntilReport < 0) this.report()
  }

  private async reload(): Promise<void> {
    const { checkpoints, node, tailer } = this.services
    this.isLoading = true
    const machine = node.createMachine()
    try {
      const { sequence, epoch } = await checkpoints.load(this.copy.partition, machine)
      const isProgress = sequence !== this.copy.applied
      this.copy.replace(machine, sequence, epoch)
      if (isProgress) tailer.hurry()
    } catch (error) {
      if (!hasCode(error, 'unavailable', 'invalidOperation', 'invalidArgument')) throw error
      await delay(RETRY_MS)
    }
    this.isLoading = false
  }

  private report(): void {
    const primary = this.membership?.primary
    const { replica: from } = this.options
    if (!primary || primary.id === from) return
    this.pollsUntilReport = REPORT_EVERY_POLLS
    const { copy, isBuilt } = this
    const message: ProgressMessage = { type: 'log.progress', to: primary.id, from, applied: copy.applied, isBuilt }
    this.services.node.send(primary.node, message)
  }

  private lead(): void {
    const { appender, tailer, checkpoints, node } = this.services
    this.ledEpoch = this.epoch
    this.leader = new Leader(this.copy, this.options.replica, this.epoch, {
      onWork: (leader) => appender.enqueue(leader),
      onClaimed: () => tailer.hurry(),
      onCommitted: (leader) => checkpoints.consider(leader),
      onDeposed: () => {
        this.stopLeading()
        this.options.onChange()
      },
      fail: (error) => node.fail(error),
    })
    appender.enqueue(this.leader)
  }

  private stopLeading(): void {
    this.leader?.stop()
    this.leader = undefined
  }
}
