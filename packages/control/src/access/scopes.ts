import { RipstopError } from '@ripstop/core'
import type { TokenInfo, TokenScope } from '@ripstop/core'

export function requireScope({ scope }: TokenInfo, needed: TokenScope): void {
  if (scope === 'admin' || scope === needed) return
  const accepted = needed === 'admin' ? 'admin' : `${needed} or admin`
  throw new RipstopError('forbidden', `This needs a token with the scope ${accepted}, and yours has ${scope}`)
}
