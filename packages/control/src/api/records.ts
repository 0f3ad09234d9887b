import type { ClusterEvent, LogLine, ParameterValue, TokenInfo } from '@ripstop/core'

/** `id` grows in the order of arrival, and is the same in the history and in the stream. */
export type StoredEvent = ClusterEvent & { id: number }
export type StoredLog = LogLine & { id: number }

export interface Timeline {
  /** The `role` and `hookStarted` events from before the range that were still in force at its start. */
  opening: StoredEvent[]
  /** Oldest first. */
  events: StoredEvent[]
  /** Later than the `from` asked for when the range held more than `limit` events: the newest are kept. */
  from: number
  isTruncated: boolean
}

export interface AuditEntry {
  id: number
  at: number
  tokenId: string
  tokenLabel: string
  via: Caller['via']
  address: string
  /** A procedure's name, or `signIn`, `signOut`, `backup` or `uploadBackup`. */
  action: string
  /** The app, partition, node or token acted on. */
  target: string
  /** The input as JSON, without secrets, code or the arguments of a call. */
  detail: string
  /** `started` while it runs, and for good if the process died meanwhile. */
  outcome: 'started' | 'ok' | 'failed' | 'denied'
  error?: string
}

export interface Caller {
  token: TokenInfo
  via: 'token' | 'signIn'
  address: string
}

export interface SampleInfo {
  id: string
  app: string
  version: string
  title: string
  description: string
}

export interface Sample extends SampleInfo {
  bundle(): Promise<string>
  parameters?: Record<string, ParameterValue>
}

export interface BackupSummary {
  app: string
  version: string
  takenAt: number
  secretNames: string[]
  partitions: number
  rows: number
  bytes: number
}

/** A backup that was received and verified. Pass `upload` to `restore`. */
export interface UploadedBackup extends BackupSummary {
  upload: string
}
