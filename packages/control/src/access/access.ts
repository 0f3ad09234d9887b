import type { IncomingMessage } from 'node:http'
import { RipstopError } from '@ripstop/core'
import type { Caller } from '../api/records.js'
import { SIGN_IN_LIFETIME_MS } from './sign-ins.js'
import type { SignIns } from './sign-ins.js'
import type { TokenChecker } from './token-checker.js'

export interface Identity extends Caller {
  /** The token itself. */
  secret: string
}

/** Tells who is behind a request, by its bearer token or its sign-in cookie. */
export class Access {
  constructor(
    readonly tokens: TokenChecker,
    readonly signIns: SignIns,
    private readonly publicUrl: URL | undefined,
  ) {}

  /** `given` is a token that came some other way than in the header. */
  async identify(request: IncomingMessage, given?: string): Promise<Identity> {
    const { authorization } = request.headers
    const bearer = given ?? /^bearer\s+(.*)$/i.exec(authorization ?? '')?.[1]
    const cookie = bearer === undefined ? this.cookieOf(request) : undefined
    const secret = cookie === undefined ? bearer?.trim() : this.signIns.tokenOf(cookie)
    const token = secret ? await this.tokens.check(secret) : undefined
    if (secret && token) {
      return { token, secret, via: cookie ? 'signIn' : 'token', address: request.socket.remoteAddress ?? '' }
    }
    if (cookie) throw new RipstopError('unauthorized', 'This sign-in has ended. Sign in again')
    if (secret) throw new RipstopError('unauthorized', 'This cluster does not know that token, or has revoked it')
    throw new RipstopError('unauthorized', 'A token is needed: send the header "Authorization: Bearer TOKEN"')
  }

  cookieOf(request: IncomingMessage): string | undefined {
    return new RegExp(`(?:^|;\\s*)${cookieName(request)}=([\\w-]+)`).exec(request.headers.cookie ?? '')?.[1]
  }

  /** The Set-Cookie header that stores a cookie, or without one, clears it. */
  cookieHeader(request: IncomingMessage, cookie?: string): string {
    const maxAge = cookie ? SIGN_IN_LIFETIME_MS / 1_000 : 0
    const isSecure = this.publicUrl?.protocol === 'https:'
    return `${cookieName(request)}=${cookie ?? ''}; Path=/; HttpOnly; SameSite=Lax; Max-Age=${maxAge}${isSecure ? '; Secure' : ''}`
  }
}

/** Browsers share cookies among a host's ports, so two clusters on one machine need two names. */
function cookieName(request: IncomingMessage): string {
  return `ripstop_${request.socket.localPort}`
}
