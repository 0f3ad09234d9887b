import { once } from 'node:events'
import { createServer } from 'node:http'
import type { Server } from 'node:http'
import { isIPv6 } from 'node:net'
import type { AddressInfo } from 'node:net'
import { resolve } from 'node:path'
import { DEFAULT_SETTINGS, messageOf, RipstopError } from '@ripstop/core'
import type { ClusterConnection, Settings, TelemetryBatch } from '@ripstop/core'
import { Access } from './access/access.js'
import { OriginGuard } from './access/origin.js'
import { SignIns } from './access/sign-ins.js'
import { TokenChecker } from './access/token-checker.js'
import type { Sample } from './api/records.js'
import { Uploads } from './backup/uploads.js'
import { OtlpExporter } from './exporters/otlp.js'
import { Prometheus } from './exporters/prometheus.js'
import { closeDatabase, openDatabase } from './history/database.js'
import { History } from './history/history.js'
import { createHandler } from './http/handler.js'
import type { PageHandler } from './http/handler.js'
import type { RouteServices } from './http/routes.js'
import { Streams } from './streams/streams.js'

/** Long enough to upload a big backup. */
const REQUEST_TIMEOUT_MS = 3_600_000
const REPEAT_ERROR_AFTER_MS = 60_000

export interface ControlPlaneOptions {
  cluster: ClusterConnection
  /** Its own files go into `control` under this. */
  dataFolder: string
  migrationsFolder: string
  host: string
  port: number
  /** The address that browsers use, if it is a proxy's or a name other than this machine's. */
  publicUrl?: string
  gatewayUrl: string
  samples: Sample[]
  /** Serves the dashboard. It gets only requests that have passed the access checks. */
  handlePage: PageHandler
  settings?: Partial<Settings>
  /** An OpenTelemetry collector's OTLP/HTTP address. Without it, spans go nowhere. */
  otlpUrl?: string
  retentionDays: number
  /** The room on disk for events and metrics. */
  maxHistoryMb: number
  /** Gets failures of background work, each at most once a minute. */
  onError(this: void, error: unknown): void
}

export interface ControlPlane {
  url: string
  port: number
  /** A link that signs one browser in with this token. The token is not in it. */
  signInLink(token: string): string
  close(): Promise<void>
}

export async function startControlPlane(options: ControlPlaneOptions): Promise<ControlPlane> {
  const { cluster, host, gatewayUrl, samples, handlePage, retentionDays } = options
  const { api } = cluster
  const publicUrl = parseAddress(options.publicUrl, '--public-url')
  const otlpUrl = parseAddress(options.otlpUrl, '--otlp-url')
  const onError = withoutRepeats(options.onError)

  const folder = resolve(options.dataFolder, 'control')
  const database = await openDatabase(resolve(folder, 'history.db'), options.migrationsFolder)
  const uploads = await Uploads.open(resolve(folder, 'uploads'), api, onError)
  const access = new Access(new TokenChecker(api), await SignIns.open(database, onError), publicUrl)
  const history = await History.open(database, {
    retentionDays,
    maxBytes: options.maxHistoryMb * 2 ** 20,
    chaosRuns: () => api.chaosRuns(),
    onError,
  })
  const { events, metrics, logs, audit } = history
  const prometheus = new Prometheus(api)
  const otlp = otlpUrl && new OtlpExporter(otlpUrl, onError)

  const services: RouteServices = {
    api,
    gatewayUrl,
    samples,
    events,
    metrics,
    logs,
    audit,
    uploads,
    access,
    prometheus,
    recheckSockets: () => streams.recheck(),
    async forgetToken(id) {
      access.tokens.forget(id)
      await access.signIns.endOfToken(id)
      await streams.recheck()
    },
  }
  const guard = new OriginGuard(host, publicUrl)
  const settings = { ...DEFAULT_SETTINGS, ...options.settings }
  const server = createServer(
    { requestTimeout: REQUEST_TIMEOUT_MS },
    createHandler({ services, guard, settings, handlePage, signInLink }),
  )
  const streams = new Streams(server, api, guard, access)

  const unsubscribe = cluster.subscribe((batch: TelemetryBatch) => {
    if (batch.isStatusChanged) streams.status.refresh()
    if (batch.events.length > 0) streams.publish('events', { events: batch.events.map((event) => events.add(event)) })
    if (batch.logs.length + batch.droppedLogs > 0) {
      streams.publish('logs', { logs: batch.logs.map((line) => logs.add(line)), dropped: batch.droppedLogs })
    }
    for (const frame of batch.frames) {
      metrics.add(frame)
      prometheus.add(frame)
    }
    if (batch.frames.length > 0) streams.publish('metrics', { frames: batch.frames })
    for (const span of batch.spans) otlp?.add(span)
  })

  async function close(): Promise<void> {
    unsubscribe()
    streams.close()
    server.close()
    server.closeAllConnections()
    await Promise.all([history.close(), otlp?.close()])
    await closeDatabase(database).catch(onError)
  }

  function signInLink(token: string): string {
    return `${url}/api/sign-in?code=${access.signIns.createLink(token)}`
  }

  const port = await listen(server, host, options.port).catch(async (error: unknown) => {
    await close()
    throw error
  })
  const url = publicUrl?.origin ?? `http://${reachableHost(host)}:${port}`
  return { url, port, signInLink, close }
}

function parseAddress(text: string | undefined, option: string): URL | undefined {
  if (text === undefined) return undefined
  const url = URL.parse(text.trim())
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url
  throw new RipstopError(
    'invalidArgument',
    `${option} must start with http:// or https://, and have no user or password`,
  )
}

function reachableHost(host: string): string {
  if (host === '0.0.0.0' || host === '::') return '127.0.0.1'
  return isIPv6(host) ? `[${host}]` : host
}

async function listen(server: Server, host: string, port: number): Promise<number> {
  try {
    await once(server.listen(port, host), 'listening')
    return (server.address() as AddressInfo).port
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code === 'EADDRINUSE'
      ? new RipstopError('conflict', `Port ${port} is in use. Stop what uses it, or choose another with --port`)
      : new RipstopError('invalidArgument', `Cannot listen on ${host}, port ${port}: ${messageOf(error)}`)
  }
}

function withoutRepeats(report: (error: unknown) => void): (error: unknown) => void {
  const recent = new Set<string>()
  return (error) => {
    const message = messageOf(error)
    if (recent.has(message)) return
    recent.add(message)
    setTimeout(() => recent.delete(message), REPEAT_ERROR_AFTER_MS).unref()
    report(error)
  }
}
