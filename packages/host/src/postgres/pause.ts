import type { Clock } from '@ripstop/core'
import type { Environment, Message, Network } from '@ripstop/engine'

/**
 * Makes a part stand still whenever `mayRun` is false, as if its thread had stalled: its timers are held, and it
 * neither hears nor says anything. `onMissed` gets what it would have heard.
 */
export class Pause {
  readonly environment: Environment
  private held: (() => void)[] = []

  constructor(
    open: Environment,
    private readonly mayRun: () => boolean,
    private readonly onMissed: (from: string, message: Message) => void,
  ) {
    this.environment = { ...open, clock: this.guardClock(open.clock), network: this.guardNetwork(open.network) }
  }

  /** Fires the timers that came due meanwhile, if it may run again. */
  resume(): void {
    for (const callback of this.held.splice(0)) this.run(callback)
  }

  private run(callback: () => void): void {
    if (this.mayRun()) callback()
    else this.held.push(callback)
  }

  private guardClock(clock: Clock): Clock {
    return {
      ...clock,
      setTimer: (delayMs, callback) => clock.setTimer(delayMs, () => this.run(callback)),
      defer: (callback) => clock.defer(() => this.run(callback)),
    }
  }

  private guardNetwork(network: Network): Network {
    return {
      attach: (address, receive) => {
        const endpoint = network.attach(address, (from, message) =>
          (this.mayRun() ? receive : this.onMissed)(from, message),
        )
        return { ...endpoint, send: (to, message) => this.mayRun() && endpoint.send(to, message) }
      },
    }
  }
}
