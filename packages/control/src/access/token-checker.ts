import type { ClusterApi, TokenInfo } from '@ripstop/core'
import { within } from '../deadline.js'

const FRESH_MS = 1_000
const PATIENCE_MS = 150

interface KnownToken {
  info: TokenInfo | null
  checkedAt: number
  checking?: Promise<void>
}

/**
 * Asks the cluster who a token is. While the engine spins or restarts, a token that it accepted before stays good,
 * so that the dashboard keeps answering; nothing can revoke a token in that time.
 */
export class TokenChecker {
  private readonly known = new Map<string, KnownToken>()
  private readonly revokedIds = new Set<string>()

  constructor(private readonly api: Pick<ClusterApi, 'authenticate'>) {}

  async check(token: string): Promise<TokenInfo | undefined> {
    const known = this.known.get(token) ?? {
      info: await this.api.authenticate({ token }),
      checkedAt: performance.now(),
    }
    if (performance.now() - known.checkedAt > FRESH_MS) {
      await (known.checking ??= within(PATIENCE_MS, this.refresh(token, known), undefined))
    }
    if (!known.info || this.revokedIds.has(known.info.id)) {
      this.known.delete(token)
      return undefined
    }
    this.known.set(token, known)
    return known.info
  }

  /** Takes effect at once, even over an answer that is already on its way. */
  forget(id: string): void {
    this.revokedIds.add(id)
  }

  private async refresh(token: string, known: KnownToken): Promise<void> {
    known.info = await this.api.authenticate({ token }).catch(() => known.info)
    known.checkedAt = performance.now()
    known.checking = undefined
  }
}
