import type { Message, Network } from '@ripstop/engine/contracts'
import type { Dice } from './dice.js'
import type { Owner, Scheduler } from './scheduler.js'

/** Shares are from 0 to 1, and apply to each message. */
export interface NetworkWeather {
  lossShare?: number
  repeatShare?: number
  /** A late or repeated message takes up to `lateMs` longer, and others overtake it. */
  lateShare?: number
  lateMs?: number
}

/** Sees each message as it is sent. `'drop'` loses it, and a number delays it by that many milliseconds. */
export type MessageFilter = (from: string, to: string, message: Message) => 'drop' | number | undefined | void

interface Attachment {
  owner: Owner
  receive(from: string, message: Message): void
}

const LATENCY_MS = 0.1
const DEFAULT_LATE_MS = 100

export class VirtualNetwork {
  weather: NetworkWeather = {}
  readonly filters = new Set<MessageFilter>()
  private readonly attachments = new Map<string, Attachment>()

  constructor(
    private readonly scheduler: Scheduler,
    private readonly dice: Dice,
  ) {}

  accessFor(owner: Owner): Network {
    return {
      attach: (address, receive) => {
        const attachment = { owner, receive }
        const lastArrivals = new Map<string, number>()
        const isAttached = (): boolean => this.attachments.get(address) === attachment
        if (!owner.isDead) this.attachments.set(address, attachment)
        return {
          send: (to, message) => {
            if (isAttached() && !owner.isDead) this.send(address, to, message, lastArrivals)
          },
          detach: () => {
            if (isAttached()) this.attachments.delete(address)
          },
        }
      },
    }
  }

  private send(from: string, to: string, message: Message, lastArrivals: Map<string, number>): void {
    const { dice, scheduler } = this
    const { lossShare = 0, repeatShare = 0, lateShare = 0, lateMs = DEFAULT_LATE_MS } = this.weather
    scheduler.trace.mixText(message.type)
    // In calm weather a link keeps its order.
    const arrivalMs = Math.max(
      scheduler.nowMs + LATENCY_MS * dice.between(0.5, 1.5),
      (lastArrivals.get(to) ?? 0) + 1e-6,
    )
    lastArrivals.set(to, arrivalMs)
    let delayMs = arrivalMs - scheduler.nowMs
    for (const filter of this.filters) {
      const verdict = filter(from, to, message)
      if (verdict === 'drop') return
      delayMs += verdict ?? 0
    }
    if (dice.chance(lossShare)) return
    if (dice.chance(repeatShare)) this.carry(from, to, message, delayMs + dice.spread(LATENCY_MS, lateMs))
    this.carry(from, to, message, dice.chance(lateShare) ? delayMs + dice.spread(LATENCY_MS, lateMs) : delayMs)
  }

  /** Whoever holds the address on arrival gets the message, even if it was meant for an earlier holder. */
  private carry(from: string, to: string, message: Message, delayMs: number): void {
    const owner = this.attachments.get(to)?.owner ?? this.scheduler.tester
    this.scheduler.schedule(owner, delayMs, () => {
      const attachment = this.attachments.get(to)
      if (attachment?.owner === owner) attachment.receive(from, message)
      else if (attachment) this.carry(from, to, message, 0)
    })
  }
}
