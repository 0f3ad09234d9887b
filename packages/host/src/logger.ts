import type { ClusterEvent, TelemetryBatch } from '@ripstop/core'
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
  data?: string
}

const LEVEL_OF_SEVERITY = { info: 'info', warning: 'warn', error: 'error' } as const
/** There are several of these for each replica, at every start and every move. */
const DETAIL = new Set<ClusterEvent['type']>(['hookStarted', 'hookEnded', 'cancellation', 'role', 'reconfiguration'])

/** Writes a line of JSON for each record, to stderr. */
export function createLogger({ level, formatLine }: LoggerOptions): Logger {
  const write = (line: string): void =>
    void process.stderr.write(formatLine ? `${formatLine(JSON.parse(line) as LogRecord)}\n` : line)
  return pino(
    { level, base: null, timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (name) => ({ level: name }) } },
    { write },
  )
}

/** Copies the cluster's events and its apps' log lines into the process's own log. */
export function logTelemetry(logger: Logger, { events, logs }: TelemetryBatch): void {
  for (const event of events) {
    const { type, severity = 'info', message, app, node, partition } = event
    const level = severity === 'info' && DETAIL.has(type) ? 'debug' : LEVEL_OF_SEVERITY[severity]
    const stack = event.type === 'hookEnded' ? event.error?.stack : undefined
    logger[level]({ event: type, app, node, partition, data: stack }, message)
  }
  for (const { level, message, app, node, partition, data } of logs) {
    logger[level]({ app, node, partition, data }, message)
  }
}
