import { setTimeout as sleep } from 'node:timers/promises'
import type { AppRouter } from '@ripstop/control/types'
import { decodeError, hasCode, messageOf, RipstopError } from '@ripstop/core'
import type { WireError } from '@ripstop/core'
import { adminTokenPath, readAdminToken } from '@ripstop/host/token'
import { createTRPCClient, httpLink, isTRPCClientError } from '@trpc/client'
import type { TRPCClient } from '@trpc/client'
import { Progress } from '../../terminal/progress.js'
import { UsageError } from '../../usage-error.js'

const QUERY_TIMEOUT_MS = 60_000
const OUTAGE_PATIENCE_MS = 120_000
const RETRY_MS = 250

export interface ConnectionOptions {
  url: string
  data: string
  json?: boolean
}

/** A command's line to the control plane. */
export class Connection {
  readonly api: TRPCClient<AppRouter>
  readonly progress = new Progress()
  /** Until the cluster has answered once, not reaching it is a mistake and not an outage. */
  private hasAnswered = false

  private constructor(
    private readonly origin: string,
    private readonly token: string | undefined,
    private readonly options: ConnectionOptions,
  ) {
    const link = httpLink<AppRouter>({
      url: '/api/trpc',
      fetch: (path, init) => {
        const signal = init?.method === 'GET' ? AbortSignal.timeout(QUERY_TIMEOUT_MS) : undefined
        return this.request(path as string, { ...(init as RequestInit), signal })
      },
    })
    this.api = createTRPCClient<AppRouter>({ links: [link] })
  }

  static async open(options: ConnectionOptions): Promise<Connection> {
    const address = options.url.trim()
    const url = URL.parse(address.includes('://') ? address : `http://${address}`)
    if (!url || !/^https?:$/.test(url.protocol) || /^\d+$/.test(address)) {
      throw new UsageError('--url or RIPSTOP_URL must be an address such as http://127.0.0.1:19080')
    }
    return new Connection(url.origin, await readAdminToken(options.data), options)
  }

  /** The same cluster, under another token. */
  withToken(token: string): Connection {
    return new Connection(this.origin, token, this.options)
  }

  get isJson(): boolean {
    return this.options.json === true
  }

  /** Gives only a successful response. Every failure becomes the RipstopError that it stands for. */
  async request(path: string, init: RequestInit = {}): Promise<Response> {
    const headers = new Headers(init.headers)
    if (this.token) headers.set('authorization', `Bearer ${this.token}`)
    const response = await fetch(this.origin + path, { ...init, headers, redirect: 'error' }).catch((error: Error) => {
      throw this.unreachable(error)
    })
    if (!response.ok) throw await this.refusal(response)
    this.hasAnswered = true
    return response
  }

  /** Repeats a query through a restart of the engine or of the whole server. */
  async patiently<Result>(query: () => Promise<Result>, patienceMs = OUTAGE_PATIENCE_MS): Promise<Result> {
    const deadline = performance.now() + patienceMs
    for (let attempt = 1; ; attempt++) {
      try {
        const result = await query()
        if (attempt > 1) this.progress.clear()
        return result
      } catch (thrown) {
        const error = this.unwrap(thrown)
        if (!this.hasAnswered || !hasCode(error, 'unavailable') || performance.now() > deadline) throw error
        this.progress.show(`Waiting for the cluster: ${error.message}`)
        await sleep(RETRY_MS)
      }
    }
  }

  /** The error behind one of the tRPC client's. */
  unwrap(error: unknown): unknown {
    if (!isTRPCClientError(error)) return error
    if (error.cause instanceof RipstopError) return error.cause
    // A reply that is cut off fails as a TypeError; one that is whole but not tRPC's fails otherwise.
    return error.cause instanceof TypeError ? this.unreachable(error.cause) : this.stranger(200)
  }

  private unreachable(error: Error): RipstopError {
    const cause = error.cause ?? error
    const message =
      (cause as NodeJS.ErrnoException).code === 'ECONNREFUSED'
        ? `No cluster answers at ${this.origin}.${this.hasAnswered ? '' : ' Start one with "ripstop up", or give its address with --url.'}`
        : `No answer from ${this.origin}: ${messageOf(cause)}`
    return new RipstopError('unavailable', message)
  }

  private stranger(status: number): RipstopError {
    const hint = "Give the dashboard's address with --url, not the gateway's."
    // A proxy answers so while the server behind it restarts.
    const code = status >= 502 ? 'unavailable' : 'invalidArgument'
    return new RipstopError(code, `${this.origin} answered ${status}, and not as Ripstop's control plane does. ${hint}`)
  }

  private async refusal(response: Response): Promise<Error> {
    type Body = { error?: WireError & { data?: { ripstop?: WireError } } } | undefined
    const { error } = ((await response.json().catch(() => undefined)) as Body) ?? {}
    const failure = new URL(response.url).pathname.startsWith('/api/trpc/') ? error?.data?.ripstop : error
    if (!failure?.code) return this.stranger(response.status)
    this.hasAnswered = true
    if (failure.code !== 'unauthorized') return decodeError(failure)

    const file = adminTokenPath(this.options.data)
    const source = process.env.RIPSTOP_TOKEN?.trim() ? 'RIPSTOP_TOKEN' : file
    const problem = this.token
      ? `The cluster at ${this.origin} does not accept the token in ${source}.`
      : `No token was found: RIPSTOP_TOKEN is not set, and there is no ${file}.`
    return new RipstopError(
      'unauthorized',
      `${problem} Set RIPSTOP_TOKEN, or give the cluster's data folder with --data.`,
    )
  }
}
