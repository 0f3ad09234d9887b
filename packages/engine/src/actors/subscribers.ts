import type { Encoded } from '@ripstop/core'
import { SUBSCRIPTION_RENEWAL_MS } from '../routing/cluster-front.js'
import type { EventMessage } from '../routing/messages.js'
import type { Primary } from '../services/primary.js'

const LIFETIME_MS = 3 * SUBSCRIPTION_RENEWAL_MS

/** The gateways that want each actor's events. One that stops renewing is forgotten. */
export class Subscribers {
  private readonly byActor = new Map<string, Map<string, number>>()
  private published = 0
  private sweepAt = 0

  constructor(private readonly primary: Primary) {}

  add(actor: string, gateway: string): void {
    const gateways = this.byActor.get(actor) ?? new Map<string, number>()
    this.byActor.set(actor, gateways.set(gateway, this.primary.host.clock.now() + LIFETIME_MS))
  }

  publish(actor: string, events: [event: string, payload: Encoded][]): void {
    const { host, epoch } = this.primary
    for (const [event, payload] of events) {
      const message: EventMessage = {
        type: 'actorEvent',
        partition: host.partition.id,
        actor,
        epoch,
        number: ++this.published,
        event,
        payload,
      }
      for (const gateway of this.byActor.get(actor)?.keys() ?? []) host.link.send(gateway, message)
    }
  }

  tick(now: number): void {
    if (now < this.sweepAt) return
    this.sweepAt = now + SUBSCRIPTION_RENEWAL_MS
    for (const [actor, gateways] of this.byActor) {
      for (const [gateway, until] of gateways) if (until < now) gateways.delete(gateway)
      if (gateways.size === 0) this.byActor.delete(actor)
    }
  }
}
