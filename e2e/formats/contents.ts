import { connect } from 'ripstop/client'
import type { TestCluster } from '../process/harness.js'
import type app from './archive-app.js'

// What the writer of the fixtures and their test agree on.

export const SECRET = { ARCHIVE_KEY: 'not really a secret' }
/** One of each kind, in the order in which they are written. */
export const KEYS = ['text', 7, 2n ** 64n, ['tuple', 1]]

export function connectTo(cluster: TestCluster) {
  return connect<typeof app>({ url: cluster.gatewayUrl, token: cluster.token, app: 'archive' })
}
