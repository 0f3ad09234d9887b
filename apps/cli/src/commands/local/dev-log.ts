import { type ClusterEvent, type LogLine, parseLogData, type TelemetryBatch } from '@ripstop/core'
import { type Logger, logTelemetry } from '@ripstop/host'

const MAX_REMEMBERED = 1_000

/**
 * The log for someone who is editing. A broken hook fails on every replica, and again at every restart, which would
 * scroll its own stack trace away. So each failure is shown once a deploy. The dashboard has them all.
 */
export class DevLog {
  private readonly shown = new Set<string>()

  startOver(): void {
    this.shown.clear()
  }

  write(logger: Logger, batch: TelemetryBatch): void {
    const events = batch.events.filter((event) => this.isNewEvent(event))
    const logs = batch.logs.filter((line) => this.isNewLine(line))
    logTelemetry(logger, { ...batch, events, logs }, true)
  }

  private isNewEvent(event: ClusterEvent): boolean {
    // A log line says the same, with the stack.
    if (event.type === 'hookEnded' && event.outcome === 'error') return false
    return event.type !== 'health' || this.isFirst(event.message.replace(event.entity, ''))
  }

  private isNewLine({ level, message, data }: LogLine): boolean {
    const hasStack = level === 'error' && 'stack' in Object(parseLogData(data))
    return !hasStack || this.isFirst(message + data)
  }

  private isFirst(failure: string): boolean {
    if (this.shown.has(failure)) return false
    if (this.shown.size >= MAX_REMEMBERED) this.startOver()
    this.shown.add(failure)
    return true
  }
}
