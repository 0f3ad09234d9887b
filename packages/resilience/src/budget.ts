import type { Clock, PolicySettings } from '@ripstop/core'
import { RecentTimes } from './recent-times.js'

type BudgetSettings = PolicySettings['budget']

const MINUTE_MS = 60_000

/** Allows so many retries in any one minute. The limit comes with each question, so it can change while in use. */
export class RetryBudget {
  private readonly spent = new RecentTimes()

  constructor(private readonly clock: Clock) {}

  left(settings: BudgetSettings): number | undefined {
    return (
      settings && Math.max(0, settings.retriesPerMinute - this.spent.countAfter(this.clock.monotonic() - MINUTE_MS))
    )
  }

  trySpend(settings: BudgetSettings): boolean {
    if (this.left(settings) === 0) return false
    if (settings) this.spent.add(this.clock.monotonic())
    return true
  }
}
