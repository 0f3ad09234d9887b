/** What an operator can tune. An error that enforces one of these names it and its value. */
export const DEFAULT_SETTINGS = {
  maxRequestBytes: 8 * 2 ** 20,
  maxValueBytes: 4 * 2 ** 20,
  maxKeyBytes: 4 * 2 ** 10,
  maxNesting: 100,
  maxTransactionBytes: 32 * 2 ** 20,
  maxBundleBytes: 64 * 2 ** 20,
  maxQueuedCallsPerActor: 10_000,
  /** Calls that one gateway holds at once; more get 429. */
  maxCallsInFlight: 20_000,
  /** How long plain HTTP calls may wait to start, when hundreds do; later ones get 429. */
  maxQueueMs: 1_000,
  /** Receipts of one partition. At the cap, new idempotency keys get 429. */
  maxReceiptBytes: 64 * 2 ** 20,
  largeValueBytes: 80_000,
  callTimeoutMs: 30_000,
  lockTimeoutMs: 4_000,
  /** A transaction open for longer is aborted: it pins its locks and its snapshot. */
  maxTransactionAgeMs: 300_000,
  drainTimeoutMs: 5_000,
  heartbeatMs: 200,
  leaseMs: 1_000,
  replaceReplicaAfterMs: 60_000,
  /** How long balancing leaves a partition alone after an operator's move. */
  operatorMoveHoldMs: 600_000,
  balanceIntervalMs: 5_000,
  /** The shares of nodes and of apps that may be in error before the cluster is. */
  maxUnhealthyNodesPercent: 0,
  maxUnhealthyAppsPercent: 0,
  /** The least log that a node writes between two checkpoints. */
  checkpointBytes: 32 * 2 ** 20,
  /** The least log that a replica keeps in memory for a copy that lags; one further behind gets a snapshot. */
  catchUpBytes: 512 * 2 ** 10,
}

export type Settings = typeof DEFAULT_SETTINGS
