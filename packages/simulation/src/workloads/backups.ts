import { tolerate } from '../chaos/storm.js'
import { mustProgress } from '../checkers/after-healing.js'
import type { Cut } from '../checkers/history.js'
import { readBackup, stageBackup, type Backup } from '../cluster/backups.js'
import { APP, type Stage } from './workload.js'

/** Backups that are taken under load and faults, and restored afterwards. */
export class Backups {
  private readonly taken: (Backup & { cut: Cut })[] = []

  constructor(private readonly stage: Stage) {}

  /** Faults may make it fail, but never make it wrong. */
  async tryToTake(): Promise<void> {
    await this.take().catch(tolerate)
  }

  /** Restores one of the backups, over the app or under a new name. */
  async restore(): Promise<{ app: string; cut: Cut }> {
    const { cluster, dice } = this.stage
    if (this.taken.length === 0) await mustProgress(this.take())
    const backup = dice.pick(this.taken)
    const { manifest, cut } = backup
    const app = dice.pick([APP, `${APP}-copy`])
    cluster.world.note('operator', `restore the backup of ${manifest.version} as ${app}`)
    const staged = await stageBackup(cluster.api, backup)
    await mustProgress(cluster.wait(cluster.api.restore({ ...staged, app, isForced: true })))
    await cluster.bundle(cluster.world.apps.load(manifest.bundle, 0), app)
    return { app, cut }
  }

  private async take(): Promise<void> {
    const { cluster, history } = this.stage
    const start = history.mark()
    const begun = await cluster.api.beginBackup({ app: APP })
    const cut = { start, end: history.mark() }
    const backup = await readBackup(cluster.api, begun)
    cluster.world.note('operator', `took a backup of ${backup.manifest.version}`)
    this.taken.push({ ...backup, cut })
  }
}
