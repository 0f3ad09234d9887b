import { RipstopError, type Clock, type Timer } from '@ripstop/core'
import type { PrimaryRequests } from '../routing/requests.js'
import type { Primary } from '../services/primary.js'
import { NO_WRITES } from '../state/writer.js'
import type { StatefulReplica } from './stateful-replica.js'

/** Writes wait this long at most, should the manager never come back to release them. */
const HOLD_MS = 2_000
export const BACKUP_IDLE_MS = 60_000

type Position = ReturnType<PrimaryRequests['holdForBackup']>

interface Cut {
  primary: Primary
  position: Promise<Position>
  state: 'held' | 'released' | 'lapsed'
  lapse: Timer
  chunks?: Iterator<Uint8Array>
  /** A request may come again. */
  last?: { index: number; bytes: Uint8Array | null }
}

/** The snapshots that a node's primaries have taken for backups, until they are read. */
export class BackupCuts {
  private readonly backups = new Map<string, { cuts: Map<string, Cut>; expiry?: Timer }>()

  constructor(private readonly clock: Clock) {}

  hold(backup: string, { log, host, record }: StatefulReplica, primary: Primary): Promise<Position> {
    const cuts = this.keep(backup)
    const known = cuts.get(record.id)
    if (known) return known.position
    const take = (isCommitted: boolean): Position => {
      if (!isCommitted || cut.state !== 'held') throw interrupted(record.id)
      cut.chunks = host.store.snapshot()[Symbol.iterator]()
      const rows = [...host.store.tables.values()].reduce((sum, table) => sum + table.rows.size, 0)
      return { node: host.node, epoch: primary.epoch, sequence: log.appliedSequence, rows }
    }
    const lapse = this.clock.setTimer(HOLD_MS, () => letGo(cut, 'lapsed'))
    const cut: Cut = { primary, state: 'held', lapse, position: primary.writer.hold().then(take) }
    cuts.set(record.id, cut)
    return cut.position
  }

  /** Succeeds only if this primary has held its writes, and been the primary, ever since its snapshot. */
  async release(backup: string, partition: string): Promise<void> {
    const cut = this.backups.get(backup)?.cuts.get(partition)
    if (cut) letGo(cut, 'released')
    if (cut?.state === 'released' && (await new Promise((resolve) => cut.primary.whenSafe(NO_WRITES, resolve)))) return
    throw interrupted(partition)
  }

  read(backup: string, partition: string, index: number): Uint8Array | null {
    const cut = this.backups.get(backup)?.cuts.get(partition)
    if (!cut?.chunks) throw interrupted(partition)
    if (index === (cut.last?.index ?? -1) + 1) {
      const next = cut.chunks.next()
      cut.last = { index, bytes: next.done ? null : next.value }
    }
    if (cut.last?.index === index) return cut.last.bytes
    throw new RipstopError('invalidArgument', 'The chunks of a backup must be read in order')
  }

  keep(backup: string): Map<string, Cut> {
    const entry = this.backups.get(backup) ?? { cuts: new Map<string, Cut>(), expiry: undefined }
    entry.expiry?.cancel()
    entry.expiry = this.clock.setTimer(BACKUP_IDLE_MS, () => this.end(backup))
    this.backups.set(backup, entry)
    return entry.cuts
  }

  end(backup: string): void {
    const entry = this.backups.get(backup)
    entry?.expiry?.cancel()
    for (const cut of entry?.cuts.values() ?? []) letGo(cut, 'lapsed')
    this.backups.delete(backup)
  }
}

function letGo(cut: Cut, state: 'released' | 'lapsed'): void {
  if (cut.state !== 'held') return
  cut.state = state
  cut.lapse.cancel()
  cut.primary.writer.release()
}

function interrupted(partition: string): RipstopError {
  return new RipstopError(
    'timeout',
    `The backup was interrupted by a failover or a stall of ${partition}. Take it again`,
  )
}
