export { lockDataFolder } from './data-folder.js'
export type { ClusterConfig } from './engine/protocol.js'
export { Supervisor } from './engine/supervisor.js'
export { createLogger, type Logger, type LoggerOptions, type LogRecord, logTelemetry } from './logger.js'
