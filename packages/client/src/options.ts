import { RipstopError, suggestName, type RetryOptions } from '@ripstop/core'
import { checkPolicy } from '@ripstop/resilience'
import type { ConnectOptions } from './types.js'

const OPTION_NAMES = ['url', 'token', 'app', 'timeoutMs', 'retry']
const DEFAULT_TIMEOUT_MS = 30_000
const DEFAULT_RETRY: RetryOptions = { strategy: 'exponential', maxAttempts: 20, baseMs: 50, maxMs: 2_000 }

export interface ClientSettings {
  /** Each gateway's WebSocket route for the app. */
  urls: URL[]
  token: string
  timeoutMs: number
  retry: RetryOptions
}

export function settingsOf(options: ConnectOptions): ClientSettings {
  for (const name of Object.keys(options)) {
    if (OPTION_NAMES.includes(name)) continue
    const suggestion = suggestName(name, OPTION_NAMES)
    const hint = suggestion ? `Did you mean "${suggestion}"?` : `The options are ${OPTION_NAMES.join(', ')}`
    throw invalid(`"${name}" is not an option of connect. ${hint}`)
  }
  const { url, app, timeoutMs = DEFAULT_TIMEOUT_MS, retry = DEFAULT_RETRY } = options
  const token = typeof options.token === 'string' ? options.token.trim() : ''
  if (token === '') throw invalid('connect needs a token. Make one with: ripstop token create --scope call:APP')
  if (!/^[ -~]+$/.test(token)) throw invalid('The token holds a line break, or a character that is not ASCII')
  if (typeof app !== 'string' || app === '') throw invalid('connect needs the name of the app')
  const urls = [url].flat().map((each) => routeAt(each, app))
  if (urls.length === 0) throw invalid('connect needs at least one url')
  checkTimeout(timeoutMs)
  checkPolicy('client', { retry })
  return { urls, token, timeoutMs, retry }
}

export function checkTimeout(timeoutMs: number): void {
  if (Number.isFinite(timeoutMs) && timeoutMs > 0) return
  throw invalid(`timeoutMs must be a finite number above 0, not ${String(timeoutMs)}`)
}

function routeAt(gateway: string, app: string): URL {
  const url = URL.canParse(gateway) ? new URL(gateway) : undefined
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    throw invalid(`url must be a gateway's address, such as http://127.0.0.1:19081, not ${JSON.stringify(gateway)}`)
  }
  // A proxy may serve the gateway under a path.
  return new URL(`${url.origin}${url.pathname.replace(/\/$/, '')}/apps/${encodeURIComponent(app)}/connect`)
}

function invalid(message: string): RipstopError {
  return new RipstopError('invalidArgument', message)
}
