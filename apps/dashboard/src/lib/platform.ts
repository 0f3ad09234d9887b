import type { UpgradePolicy } from '@ripstop/core'

// The dashboard takes only types from the platform. A test keeps these few values equal to the platform's own.

export const DEFAULT_UPGRADE_POLICY: UpgradePolicy = {
  mode: 'monitored',
  failureAction: 'rollback',
  stableMs: 5_000,
  healthTimeoutMs: 30_000,
  domainTimeoutMs: 120_000,
}

export const LATENCY_BOUNDS_MS: readonly number[] = [
  0.1, 0.2, 0.35, 0.5, 0.75, 1, 1.5, 2, 3, 5, 7.5, 10, 15, 25, 50, 100, 250, 500, 1_000, 2_500, 5_000, 10_000, 30_000,
]

export const MAX_BUNDLE_BYTES = 64 * 2 ** 20
