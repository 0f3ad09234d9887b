import { type ClusterEvent, parseLogData, type TelemetryBatch } from '@ripstop/core'
import { type Logger, pino } from 'pino'

export type { Logger }

export interface LoggerOptions {
  level: 'debug' | 'info' | 'warn' | 'error'
  /** Rewrites each JSON line for people to read. */
  formatLine?: (record: LogRecord) => string
}

export interface LogRecord {
  level: string
  time: string
  msg: string
  app?: string
  node?: string
  partition?: string
  /** What an app logged beside its message. */
  data?: unknown
}

const LEVEL_OF_SEVERITY = { info: 'info', warning: 'warn', error: 'error' } as const
/** There are several of these for each replica, at every start and every move. */
const DETAIL = new Set<ClusterEvent['type']>(['hookStarted', 'hookEnded', 'cancellation', 'role', 'reconfiguration'])

/** Writes a line of JSON for each record, to stderr. */
export function createLogger({ level, formatLine }: LoggerOptions): Logger {
  const write = (line: string): void =>
    void process.stderr.write(formatLine ? `${formatLine(JSON.parse(line) as LogRecord)}\n` : line)
  return pino(
    {
      level,
      base: null,
      timestamp: false,
      mixin: () => timeField(Date.now()),
      formatters: { level: (name) => ({ level: name }) },
    },
    { write },
  )
}

/** Copies the cluster's events and its apps' log lines into the process's own log. `isQuiet` makes all good news detail. */
export function logTelemetry(logger: Logger, { events, logs, droppedLogs }: TelemetryBatch, isQuiet = false): void {
  for (const event of events) {
    const { at, type, severity = 'info', message, app, node, partition } = event
    const level = severity === 'info' && (isQuiet || DETAIL.has(type)) ? 'debug' : LEVEL_OF_SEVERITY[severity]
    logger[level]({ ...timeField(at), event: type, app, node, partition }, message)
  }
  for (const { at, level, message, app, node, partition, data } of logs) {
    logger[level]({ ...timeField(at), app, node, partition, data: parseLogData(data) }, message)
  }
  if (droppedLogs > 0) logger.warn({ droppedLogs }, `${droppedLogs} log lines came too fast, and were left out`)
}

/** A record has the time at which it happened, which is earlier than its arrival from the engine. */
function timeField(at: number): { time: string } {
  return { time: new Date(at).toISOString() }
}
