import { decodePart, type ActorListing, type ActorTypeView, type TurnView } from '@ripstop/core'
import type { CallOutcome } from '../routing/front.js'
import type { Invocation } from '../services/invocation.js'
import type { ReplicaHost } from '../services/replica-host.js'
import type { Activation } from './activation.js'

const WINDOW_MS = 5_000
/** Turns of each window that are counted by actor; the rest scale those counts. */
const SAMPLED_TURNS = 2_000
const FEED_LENGTH = 50
const SHOWN_ACTORS = 10
const TRACE_LIFETIME_MS = 60_000
const TRACED_TURNS = 200

interface TurnWindow {
  counts: Map<Activation, number>
  turns: number
}

export function listingOf(key: string, isActive: boolean): ActorListing {
  const [id] = decodePart(key, 0)
  return { id: String(id), idKind: typeof id === 'bigint' ? 'int64' : 'string', isActive }
}

/** What the dashboard shows of a primary's actors. All of it is sampled, or kept only while someone looks. */
export class Activity {
  private current: TurnWindow = { counts: new Map(), turns: 0 }
  private previous: TurnWindow = { counts: new Map(), turns: 0 }
  private windowEnd = 0
  private feed: { key: string; at: number; change: 'activated' | 'deactivated' }[] = []
  private readonly traces = new Map<string, { turns: TurnView[]; until: number }>()

  constructor(private readonly host: ReplicaHost) {}

  countTurn(activation: Activation): void {
    const { current } = this
    if (++current.turns <= SAMPLED_TURNS) current.counts.set(activation, (current.counts.get(activation) ?? 0) + 1)
  }

  noteChange({ key }: Activation, change: 'activated' | 'deactivated', at: number): void {
    this.host.counters[change === 'activated' ? 'activations' : 'deactivations']++
    if (this.feed.push({ key, at, change }) >= 4 * FEED_LENGTH) this.feed = this.feed.slice(-FEED_LENGTH)
  }

  /** Gives the entry to fill in, if someone is watching the actor. */
  trace(invocation: Invocation, kind = invocation.kind, name = invocation.name): TurnView | undefined {
    const turns = this.traces.size === 0 ? undefined : this.traces.get(invocation.actor as string)?.turns
    if (!turns) return undefined
    const view: TurnView = {
      kind,
      name,
      chain: invocation.chain?.id ?? invocation.id,
      isReentrant: false,
      queuedAt: this.host.clock.now(),
    }
    if (turns.push(view) > TRACED_TURNS) turns.shift()
    return view
  }

  endTrace(trace: TurnView | undefined, outcome: CallOutcome): void {
    if (!trace) return
    trace.endedAt = this.host.clock.now()
    if (!outcome.isOk) trace.error = this.host.redact(outcome.error.message)
  }

  watch(key: string): TurnView[] {
    const turns = this.traces.get(key)?.turns ?? []
    this.traces.set(key, { turns, until: this.host.clock.now() + TRACE_LIFETIME_MS })
    return turns.map((turn) => ({ ...turn }))
  }

  /** Each list has at most `limit` entries. */
  view(limit: number): Pick<ActorTypeView, 'busiest' | 'feed'> {
    const totals = new Map<Activation, number>()
    for (const { counts, turns } of [this.previous, this.current]) {
      const scale = Math.max(1, turns / SAMPLED_TURNS)
      for (const [activation, count] of counts)
        totals.set(activation, (totals.get(activation) ?? 0) + Math.round(count * scale))
    }
    const busiest = [...totals].sort((a, b) => b[1] - a[1]).slice(0, Math.min(limit, SHOWN_ACTORS))
    return {
      busiest: busiest.map(([{ key, isActive, queue }, turns]) => ({
        ...listingOf(key, isActive),
        turns,
        queued: queue?.size ?? 0,
      })),
      feed: this.feed.slice(-Math.min(limit, FEED_LENGTH)).map(({ key, at, change }) => ({
        ...listingOf(key, change === 'activated'),
        at,
        change,
        node: this.host.node,
      })),
    }
  }

  tick(now: number): void {
    if (now < this.windowEnd) return
    this.windowEnd = now + WINDOW_MS
    this.previous = this.current
    this.current = { counts: new Map(), turns: 0 }
    for (const [key, { until }] of this.traces) if (until < now) this.traces.delete(key)
  }
}
