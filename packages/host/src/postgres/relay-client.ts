import { randomUUID } from 'node:crypto'
import { type ClusterApi, decodeError, RipstopError, type TelemetryBatch } from '@ripstop/core'
import type { Link } from '@ripstop/engine'
import type { Peer } from './peer.js'
import {
  type ApiAnswer,
  type ApiRequest,
  type Cursor,
  isSafeToRepeat,
  RELAY,
  type TelemetryAnswer,
} from './relay-protocol.js'
import { waitFor } from './waiting.js'

/** A request waits this long for there to be a manager, which covers a change of it. */
const MANAGER_PATIENCE_MS = 3_000
/** A manager that has said nothing for this long is given no request, and after the second, none is waited for. */
const QUIET_MS = 1_000
const GONE_MS = 10_000

/** The control plane's end: it follows the manager from node to node. */
export class RelayClient {
  private cursor?: Cursor
  private heardAt = -Infinity

  constructor(
    private readonly link: Link,
    private readonly peer: Peer,
    private readonly publish: (batch: TelemetryBatch) => void,
  ) {
    void this.followTelemetry()
  }

  /** The term of the manager, if it is answering. */
  get term(): number | undefined {
    const term = this.cursor?.term
    return term === undefined || this.isGone(term, QUIET_MS) ? undefined : term
  }

  private isGone(term: number, silenceMs: number): boolean {
    const { lease } = this.peer.directory
    return (lease?.term ?? 0) > term || lease?.holder === null || performance.now() - this.heardAt > silenceMs
  }

  private async followTelemetry(): Promise<void> {
    const { database, directory } = this.peer
    while (!database.isClosed) {
      const asked = directory.lease?.term
      const options = { isStale: () => directory.lease?.term !== asked }
      const answer = (await this.link.ask(RELAY, 'telemetry', this.cursor, options).catch(() => undefined)) as
        TelemetryAnswer | undefined
      if (!answer) continue
      const { batches, ...cursor } = answer
      this.cursor = cursor
      this.heardAt = performance.now()
      for (const batch of batches) this.publish(batch)
    }
  }

  async request(method: keyof ClusterApi, input: unknown): Promise<unknown> {
    for (;;) {
      await waitFor(() => this.term !== undefined, MANAGER_PATIENCE_MS)
      const { term } = this
      if (term === undefined) throw new RipstopError('unavailable', this.peer.explainAbsence(), { retryAfterMs: 1_000 })
      const request: ApiRequest = { id: randomUUID(), term, method, input }
      const options = { timeoutMs: Infinity, isStale: () => this.isGone(term, GONE_MS) }
      const answer = (await this.link.ask(RELAY, 'api', request, options).catch(() => undefined)) as
        ApiAnswer | undefined
      if (answer && 'error' in answer) throw decodeError(answer.error)
      if (answer) return answer.value
      if (!isSafeToRepeat(method)) {
        const message = 'The manager went away before it answered, so this may or may not have taken effect.'
        throw new RipstopError('outcomeUnknown', `${message} See how things stand with "ripstop status".`)
      }
    }
  }
}
