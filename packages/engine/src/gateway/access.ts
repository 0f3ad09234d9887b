import type { IncomingHttpHeaders } from 'node:http'
import { isIP } from 'node:net'
import { wireError, type WireError } from '@ripstop/core'
import type { Front } from '../routing/front.js'

export type Intent = 'call' | 'read'

/** Decides who may use the gateway. Each check gives the refusal, or undefined. */
export class Access {
  private readonly hostNames: Set<string>
  private lastGoodHost = 'localhost'

  constructor(
    private readonly front: Front,
    allowedHosts: readonly string[],
  ) {
    this.hostNames = new Set(['localhost', ...allowedHosts].map((name) => name.toLowerCase()))
  }

  /** Keeps out web pages: those of other sites, and those whose name was made to resolve to this machine. */
  checkSite({ host = '', origin }: IncomingHttpHeaders): WireError | undefined {
    if (host !== this.lastGoodHost) {
      const name = host.toLowerCase().replace(/:\d*$/, '')
      if (!this.hostNames.has(name) && isIP(name.replace(/^\[(.*)\]$/, '$1')) === 0) {
        const remedy = 'Call it by its IP address, or start it with --public-url'
        return wireError('forbidden', `The gateway does not answer to the host name "${name}". ${remedy}`)
      }
      this.lastGoodHost = host
    }
    if (origin === undefined || origin.replace(/^https?:\/\//, '') === host.toLowerCase()) return undefined
    return wireError('forbidden', `The gateway refuses requests from pages of another origin (${origin})`)
  }

  checkToken({ authorization = '' }: IncomingHttpHeaders, app: string, intent: Intent): WireError | undefined {
    if (!authorization.startsWith('Bearer ') && !/^bearer /i.test(authorization)) {
      return wireError('unauthorized', 'Send a token in the header "Authorization: Bearer TOKEN"')
    }
    const token = this.front.authenticate(authorization.slice('Bearer '.length).trim())
    if (!token) return wireError('unauthorized', 'The token is unknown, or was revoked')
    const { scope } = token
    if (scope === 'admin' || scope === `call:${app}` || (scope === 'read' && intent === 'read')) return undefined
    return wireError('forbidden', `This token has the scope "${scope}"; the request needs "call:${app}" or "admin"`)
  }
}
