import type { ClusterStatus, MetricsFrame } from '@ripstop/core'
import type { StoredEvent, StoredLog } from '../api/records.js'

export type Topic = 'status' | 'events' | 'metrics' | 'logs'

interface Frame {
  /** Goes up by one for each frame of a topic. */
  sequence: number
}

export type Progress = [sequence: number, lag: number][]

export interface StatusFrame extends Frame {
  status: ClusterStatus
  /**
   * If so, each service's `partitions` holds only those that changed since the previous frame, and all else is whole.
   * A socket gets a partial frame only if it got the previous one.
   */
  isPartial: boolean
  /** In a partial frame, the partitions in which only the log moved: each replica's `sequence` and `lag`, in order. */
  progress?: Record<string, Progress>
}

export interface ServerToClientEvents {
  status(frame: StatusFrame): void
  events(frame: Frame & { events: StoredEvent[] }): void
  metrics(frame: Frame & { frames: MetricsFrame[] }): void
  logs(frame: Frame & { logs: StoredLog[]; dropped: number }): void
  /** This socket read too slowly and missed frames of the topic. Fetch what is missing from the history. */
  resync(topic: Exclude<Topic, 'status'>): void
  /** For subscribers of `status`: the engine stopped answering, or answers again. */
  engine(state: { isAvailable: boolean; reason?: string }): void
  /** The token was revoked or the sign-in ended. The socket closes next. */
  signedOut(): void
}

export interface ClientToServerEvents {
  /** Subscriptions end with the connection. `status` starts with a whole frame. */
  subscribe(topic: Topic, done?: () => void): void
  unsubscribe(topic: Topic): void
}
