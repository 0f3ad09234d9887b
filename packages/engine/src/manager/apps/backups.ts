import {
  hasCode,
  randomId,
  repeat,
  RipstopError,
  sleep,
  type BackupManifest,
  type ClusterCommands,
  type Timer,
} from '@ripstop/core'
import type { PartitionRecord, ReleaseRecord } from '../../membership/records.js'
import { BACKUP_IDLE_MS } from '../../node/backup-cuts.js'
import type { ManagerContext } from '../context.js'
import { firstObstacle, whyNotServing } from '../partitions/waits.js'

/** How long a backup waits for a moment at which every partition has a primary. */
const PATIENCE_MS = 15_000
const RETRY_MS = 100
const HOLD_TIMEOUT_MS = 1_000

interface OpenBackup {
  sources: { partition: string; node: string }[]
  usedAt: number
  keepAlive: Timer
}

/** Takes backups: every primary of the app holds its writes for a moment, so all snapshots are of one instant. */
export class Backups {
  private readonly open = new Map<string, OpenBackup>()

  constructor(private readonly context: ManagerContext) {}

  async begin(name: string): Promise<{ id: string; manifest: BackupManifest }> {
    const { clock, map, view } = this.context
    const giveUpAt = clock.monotonic() + PATIENCE_MS
    for (; ; await sleep(clock, RETRY_MS)) {
      const { upgrade } = map.requireApp(name)
      if (upgrade)
        throw new RipstopError(
          'conflict',
          `${name} is being upgraded, so it has no one version to back up. Try again when that has ended`,
        )
      const partitions = map
        .partitionsOf(name)
        .filter((record) => view.serviceOf(record).persisted && !view.serviceOf(record).isDormant)
      // A service whose code does not open still has state to save.
      const leaderless = partitions.filter((record) => !view.leaderOf(record) || record.seed)
      const obstacle = firstObstacle(leaderless, (record) => whyNotServing(this.context, record))
      const isLastTry = clock.monotonic() >= giveUpAt
      if (obstacle && isLastTry)
        throw new RipstopError('unavailable', `${name} cannot be backed up while it waits for ${obstacle.for}`)
      try {
        if (!obstacle) return await this.cut(name, partitions)
      } catch (error) {
        if (isLastTry || !hasCode(error, 'timeout', 'unavailable')) throw error
      }
    }
  }

  async read({ id, partition, chunk }: Parameters<ClusterCommands['readBackup']>[0]): Promise<Uint8Array | null> {
    const backup = this.open.get(id)
    const source = backup?.sources[partition]
    if (!backup || !source) throw new RipstopError('notFound', 'That backup has ended, or has no such partition')
    backup.usedAt = this.context.clock.monotonic()
    return (await this.context.link.ask(source.node, 'readBackup', {
      backup: id,
      partition: source.partition,
      chunk,
    })) as Uint8Array | null
  }

  end(id: string): void {
    this.open.get(id)?.keepAlive.cancel()
    this.open.delete(id)
    this.tellNodes('endBackup', id)
  }

  private async cut(name: string, partitions: PartitionRecord[]): Promise<{ id: string; manifest: BackupManifest }> {
    const { clock, map, requests, blobs, environment } = this.context
    const { release: releaseId, lineage, policyOverrides } = map.requireApp(name)
    const release = map.release(releaseId) as ReleaseRecord
    const bundle = new TextDecoder().decode(await blobs.get(release.bundle))
    const id = randomId(environment.random)
    const input = { backup: id }
    try {
      const holds = partitions.map(async ({ id: partition, service, index, uid }) => ({
        ...(await requests.askPrimary(partition, 'holdForBackup', input, HOLD_TIMEOUT_MS)),
        place: { service, index, uid: `${lineage}.${uid}` },
        partition,
      }))
      const held = await Promise.all(holds)
      const takenAt = clock.now()
      await Promise.all(
        partitions.map((record) => requests.askPrimary(record.id, 'releaseBackup', input, HOLD_TIMEOUT_MS)),
      )
      const app = map.requireApp(name)
      if (app.upgrade || app.release !== releaseId)
        throw new RipstopError('unavailable', `${name} changed during the backup`)
      this.keepOpen(id, held)
      const { manifest, parameters, secrets } = release
      return {
        id,
        manifest: {
          app: name,
          version: manifest.version,
          takenAt,
          bundle,
          parameters,
          secretNames: Object.keys(secrets),
          policyOverrides,
          partitions: held.map(({ place, epoch, sequence, rows }) => ({ ...place, epoch, sequence, rows })),
        },
      }
    } catch (error) {
      this.end(id)
      throw error
    }
  }

  private keepOpen(id: string, sources: OpenBackup['sources']): void {
    const { clock } = this.context
    const keepAlive = repeat(clock, BACKUP_IDLE_MS / 3, () =>
      clock.monotonic() - backup.usedAt < BACKUP_IDLE_MS ? this.tellNodes('keepBackup', id) : this.end(id),
    )
    const backup = { sources, keepAlive, usedAt: clock.monotonic() }
    this.open.set(id, backup)
  }

  /** A node that misses this lets its snapshots go by itself. */
  private tellNodes(method: 'keepBackup' | 'endBackup', id: string): void {
    const { map, link, roster } = this.context
    for (const node of map.nodes.keys()) if (roster.isUp(node)) link.ask(node, method, id).catch(() => undefined)
  }
}
