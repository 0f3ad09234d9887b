import { DEFAULT_SETTINGS, type Settings, suggestName } from '@ripstop/core'
import type { LoggerOptions } from '@ripstop/host'
import { DEFAULT_DATA_FOLDER } from '@ripstop/host/token'
import { type Command, InvalidArgumentError, Option } from 'commander'
import { UsageError } from '../../usage-error.js'
import { splitPair, wholeNumberIn } from '../parsers.js'

/** Of every process that runs an engine. */
export interface ServerFlags {
  port: number
  gatewayPort?: number
  host: string
  publicUrl?: string
  set?: Partial<Settings>
  maxHeap?: number
  logLevel: LoggerOptions['level']
  logFormat?: 'text' | 'json'
  json?: boolean
}

/** Of a process that also keeps the data and serves the dashboard. */
export interface EmbeddedFlags extends ServerFlags {
  data: string
  nodes: number
  retentionDays: number
  maxHistory: number
  otlpUrl?: string
  open: boolean
}

const PORTS = {
  cluster: {
    port: 19_080,
    portHelp: 'of the dashboard and its API',
    publicUrlHelp: 'where browsers reach the dashboard',
  },
  node: { port: 19_090, portHelp: 'for traffic between nodes', publicUrlHelp: 'where callers reach the gateway' },
}
const MIN_HEARTBEATS_PER_LEASE = 3
const MAX_PORT = 65_535
export const parsePort = wholeNumberIn(0, MAX_PORT)

export function addServerFlags(command: Command, kind: keyof typeof PORTS = 'cluster'): Command {
  const { port, portHelp, publicUrlHelp } = PORTS[kind]
  const logLevel = new Option('--log-level <level>', 'the least to log').choices(['debug', 'info', 'warn', 'error'])
  const logFormat = new Option('--log-format <format>', 'text on a terminal, else json').choices(['text', 'json'])
  return command
    .option('--port <port>', `${portHelp}; 0 picks a free one`, parsePort, port)
    .option('--gateway-port <port>', 'of the gateway, which callers use (default: port + 1)', parsePort)
    .option('--host <address>', 'the address to listen on', parseHost, '127.0.0.1')
    .option('--public-url <url>', `${publicUrlHelp}, if through a proxy or a host name`, parseUrl)
    .option('--set <name=value>', 'change a limit or a timeout (repeatable)', collectSetting)
    .option('--max-heap <MB>', 'memory for state and apps (default: 75% of all)', wholeNumberIn(64, 2 ** 24))
    .addOption(logLevel.default('info'))
    .addOption(logFormat)
    .option('--json', 'once ready, print the addresses as JSON')
}

export function addEmbeddedFlags(command: Command): Command {
  return command
    .option('--data <dir>', 'where all state is kept', DEFAULT_DATA_FOLDER)
    .option('--nodes <count>', 'the size of a new cluster; an existing one keeps its nodes', wholeNumberIn(1, 100), 5)
    .option('--retention-days <days>', 'how long history is kept', wholeNumberIn(1, 36_500), 30)
    .option('--max-history <MB>', 'room on disk for events and metrics', wholeNumberIn(1, 1_024), 20)
    .option('--otlp-url <url>', 'send traces to this OpenTelemetry collector', parseUrl)
    .option('--no-open', 'do not open the browser')
}

/** It has no parser, since commander would quote a bad URL, password and all. */
export function postgresOption(description: string): Option {
  return new Option('--postgres <url>', description).env('RIPSTOP_POSTGRES_URL')
}

export function parseName(text: string): string {
  const name = text.trim()
  if (/^[a-z\d][\w.-]{0,62}$/i.test(name) && name !== 'manager') return name
  throw new InvalidArgumentError(
    'It must be up to 63 letters, digits, dots, dashes and underscores, and not "manager".',
  )
}

export function gatewayPortOf({ port, gatewayPort }: ServerFlags): number {
  if (port === 0) return gatewayPort ?? 0
  if (gatewayPort === port || (gatewayPort === undefined && port === MAX_PORT)) {
    throw new UsageError('The gateway needs a port of its own. Choose one with --gateway-port.')
  }
  return gatewayPort ?? port + 1
}

/** A lease that outlasts few heartbeats is lost to every hiccup, and the cluster does nothing but fail over. */
export function checkSettings(given: Partial<Settings> = {}): void {
  const { leaseMs, heartbeatMs } = { ...DEFAULT_SETTINGS, ...given }
  if (leaseMs >= MIN_HEARTBEATS_PER_LEASE * heartbeatMs) return
  throw new UsageError(
    `leaseMs (${leaseMs}) must be at least ${MIN_HEARTBEATS_PER_LEASE} times heartbeatMs (${heartbeatMs}).`,
  )
}

function collectSetting(text: string, settings: Partial<Settings> = {}): Partial<Settings> {
  const [name, value] = splitPair(text)
  const names = Object.keys(DEFAULT_SETTINGS)
  if (!names.includes(name)) {
    const suggestion = suggestName(name, names)
    const hint = suggestion ? `Did you mean ${suggestion}?` : `The settings are ${names.join(', ')}.`
    throw new InvalidArgumentError(`There is no such setting. ${hint}`)
  }
  const parse = name.endsWith('Percent') ? wholeNumberIn(0, 100) : wholeNumberIn(1)
  return { ...settings, [name]: parse(value) }
}

export function parseHost(text: string): string {
  const host = text.trim().replace(/^\[(.*)\]$/, '$1')
  // Node would take an empty one to mean every address.
  if (!/^[\w.:%-]+$/.test(host)) throw new InvalidArgumentError('It must be an IP address or a host name.')
  return host
}

function parseUrl(text: string): string {
  const url = URL.parse(text)
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url.href.replace(/\/$/, '')
  throw new InvalidArgumentError('It must be a URL that starts with http:// or https://.')
}
