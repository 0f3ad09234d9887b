import { format, inspect } from 'node:util'
import { createLogger, type Logger, type LogRecord } from '@ripstop/host'
import type { ServerFlags } from '../commands/local/server-flags.js'
import { logText } from '../terminal/log-text.js'
import { plain } from '../terminal/text.js'

const LEVEL_OF_CONSOLE = { log: 'debug', warn: 'warn', error: 'error' } as const

/** The log of a server process, which also receives whatever its main thread prints or leaves uncaught. */
export function openProcessLog({ logLevel, logFormat }: ServerFlags): Logger {
  const isText = logFormat ? logFormat === 'text' : process.stderr.isTTY
  const logger = createLogger({ level: logLevel, formatLine: isText ? formatLine : undefined })
  // A closed terminal or a full disk under the log must not stop the cluster, nor must a fault in the control plane.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {})
  process.on('uncaughtException', (error) => logger.error(`Uncaught ${inspect(error)}`))
  process.on('unhandledRejection', (error) => logger.error(`Uncaught ${inspect(error)}`))
  // Next prints as it pleases, which would put other lines among the records.
  for (const [method, level] of Object.entries(LEVEL_OF_CONSOLE)) {
    console[method as keyof typeof LEVEL_OF_CONSOLE] = (...values: unknown[]) => logger[level](format(...values))
  }
  return logger
}

function formatLine({ time, level, app, partition, node, msg, data }: LogRecord): string {
  const clock = new Date(time).toTimeString().slice(0, 8)
  const subject = [partition ?? app, node].filter(Boolean).join('@')
  const line = [clock, level.padEnd(5), subject && `[${subject}]`, logText(msg, data)].filter(Boolean).join(' ')
  // Indented, so that an app's text cannot pass for a line of its own.
  return plain(line).replaceAll('\n', '\n    ')
}
