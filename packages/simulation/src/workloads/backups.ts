import type { BackupManifest } from '@ripstop/core'
import { tolerate } from '../chaos/storm.js'
import { mustProgress } from '../checkers/after-healing.js'
import type { Cut } from '../checkers/history.js'
import { APP, type Stage } from './workload.js'

interface Backup {
  manifest: BackupManifest
  chunks: Uint8Array[][]
  cut: Cut
}

/** Backups that are taken under load and faults, and restored afterwards. */
export class Backups {
  private readonly taken: Backup[] = []

  constructor(private readonly stage: Stage) {}

  /** Faults may make it fail, but never make it wrong. */
  async tryToTake(): Promise<void> {
    await this.take().catch(tolerate)
  }

  /** Restores one of the backups, over the app or under a new name. */
  async restore(): Promise<{ app: string; cut: Cut }> {
    const { cluster, dice } = this.stage
    if (this.taken.length === 0) await mustProgress(this.take())
    const { manifest, chunks, cut } = dice.pick(this.taken)
    const app = dice.pick([APP, `${APP}-copy`])
    cluster.world.note('operator', `restore the backup of ${manifest.version} as ${app}`)
    const staged = await Promise.all(
      chunks.map((list) => Promise.all(list.map((bytes) => cluster.api.stageChunk({ bytes })))),
    )
    await mustProgress(cluster.wait(cluster.api.restore({ app, manifest, chunks: staged, isForced: true })))
    await cluster.bundle(cluster.world.apps.load(manifest.bundle, 0), app)
    return { app, cut }
  }

  private async take(): Promise<void> {
    const { cluster, history } = this.stage
    const start = history.mark()
    const { id, manifest } = await cluster.api.beginBackup({ app: APP })
    const cut = { start, end: history.mark() }
    const chunks: Uint8Array[][] = []
    for (const partition of manifest.partitions.keys()) {
      const list: Uint8Array[] = []
      for (let bytes; (bytes = await cluster.api.readBackup({ id, partition, chunk: list.length }));) list.push(bytes)
      chunks.push(list)
    }
    await cluster.api.endBackup({ id })
    cluster.world.note('operator', `took a backup of ${manifest.version}`)
    this.taken.push({ manifest, chunks, cut })
  }
}
