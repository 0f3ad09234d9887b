import type { Endpoint, Message, Network } from '@ripstop/engine'

type Receiver = (from: string, message: Message) => void

interface Envelope {
  from: string
  to: string
  message: Message
}

/** After so many rounds the next waits for the event loop, so that endless chatter cannot starve timers and I/O. */
const ROUNDS_PER_TURN = 64
const RESOLVED = Promise.resolve()

/** Joins the parts of one thread. Messages pass by reference, in the order in which they were sent. */
export class InProcessNetwork implements Network {
  private readonly attached = new Map<string, { receive: Receiver }>()
  private queue: Envelope[] = []
  private rounds = 0

  attach(address: string, receive: Receiver): Endpoint {
    const attachment = { receive }
    this.attached.set(address, attachment)
    const isCurrent = (): boolean => this.attached.get(address) === attachment
    return {
      send: (to, message) => {
        if (isCurrent() && this.queue.push({ from: address, to, message }) === 1) this.schedule()
      },
      detach: () => {
        if (isCurrent()) this.attached.delete(address)
      },
    }
  }

  private schedule(): void {
    if (this.rounds++ === 0) setImmediate(() => (this.rounds = 0))
    if (this.rounds > ROUNDS_PER_TURN) setImmediate(this.deliver)
    else void RESOLVED.then(this.deliver)
  }

  private readonly deliver = (): void => {
    const round = this.queue
    this.queue = []
    for (const { from, to, message } of round) {
      try {
        this.attached.get(to)?.receive(from, message)
      } catch (error) {
        // It surfaces as any uncaught error does, without costing the others their messages.
        queueMicrotask(() => {
          throw error
        })
      }
    }
  }
}
