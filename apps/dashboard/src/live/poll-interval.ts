/** A query about every partition costs the engine about 0.025 ms for each, so this keeps it under 1% of its time. */
const MS_PER_PARTITION = 4

/** How often to repeat a query that asks so many partitions. */
export function pollIntervalMs(usualMs: number, partitionCount: number): number {
  return Math.max(usualMs, partitionCount * MS_PER_PARTITION)
}
