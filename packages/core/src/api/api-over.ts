import type { ClusterApi } from './cluster-api.js'

/** The cluster's API, with every method carried by `request`. */
export function apiOver(request: (method: keyof ClusterApi, input: unknown) => Promise<unknown>): ClusterApi {
  return new Proxy({} as ClusterApi, {
    // Without `then`, the object can pass through a promise.
    get: (_, method) =>
      method === 'then' ? undefined : (input: unknown) => request(method as keyof ClusterApi, input),
  })
}
