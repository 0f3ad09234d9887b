import type { StateMachine } from '../backend.js'
import type { Journal } from '../storage/journal.js'
import type { Copy } from './copy.js'
import type { LogMessage } from './messages.js'

export const TICK_MS = 20
/** Silence for this many ticks means that a message was lost. The wait doubles each time, up to the limit. */
export const FIRST_PATIENCE_TICKS = 5
export const MAX_PATIENCE_TICKS = 50

/** A leader or a follower, for one epoch. */
export interface Peer {
  receive(from: string, message: LogMessage): void
  /** Gives whether it needs another tick. An idle partition needs none, so it costs nothing. */
  tick(): boolean
  stop(): void
}

export interface PeerContext {
  copy: Copy<StateMachine>
  journal: Journal
  incarnation: number
  isLowOnDisk(): boolean
  send(node: string, message: LogMessage): void
  wantTicks(peer: Peer): void
  /** The copy has applied all that some primary had committed. */
  markBuilt(): void
  onChange(): void
}
