import { formatDuration } from './format.js'
import { note } from './output.js'
import { render } from './text.js'

const CLEAR_LINE = '\r\x1b[2K'
/** A log gets a line only for a wait that lasts. */
const WORTH_LOGGING_MS = 1_000

/** Says on standard error what a command waits for: in place on a terminal, else a line for each wait. */
export class Progress {
  private current?: { text: string; since: number; isLogged: boolean }

  show(text: string): void {
    if (this.current?.text !== text) this.current = { text, since: performance.now(), isLogged: false }
    const waitedMs = performance.now() - this.current.since
    if (process.stderr.isTTY) {
      const line = render(waitedMs < 1_000 ? text : `${text} (${formatDuration(Math.floor(waitedMs / 1_000) * 1_000)})`)
      process.stderr.write(CLEAR_LINE + line.slice(0, (process.stderr.columns || 80) - 1))
    } else if (!this.current.isLogged && waitedMs >= WORTH_LOGGING_MS) {
      this.current.isLogged = true
      note(text)
    }
  }

  clear(): void {
    if (this.current && process.stderr.isTTY) process.stderr.write(CLEAR_LINE)
    this.current = undefined
  }
}
