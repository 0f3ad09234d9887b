import type { LogLine } from '@ripstop/core'
import type { LogQuery } from '../api/inputs.js'
import type { StoredLog } from '../api/records.js'
import { mentions } from './rows.js'

const LEVELS = { debug: 0, info: 1, warn: 2, error: 3 }
const MAX_LINES_PER_APP = 2_000
const MAX_APPS = 100
const MAX_TEXT_LENGTH = 8_192

function clip(text: string): string {
  // The copy lets go of the long original, which a slice would keep alive.
  return text.length > MAX_TEXT_LENGTH ? `${Buffer.from(text.slice(0, MAX_TEXT_LENGTH)).toString()}…` : text
}

/** The last lines of each app, in memory. A noisy app pushes out only its own. */
export class RecentLogs {
  private readonly byApp = new Map<string | undefined, StoredLog[]>()
  /** Starts from the clock, so that a follower's `afterId` still works after a restart. */
  private lastId = Date.now() * 1_000

  add(line: LogLine): StoredLog {
    const stored = { ...line, id: ++this.lastId, message: clip(line.message), data: line.data && clip(line.data) }
    const lines = this.byApp.get(line.app) ?? []
    // Set anew, so that the app that has been quiet for longest comes first.
    this.byApp.delete(line.app)
    this.byApp.set(line.app, lines)
    if (this.byApp.size > MAX_APPS) this.byApp.delete(this.byApp.keys().next().value)
    if (lines.push(stored) > MAX_LINES_PER_APP) lines.shift()
    return stored
  }

  query(query: LogQuery): StoredLog[] {
    const { app, service, partition, node, level = 'debug', search, afterId = 0, limit = 200 } = query
    const lines = app === undefined ? [...this.byApp.values()].flat() : (this.byApp.get(app) ?? [])
    return lines
      .filter(
        (line) =>
          line.id > afterId &&
          LEVELS[line.level] >= LEVELS[level] &&
          (service === undefined || line.partition?.startsWith(`${service}/`)) &&
          (partition === undefined || line.partition === partition) &&
          (node === undefined || line.node === node) &&
          mentions(search, line.message, line.data),
      )
      .sort((a, b) => a.id - b.id)
      .slice(-limit)
  }
}
