import {
  type Clock,
  type ClusterConnection,
  encodeError,
  RipstopError,
  type TelemetryBatch,
  within,
} from '@ripstop/core'
import type { Link } from '@ripstop/engine'
import {
  type ApiAnswer,
  type ApiRequest,
  type Cursor,
  isAnsweredFromMemory,
  isSafeToRepeat,
  type TelemetryAnswer,
} from './relay-protocol.js'
import { waitFor } from './waiting.js'

const REMEMBER_ANSWERS_MS = 60_000
/** How long a request for telemetry waits for some. Its answer also tells that the manager is there. */
const LONG_POLL_MS = 250
const PAUSE_PATIENCE_MS = 3_000
/** Events, log lines and frames that are kept for a control plane that is away. */
const MAX_KEPT_ITEMS = 50_000
const BATCHES_PER_ANSWER = 100

export interface RelayedManager extends ClusterConnection {
  term: number
  /** Why it cannot act just now. */
  obstacle(): string | undefined
}

/** Serves a manager's API and telemetry to the control plane. */
export class RelayServer {
  private readonly answers = new Map<string, Promise<ApiAnswer>>()
  private readonly batches: TelemetryBatch[] = []
  /** The number of the first batch kept, and of the first that no control plane has said it has. */
  private first = 0
  private undelivered = 0
  private keptItems = 0
  private readonly waiters = new Set<() => void>()

  constructor(
    link: Link,
    private readonly clock: Clock,
    private readonly manager: RelayedManager,
  ) {
    link.serve('api', (request: ApiRequest) => this.answerOnce(request))
    link.serve('telemetry', (cursor: Cursor | undefined) => this.readTelemetry(cursor))
    manager.subscribe((batch) => this.keep(batch))
  }

  /** True once a control plane has all that has happened. */
  get isDelivered(): boolean {
    return this.undelivered === this.first + this.batches.length
  }

  private answerOnce(request: ApiRequest): Promise<ApiAnswer> {
    if (isSafeToRepeat(request.method)) return this.answer(request)
    const { id } = request
    let answer = this.answers.get(id)
    if (!answer) {
      this.answers.set(id, (answer = this.answer(request)))
      void answer.then(() => this.clock.setTimer(REMEMBER_ANSWERS_MS, () => this.answers.delete(id)))
    }
    return answer
  }

  private async answer({ term, method, input }: ApiRequest): Promise<ApiAnswer> {
    const { manager } = this
    // Thrown, since an earlier manager may have carried it out.
    if (term !== manager.term) throw new RipstopError('unavailable', 'The manager has changed')
    try {
      if (!isAnsweredFromMemory(method) && !(await waitFor(() => !manager.obstacle(), PAUSE_PATIENCE_MS))) {
        throw new RipstopError('unavailable', manager.obstacle() ?? 'The manager is busy', { retryAfterMs: 1_000 })
      }
      return { value: await manager.api[method](input as never) }
    } catch (error) {
      return { error: encodeError(error) }
    }
  }

  private keep(batch: TelemetryBatch): void {
    this.batches.push(batch)
    this.keptItems += sizeOf(batch)
    for (; this.keptItems > MAX_KEPT_ITEMS && this.batches.length > 1; this.first++) {
      this.keptItems -= sizeOf(this.batches.shift() as TelemetryBatch)
    }
    for (const wake of this.waiters) wake()
  }

  private async readTelemetry(cursor: Cursor | undefined): Promise<TelemetryAnswer> {
    const { term } = this.manager
    const wanted = cursor === undefined ? this.undelivered : cursor.term === term ? cursor.next : 0
    this.undelivered = Math.max(this.undelivered, wanted)
    if (cursor?.term === term && wanted >= this.first + this.batches.length) {
      let wake!: () => void
      await within(this.clock, LONG_POLL_MS, new Promise<void>((resolve) => this.waiters.add((wake = resolve))))
      this.waiters.delete(wake)
    }
    const from = Math.max(wanted, this.first)
    const batches = this.batches.slice(from - this.first, from - this.first + BATCHES_PER_ANSWER)
    return { term, next: from + batches.length, batches }
  }
}

function sizeOf({ events, logs, frames, spans }: TelemetryBatch): number {
  return 1 + events.length + logs.length + frames.length + spans.length
}
