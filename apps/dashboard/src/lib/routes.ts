import type { LogLine } from '@ripstop/core'

export type QueryValues = Record<string, string | number | undefined>

export function withQuery(path: string, values: QueryValues = {}): string {
  const query = new URLSearchParams()
  for (const [name, value] of Object.entries(values)) {
    if (value !== undefined && value !== '') query.set(name, String(value))
  }
  // A slash is legal in a query, and partition ids read far better with theirs.
  return query.size === 0 ? path : `${path}?${query.toString().replaceAll('%2F', '/')}`
}

function route<Query extends QueryValues = Record<string, never>>(path: string): (query?: Query) => string {
  return (query) => withQuery(path, query)
}

/** Every page is static and keeps its state in the query, so that navigation is instant and any view can be shared. */
export const routes = {
  overview: route('/'),
  apps: route('/apps'),
  app: route<{
    name: string
    tab?: 'services' | 'call' | 'parameters' | 'logs'
    service?: string
    level?: LogLine['level']
    text?: string
  }>('/app'),
  upgrade: route<{ app: string; id?: string; code?: 'current' }>('/upgrade'),
  partition: route<{ id: string; last?: string }>('/partition'),
  nodes: route<{ node?: string }>('/nodes'),
  health: route<{ entity?: string }>('/health'),
  timeline: route<{ app?: string; partition?: string; node?: string; from?: number; to?: number; last?: string }>(
    '/timeline',
  ),
  events: route<{ app?: string; partition?: string; node?: string; type?: string; severity?: string }>('/events'),
  faults: route('/faults'),
  chaos: route<{ run?: string }>('/chaos'),
  state: route<{ partition?: string; collection?: string; node?: string; prefix?: string }>('/state'),
  locks: route<{ app?: string; partition?: string }>('/locks'),
  actors: route<{ app?: string; type?: string; id?: string; idKind?: 'string' | 'int64' }>('/actors'),
  policies: route<{ app?: string; policy?: string; tab?: 'activity' | 'settings' }>('/policies'),
  deadLetters: route<{ app?: string }>('/dead-letters'),
  backups: route<{ app?: string }>('/backups'),
  access: route<{ tab?: 'tokens' | 'audit'; token?: string }>('/access'),
}
