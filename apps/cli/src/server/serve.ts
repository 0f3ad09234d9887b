import { once } from 'node:events'
import { isIPv6 } from 'node:net'
import { join, resolve } from 'node:path'
import { type ClusterApi, messageOf, type TelemetryBatch } from '@ripstop/core'
import { lockDataFolder, type Logger, logTelemetry, Supervisor } from '@ripstop/host'
import { adminTokenPath, ensureAdminToken } from '@ripstop/host/token'
import { checkSettings, type EmbeddedFlags, gatewayPortOf, type ServerFlags } from '../commands/local/server-flags.js'
import { PACKAGE_ROOT } from '../package-root.js'
import { printJson } from '../terminal/output.js'
import { createPageHandler } from './dashboard.js'
import { openBrowser } from './open-browser.js'
import { openProcessLog } from './process-log.js'
import { loadSamples } from './samples.js'

export interface Server {
  api: ClusterApi
  logger: Logger
  dataFolder: string
  /** Aborts when the process is told to stop. */
  signal: AbortSignal
}

interface ServeOptions {
  postgresUrl?: string
  onReady?(this: void, server: Server): void | Promise<void>
  /** Copies what the cluster reports into the process's log. */
  log?(this: void, logger: Logger, batch: TelemetryBatch): void
}

type Cleanup = () => void | Promise<void>

interface Life {
  logger: Logger
  signal: AbortSignal
  /** Run in order when the process stops. */
  cleanups: Cleanup[]
}

/** Runs a cluster with its control plane until a signal tells it to stop, then drains it and ends the process. */
export function serve(flags: EmbeddedFlags, options: ServeOptions): Promise<void> {
  return runUntilStopped(flags, (life) => start(flags, life, options))
}

export async function runUntilStopped(flags: ServerFlags, begin: (life: Life) => Promise<void>): Promise<void> {
  checkSettings(flags.set)
  const logger = openProcessLog(flags)
  const signal = stopSignal(logger)
  const stopped = once(signal, 'abort')
  const cleanups: Cleanup[] = []
  try {
    await Promise.race([begin({ logger, signal, cleanups }), stopped])
    await stopped
  } finally {
    for (const cleanup of cleanups) await cleanup()
  }
  // Next and the file watchers have no way to be closed.
  process.exit(0)
}

async function start(
  flags: EmbeddedFlags,
  { logger, signal, cleanups }: Life,
  { postgresUrl, onReady, log = logTelemetry }: ServeOptions,
): Promise<void> {
  const { host, port, publicUrl, set: settings = {} } = flags
  const gatewayPort = gatewayPortOf(flags)
  const publicName = publicUrl && new URL(publicUrl).hostname
  const dataFolder = resolve(flags.data)
  cleanups.push(await lockDataFolder(dataFolder))
  const adminToken = await ensureAdminToken(dataFolder)

  const cluster = new Supervisor(
    {
      cluster:
        postgresUrl === undefined
          ? { mode: 'embedded', dataFolder, nodeCount: flags.nodes, adminToken }
          : { mode: 'control', postgresUrl, adminToken },
      settings,
      gateway: { host, port: gatewayPort, allowedHosts: publicName ? [host, publicName] : [host] },
      maxHeapMb: flags.maxHeap,
    },
    logger,
  )
  cleanups.unshift(() => cluster.stop())
  cluster.ready.catch(() => {}) // Awaited below.

  // The control plane loads while the engine recovers, and answers even if that takes long.
  const [{ startControlPlane }, samples] = await Promise.all([import('@ripstop/control'), loadSamples()])
  const gatewayUrl = `http://${publicName ?? nameForUrl(host)}:${gatewayPort || (await cluster.ready)}`
  const control = await startControlPlane({
    cluster,
    dataFolder,
    migrationsFolder: join(PACKAGE_ROOT, 'prisma/migrations'),
    host,
    port,
    publicUrl,
    gatewayUrl,
    samples,
    handlePage: createPageHandler(),
    settings,
    otlpUrl: flags.otlpUrl,
    retentionDays: flags.retentionDays,
    maxHistoryMb: flags.maxHistory,
    onError: (error) => logger.error(`In the control plane: ${messageOf(error).trim().replaceAll(/\s+/g, ' ')}`),
  })
  // After the engine, whose last events it stores, and before the lock.
  cleanups.splice(1, 0, () => control.close())
  cluster.subscribe((batch) => log(logger, batch))

  await cluster.ready
  await onReady?.({ api: cluster.api, logger, dataFolder, signal })

  const signInUrl = control.signInLink(adminToken)
  if (flags.json) printJson({ url: control.url, gatewayUrl, signInUrl, dataFolder }, 0)
  else {
    process.stdout.write(`
Ripstop is ready.

  Sign in    ${signInUrl}
  Dashboard  ${control.url}
  Gateway    ${gatewayUrl}
  Data       ${dataFolder}
  Token      ${process.env.RIPSTOP_TOKEN?.trim() ? 'from RIPSTOP_TOKEN' : `in ${adminTokenPath(dataFolder)}`}

Press Ctrl+C to drain and stop.

`)
  }
  if (flags.open) openBrowser(control.signInLink(adminToken))
}

/** npm passes on a Ctrl+C that the process has also received itself, so only a later one counts as a second. */
const REPEAT_AFTER_MS = 1_000

function stopSignal(logger: Logger): AbortSignal {
  const controller = new AbortController()
  let firstAt = 0
  const onSignal = (name: NodeJS.Signals): void => {
    if (!controller.signal.aborted) {
      firstAt = performance.now()
      logger.info(`${name}: draining and stopping. Send it again to stop at once; no acknowledged write is lost.`)
      controller.abort()
    } else if (performance.now() - firstAt > REPEAT_AFTER_MS) process.kill(process.pid, 'SIGKILL')
  }
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, onSignal)
  return controller.signal
}

export function nameForUrl(host: string): string {
  if (host === '0.0.0.0' || host === '::') return 'localhost'
  return isIPv6(host) ? `[${host}]` : host
}
