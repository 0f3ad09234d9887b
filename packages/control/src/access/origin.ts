import type { IncomingMessage } from 'node:http'
import { isIP } from 'node:net'
import { hostname } from 'node:os'
import { RipstopError } from '@ripstop/core'

/** Keeps other sites' pages out: `checkHost` stops DNS rebinding, and `checkOrigin` stops forged requests. */
export class OriginGuard {
  private readonly names: Set<string | undefined>

  constructor(
    boundHost: string,
    private readonly publicUrl: URL | undefined,
  ) {
    this.names = new Set(['localhost', boundHost.toLowerCase(), hostname().toLowerCase(), publicUrl?.hostname])
  }

  checkHost({ headers: { host = '' } }: IncomingMessage): void {
    const name = URL.parse(`http://${host}`)?.hostname ?? ''
    // An address cannot be rebound; only a name can.
    if (isIP(name.replace(/^\[(.*)\]$/, '$1')) || this.names.has(name)) return
    const wayOut = 'To reach it by that name, start it with --public-url'
    throw new RipstopError('forbidden', `This server does not answer to the host ${JSON.stringify(host)}. ${wayOut}`)
  }

  checkOrigin({ headers }: IncomingMessage): void {
    const { origin, host, 'sec-fetch-site': site } = headers
    const isForeign =
      origin === undefined
        ? site === 'cross-site' || site === 'same-site'
        : origin !== this.publicUrl?.origin && URL.parse(origin)?.host !== host?.toLowerCase()
    if (!isForeign) return
    const wayOut = 'If that is this dashboard behind a proxy, start the cluster with --public-url'
    throw new RipstopError('forbidden', `Requests from ${origin ?? 'another site'} are refused. ${wayOut}`)
  }
}
