import { createCipheriv, createDecipheriv, createHash, randomBytes } from 'node:crypto'
import type { SignIn } from '../generated/client.js'
import type { Database } from '../history/database.js'

export const SIGN_IN_LIFETIME_MS = 30 * 86_400_000
const LINK_LIFETIME_MS = 86_400_000
/** Of sign-ins, and of links. Past it, the token's oldest ends. */
const MAX_PER_TOKEN = 100
const IV_BYTES = 12
const TAG_BYTES = 16

function newSecret(): string {
  return randomBytes(32).toString('base64url')
}

function hashOf(secret: string): string {
  return createHash('sha256').update(secret).digest('hex')
}

function seal(token: string, cookie: string): string {
  const iv = randomBytes(IV_BYTES)
  const cipher = createCipheriv('aes-256-gcm', Buffer.from(cookie, 'base64url'), iv)
  const body = Buffer.concat([cipher.update(token), cipher.final()])
  return Buffer.concat([iv, cipher.getAuthTag(), body]).toString('base64')
}

function unseal(sealedToken: string, cookie: string): string {
  const bytes = Buffer.from(sealedToken, 'base64')
  const decipher = createDecipheriv('aes-256-gcm', Buffer.from(cookie, 'base64url'), bytes.subarray(0, IV_BYTES))
  decipher.setAuthTag(bytes.subarray(IV_BYTES, IV_BYTES + TAG_BYTES))
  return Buffer.concat([decipher.update(bytes.subarray(IV_BYTES + TAG_BYTES)), decipher.final()]).toString()
}

/**
 * A sign-in stands for a token, and is good only while the cluster accepts that token. The database has the cookie's
 * hash, and the token encrypted under the cookie, so a copy of it gives away neither.
 */
export class SignIns {
  private readonly links = new Map<string, { token: string; expiresAt: number }>()

  private constructor(
    private readonly database: Database,
    private readonly byHash: Map<string, SignIn>,
    private readonly onError: (error: unknown) => void,
  ) {}

  static async open(database: Database, onError: (error: unknown) => void): Promise<SignIns> {
    const rows = await database.signIn.findMany({ orderBy: { expiresAt: 'asc' } })
    return new SignIns(database, new Map(rows.map((row) => [row.hash, row])), onError)
  }

  /** Gives the cookie. A sign-in that cannot be stored still lasts until the next restart. */
  async start(token: string, tokenId: string): Promise<string> {
    const cookie = newSecret()
    const now = Date.now()
    const row = {
      hash: hashOf(cookie),
      tokenId,
      sealedToken: seal(token, cookie),
      expiresAt: now + SIGN_IN_LIFETIME_MS,
    }
    this.byHash.set(row.hash, row)
    await this.database.signIn.create({ data: row }).catch(this.onError)
    const surplus = [...this.byHash.values()].filter((other) => other.tokenId === tokenId).slice(0, -MAX_PER_TOKEN)
    await this.endAll((other) => other.expiresAt < now || surplus.includes(other))
    return cookie
  }

  tokenOf(cookie: string): string | undefined {
    const row = this.byHash.get(hashOf(cookie))
    return row && row.expiresAt > Date.now() ? unseal(row.sealedToken, cookie) : undefined
  }

  end(cookie: string): Promise<void> {
    const hash = hashOf(cookie)
    return this.endAll((row) => row.hash === hash)
  }

  endOfToken(tokenId: string): Promise<void> {
    return this.endAll((row) => row.tokenId === tokenId)
  }

  /** Gives a code that is good for one sign-in, so that a link left in a log or a browser's history is harmless. */
  createLink(token: string): string {
    const code = newSecret()
    this.links.set(hashOf(code), { token, expiresAt: Date.now() + LINK_LIFETIME_MS })
    const ofToken = [...this.links].filter(([, link]) => link.token === token)
    for (const [hash] of ofToken.slice(0, -MAX_PER_TOKEN)) this.links.delete(hash)
    return code
  }

  redeemLink(code: string): string | undefined {
    const link = this.links.get(hashOf(code))
    this.links.delete(hashOf(code))
    return link && link.expiresAt > Date.now() ? link.token : undefined
  }

  private async endAll(isEnded: (row: SignIn) => boolean): Promise<void> {
    const hashes = [...this.byHash.values()].filter(isEnded).map(({ hash }) => hash)
    if (hashes.length === 0) return
    for (const hash of hashes) this.byHash.delete(hash)
    await this.database.signIn.deleteMany({ where: { hash: { in: hashes } } }).catch(this.onError)
  }
}
