import { randomId, type ClusterCommands } from '@ripstop/core'
import { refuseUnknown } from '../../membership/cluster-map.js'
import { hashToken } from '../../routing/cluster-front.js'
import { checkAppName } from '../apps/deploy-input.js'
import type { ManagerContext } from '../context.js'

export function tokenCommands({
  map,
  records,
  environment,
  clock,
}: ManagerContext): Pick<ClusterCommands, 'tokens' | 'createToken' | 'revokeToken'> {
  return {
    tokens: async () => [...map.tokens.values()].map(({ hash: _hash, ...info }) => info),
    async createToken({ scope, label = '' }) {
      if (scope.startsWith('call:')) checkAppName(scope.slice('call:'.length))
      const id = `t${randomId(environment.random, 9)}`
      // The prefix keeps a token from starting with a dash, and tells a scanner what it has found.
      const token = `rst_${environment.secret()}`
      records.put('tokens', id, { id, scope, label, createdAt: clock.now(), hash: hashToken(token) })
      await records.synced()
      return { id, token }
    },
    async revokeToken({ id }) {
      if (!map.tokens.has(id)) refuseUnknown('token', id, map.tokens.keys())
      records.put('tokens', id, undefined)
      await records.synced()
    },
  }
}
