import { randomBytes } from 'node:crypto'
import { repeat, systemClock, type GatewayFrame, type Timer, type WireError } from '@ripstop/core'
import { backoffDelayMs } from '@ripstop/resilience'
import { Connection, TICK_MS, type ConnectionListener } from './connection.js'
import type { ClientSettings } from './options.js'

/** The calls, or the subscriptions, of a client. */
export interface LinkUser {
  readonly isBusy: boolean
  onConnected(connection: Connection): void
  onFrame(connection: Connection, frame: GatewayFrame): void
  onLost(connection: Connection, reason: WireError): void
  /** Every gateway has been tried once more, in vain. */
  onUnreachable(reason: WireError): void
  onTick(now: number): void
}

/** Keeps a connection to one of the gateways for as long as it is needed, and holds the process open only then. */
export class Link implements ConnectionListener {
  readonly users: LinkUser[] = []
  /** Where new work goes. */
  current: Connection | undefined
  /** Why there is no connection. */
  lastFailure: WireError | undefined
  private readonly session = randomBytes(12).toString('hex')
  /** The current one, one being opened, and retired ones that still owe replies. */
  private readonly connections = new Set<Connection>()
  private opening: Connection | undefined
  private urlIndex = 0
  /** Since the last message from a gateway. */
  private failures = 0
  private notBefore = 0
  private ticker: Timer | undefined

  constructor(private readonly settings: ClientSettings) {}

  /** To be called when a user has become busy. */
  wake(): void {
    this.ticker ??= repeat(systemClock, TICK_MS, () => this.tick())
    if (this.current || this.opening || systemClock.monotonic() < this.notBefore) return
    const { urls, token } = this.settings
    this.opening = new Connection(urls[this.urlIndex % urls.length]!, { token, session: this.session }, this)
    this.connections.add(this.opening)
  }

  /** Sends new work to the next gateway, if there is another. */
  avoid(connection: Connection): void {
    if (this.settings.urls.length > 1) this.retire(connection)
  }

  close(): void {
    for (const connection of this.connections) connection.close()
    this.rest()
  }

  onOpen(connection: Connection): void {
    this.opening = this.lastFailure = undefined
    this.current = connection
    for (const user of this.users) user.onConnected(connection)
  }

  onFrames(connection: Connection, frames: GatewayFrame[]): void {
    this.failures = 0
    for (const frame of frames) {
      if (frame[0] === 'draining') this.retire(connection)
      else for (const user of this.users) user.onFrame(connection, frame)
    }
  }

  onEnd(connection: Connection, reason: WireError): void {
    this.connections.delete(connection)
    if (connection.hasOpened) for (const user of this.users) user.onLost(connection, reason)
    if (connection !== this.current && connection !== this.opening) return
    this.current = this.opening = undefined
    if (!this.isBusy()) return
    // A gateway that refused says more than one that could not be reached.
    const isNewRound = this.failures % this.settings.urls.length === 0
    if (isNewRound || this.lastFailure?.isTransient !== false) this.lastFailure = reason
    this.urlIndex++
    const rounds = ++this.failures / this.settings.urls.length
    if (Number.isInteger(rounds)) {
      const failure = this.lastFailure
      if (failure.isTransient)
        this.notBefore = systemClock.monotonic() + backoffDelayMs(this.settings.retry, rounds, Math.random)
      if (!connection.hasOpened) for (const user of this.users) user.onUnreachable(failure)
    } else this.wake()
  }

  private retire(connection: Connection): void {
    if (connection !== this.current) return
    this.current = undefined
    this.urlIndex++
    if (this.isBusy()) this.wake()
  }

  private isBusy(): boolean {
    return this.users.some((user) => user.isBusy)
  }

  private tick(): void {
    const now = systemClock.monotonic()
    for (const user of this.users) user.onTick(now)
    for (const connection of this.connections) {
      const isRetired = connection !== this.current && connection !== this.opening
      if (isRetired && connection.callsInFlight === 0) connection.close()
      else connection.tick()
    }
    if (this.isBusy()) this.wake()
    else this.rest()
  }

  private rest(): void {
    this.opening?.close()
    this.ticker?.cancel()
    this.ticker = undefined
    this.failures = this.notBefore = 0
  }
}
