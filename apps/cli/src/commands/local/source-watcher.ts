import { existsSync, type FSWatcher, watch } from 'node:fs'
import { dirname, join, sep } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'

/** An editor's save is often several writes. */
const SETTLE_MS = 30

/** Watches files through their folders, because many editors save by putting a new file in the old one's place. */
export class SourceWatcher {
  private readonly watchers = new Map<string, FSWatcher>()
  private readonly files = new Set<string>()
  private isChanged = false
  private wake?: () => void

  /** Adds to the watched files, and tells whether any was new. */
  watch(files: string[]): boolean {
    const fresh = files.filter((file) => !this.files.has(file) && !file.includes(`${sep}node_modules${sep}`))
    for (const file of fresh) {
      this.files.add(file)
      const folder = dirname(file)
      if (this.watchers.has(folder)) continue
      const watcher = watch(folder, (_, name) => {
        if (name === null || this.files.has(join(folder, name))) this.notice()
      })
      this.watchers.set(
        folder,
        watcher.on('error', () => this.notice()),
      )
    }
    return fresh.length > 0
  }

  /** Resolves once a file has changed since this last resolved, or after `timeoutMs`. */
  async changed(timeoutMs?: number): Promise<void> {
    const timer = timeoutMs === undefined ? undefined : setTimeout(() => this.notice(), timeoutMs)
    if (!this.isChanged) await new Promise<void>((resolve) => (this.wake = resolve))
    clearTimeout(timer)
    await delay(SETTLE_MS)
    this.isChanged = false
    // A folder may have been replaced as well, as when switching branches, so every watch starts anew.
    for (const watcher of this.watchers.values()) watcher.close()
    this.watchers.clear()
    const remaining = [...this.files].filter((file) => existsSync(file))
    this.files.clear()
    this.watch(remaining)
  }

  private notice(): void {
    this.isChanged = true
    this.wake?.()
  }
}
