import type { OutcomeCount } from '../../membership/protocol.js'

/** Fewer throws than this prove nothing. */
const MIN_THROWS = 5
/** How much more often the new version must throw, on top of what chance explains. */
const MARGIN = 0.1
const STANDARD_ERRORS = 3
/** What an old version that has had no calls is taken to throw. */
const UNKNOWN_RATE = 0.4
/** Counts are halved past this, so that recent calls weigh the most. */
const WINDOW_CALLS = 20_000

type Counts = { calls: number; throws: number }

/** How often each release's calls throw. */
export class ThrowRates {
  private readonly releases = new Map<number, Map<string, Counts>>()

  add({ release, service, calls, throws }: OutcomeCount): void {
    const services = this.releases.get(release) ?? new Map<string, Counts>()
    const old = services.get(service) ?? { calls: 0, throws: 0 }
    const weight = old.calls > WINDOW_CALLS ? 0.5 : 1
    services.set(service, { calls: old.calls * weight + calls, throws: old.throws * weight + throws })
    this.releases.set(release, services)
  }

  forget(release: number): void {
    this.releases.delete(release)
  }

  /** From now on, `to` is compared with how it has done so far. */
  accept(from: number, to: number): void {
    const counts = [...(this.releases.get(from) ?? []), ...(this.releases.get(to) ?? [])]
    this.releases.set(from, new Map(counts))
    this.forget(to)
  }

  /** Describes a service whose calls throw markedly more often in `to` than in `from`, if there is one. */
  findRegression(from: number, to: number): string | undefined {
    for (const [service, next] of this.releases.get(to) ?? []) {
      const old = this.releases.get(from)?.get(service)
      if (next.throws < MIN_THROWS || next.throws / next.calls <= tolerableRate(old, next)) continue
      const before = old
        ? `against ${Math.round((100 * old.throws) / old.calls)}% before`
        : 'with no earlier calls to compare'
      return `${Math.round(next.throws)} of ${Math.round(next.calls)} calls to ${service} threw, ${before}`
    }
    return undefined
  }
}

/** A test of two proportions. */
function tolerableRate(old: Counts | undefined, next: Counts): number {
  if (!old) return UNKNOWN_RATE + MARGIN
  const pooled = (old.throws + next.throws) / (old.calls + next.calls)
  const standardError = Math.sqrt(pooled * (1 - pooled) * (1 / old.calls + 1 / next.calls))
  return old.throws / old.calls + Math.max(MARGIN, STANDARD_ERRORS * standardError)
}
