import type { ServiceObject } from '../lifecycle/service-object.js'
import type { ReplicaReport } from '../membership/protocol.js'
import { includes, type PartitionRecord } from '../membership/records.js'
import type { CallMessage, ReplyMessage } from '../routing/messages.js'
import { Primary } from '../services/primary.js'
import type { Lease } from '../state/state-host.js'
import { Store } from '../state/store.js'
import type { NodeContext } from './node-context.js'
import { Replica } from './replica.js'

/** An instance has no state that could be stale. */
const ENDLESS_LEASE: Lease = { isValid: () => true, onRenewal: (callback) => callback() }

/** One instance of a stateless service. */
export class Instance extends Replica {
  private drained?: Primary

  constructor(context: NodeContext, id: number, record: PartitionRecord) {
    super(context, id, record, { store: new Store(), lease: ENDLESS_LEASE })
  }

  receiveCall(from: string, message: CallMessage): void {
    if (this.primary) return this.primary.calls.receive(from, message)
    const { session, sequence, epoch } = message
    this.host.link.send<ReplyMessage>(from, { type: 'reply', session, sequence, epoch, answer: 'moved' })
  }

  tick(now: number): void {
    if (this.primary?.phase === 'closed') this.context.ticking.delete(this)
    else this.primary?.tick(now)
  }

  protected syncRole(): void {
    if (!includes(this.record.members, this.id)) this.isDropped = true
  }

  protected stepDown(cause: string): void {
    const { primary } = this
    if (!primary || primary === this.drained) return
    this.drained = primary
    void primary.drain(this.context.drainMs, this.revocation(cause)).then(() => this.sync())
  }

  protected mayOpen(): boolean {
    return !this.primary?.isWritable
  }

  protected async open(object: ServiceObject): Promise<void> {
    const { clock } = this.host
    const primary = new Primary(this.host, { epoch: this.id, append: (_record, commit) => clock.defer(commit) })
    await object.openStateless(primary)
    // Only now, so that callers go to another instance while this one opens.
    this.primary = primary
    this.context.ticking.add(this)
  }

  protected close(object: ServiceObject): Promise<void> {
    return object.closeStateless()
  }

  protected nextRoleChange(): undefined {
    return undefined
  }

  protected isReadable(): boolean {
    return true
  }

  protected describeRole(): Pick<ReplicaReport, 'role' | 'state'> {
    const settled = this.primary?.isServing ? 'ready' : this.object ? 'closing' : 'down'
    return { role: 'none', state: this.transition?.state ?? settled }
  }
}
