import { DEFAULT_SETTINGS, type ClusterEvent } from '@ripstop/core'

/** A volatile partition waits this long for a silent node. The margin is for the lag of events. */
const PATIENCE_MS = 10 * DEFAULT_SETTINGS.leaseMs - 500

/** Whether a partition was rebuilt while two nodes were down, one of them for longer than volatile partitions wait. */
export function hadLongOutage(events: readonly ClusterEvent[]): boolean {
  const downSince = new Map<string | undefined, number>()
  for (const { type, node, at, message } of events) {
    if (type === 'nodeDown' && !downSince.has(node)) downSince.set(node, at)
    else if (type === 'nodeUp' || (type === 'node' && message.endsWith('was removed'))) downSince.delete(node)
    else if (type === 'reconfiguration' && message.includes('is rebuilt from') && downSince.size > 1) {
      if (at - Math.min(...downSince.values()) >= PATIENCE_MS) return true
    }
  }
  return false
}
