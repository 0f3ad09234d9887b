import type { Leadership, LogStatus, Membership, ReplicaLog, StateMachine } from '../backend.js'
import { RecordType } from '../storage/records.js'
import type { Copy } from './copy.js'
import { Follower } from './follower.js'
import { Leader } from './leader.js'
import type { LogMessage } from './messages.js'
import type { PeerContext } from './peer.js'

export interface QuorumLogOptions<Machine extends StateMachine> extends Omit<PeerContext, 'markBuilt'> {
  copy: Copy<Machine>
  defer: (callback: () => void) => void
  onDrop(): void
}

/**
 * One replica's side of the quorum protocol: it leads or follows, one epoch at a time.
 *
 * Its promise to refuse earlier epochs needs no disk. The manager stores an epoch before announcing it, and a copy
 * that restarts takes nothing from a peer until it has heard from the manager.
 */
export class QuorumLog<Machine extends StateMachine> implements ReplicaLog<Machine> {
  private readonly context: PeerContext
  private epoch = 0
  private ledEpoch = 0
  private peer?: Leader | Follower
  private isDurable = false
  private isBuilt = false

  constructor(private readonly options: QuorumLogOptions<Machine>) {
    this.context = { ...options, markBuilt: () => this.markBuilt() }
    options.copy.abandonSnapshot()
    options.journal.afterSync(() => {
      this.isDurable = true
      options.defer(() => options.onChange())
    })
  }

  get machine(): Machine {
    return this.options.copy.machine
  }

  get appliedSequence(): number {
    return this.options.copy.applied
  }

  get leadership(): Leadership | undefined {
    return this.peer instanceof Leader && this.peer.isEstablished ? this.peer : undefined
  }

  status(): LogStatus | undefined {
    if (!this.isDurable) return undefined
    const { lastEpoch, lastSequence, isSuspect } = this.options.copy
    const leader = this.peer instanceof Leader ? this.peer.status() : undefined
    return { epoch: this.epoch, lastEpoch, lastSequence, isSuspect, isBuilt: this.isBuilt, leader }
  }

  configure(membership: Membership, shouldLead: boolean): void {
    const { epoch, primary } = membership
    if (epoch > this.epoch || !this.peer) this.follow(Math.max(epoch, this.epoch))
    if (epoch < this.epoch || !primary) return
    if (this.peer instanceof Leader) this.peer.configure(membership)
    else if (primary.id !== this.options.copy.id) this.peer?.greet(primary)
    else if (shouldLead && this.ledEpoch < epoch) {
      this.ledEpoch = epoch
      this.peer?.stop()
      this.peer = new Leader(this.context, membership, this.options.defer)
    }
  }

  receive(from: string, message: LogMessage): void {
    if (!this.peer || message.epoch < this.epoch) return
    if (message.epoch > this.epoch) {
      if (message.type !== 'log.append' && message.type !== 'log.snapshot') return
      this.follow(message.epoch)
      this.options.onChange()
    }
    this.peer.receive(from, message)
  }

  suspend(): void {
    this.peer?.stop()
    this.peer = undefined
  }

  drop(): void {
    this.suspend()
    this.options.onDrop()
  }

  private follow(epoch: number): void {
    this.peer?.stop()
    this.epoch = epoch
    this.peer = new Follower(this.context, epoch)
  }

  private markBuilt(): void {
    if (this.isBuilt) return
    this.isBuilt = true
    if (this.options.copy.isSuspect) this.options.copy.write(RecordType.caughtUp)
    this.options.onChange()
  }
}
