import type { ClusterApi, MetricsFrame, Operation, Page, WireError } from '@ripstop/core'
import type { AuditQuery, EventQuery, LogQuery, MetricsQuery, RestoreInput, TimelineQuery } from './inputs.js'
import type { AuditEntry, Caller, Sample, StoredEvent, StoredLog, Timeline } from './records.js'

export interface AuditEnd {
  result?: unknown
  failure?: WireError
}

export interface Audit {
  /** Records an attempt before it is made, so that a crash cannot hide it. Gives the way to record its end. */
  begin(caller: Caller, action: string, input: unknown): Promise<(end: AuditEnd) => Promise<void>>
  query(query: AuditQuery): Promise<Page<AuditEntry>>
}

/** What the procedures work with. Interfaces, so that the router's type does not lead to the database. */
export interface Services {
  api: ClusterApi
  gatewayUrl: string
  samples: Sample[]
  audit: Audit
  events: {
    query(query: EventQuery): Promise<Page<StoredEvent>>
    timeline(query: TimelineQuery): Promise<Timeline>
  }
  metrics: { query(query: MetricsQuery): Promise<MetricsFrame[]> }
  logs: { query(query: LogQuery): StoredLog[] }
  uploads: { restore(input: RestoreInput): Promise<Operation> }
  /** Ends the sockets and sign-ins of a token that was revoked. */
  forgetToken(id: string): Promise<void>
}

export interface Context extends Services {
  caller: Caller
  /** A link that signs a browser in with the caller's own token. */
  signInLink(): string
}
