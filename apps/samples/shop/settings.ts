import type { AppOptions } from 'ripstop'

/** What every version of the shop has in common. */
export const settings = {
  name: 'shop',
  parameters: { callsPerSecond: 14 },
  policies: {
    payments: {
      retry: { strategy: 'exponential', maxAttempts: 4, baseMs: 100, maxMs: 1_000 },
      attemptTimeoutMs: 1_000,
      deadlineMs: 4_000,
      budget: { retriesPerMinute: 60 },
      breaker: { failures: 5, windowMs: 20_000, probeAfterMs: 10_000 },
    },
    // Quicker than the default, so that a dead letter appears while you watch.
    sends: { retry: { strategy: 'exponential', maxAttempts: 4, baseMs: 200, maxMs: 1_000 } },
  },
} satisfies Partial<AppOptions>
