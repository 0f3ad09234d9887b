import { randomBytes } from 'node:crypto'
import { setTimeout as delay } from 'node:timers/promises'
import { apiOver, telemetryBatch } from '@ripstop/core'
import { hashToken, Link, type RunningCluster, TelemetryFeed } from '@ripstop/engine'
import type { ControlConfig } from '../engine/protocol.js'
import { Peer, type Surroundings } from './peer.js'
import { RelayClient } from './relay-client.js'
import { patiently } from './waiting.js'

/** Enough for running nodes to have read the admin token's hash. */
const SETTLE_MS = 300

/** Stands for a cluster of other processes. It has a gateway, and starts whether or not any node is running. */
export async function startControlSide(config: ControlConfig, surroundings: Surroundings): Promise<RunningCluster> {
  const peer = new Peer(`control-${randomBytes(4).toString('hex')}`, config.postgresUrl, surroundings)
  const { directory, network, environment } = peer
  network.useKey(await peer.connect())
  await patiently(() => directory.setAdminTokenHash(hashToken(config.adminToken)))

  const feed = new TelemetryFeed()
  const relay = new RelayClient(new Link(environment, `relay@${peer.name}`), peer, (batch) => feed.publish(batch))
  let term: number | undefined
  // No manager can announce that there is none.
  const front = peer.startFront(1, feed, () => {
    if (relay.term !== term) feed.publish(telemetryBatch({ isStatusChanged: true }))
    term = relay.term
  })
  await delay(SETTLE_MS)

  return {
    front,
    api: apiOver(async (method, input) => {
      // So that the operator can sign in and be told why there is no manager.
      const isAdmin = method === 'authenticate' && (input as { token: string }).token === config.adminToken
      return (isAdmin && front.authenticate(config.adminToken)) || relay.request(method, input)
    }),
    subscribe: (listener) => feed.subscribe(listener),
    logFromApp: (_release, level, message) =>
      feed.publish(telemetryBatch({ logs: [{ at: Date.now(), level, message }] })),
    async stop() {
      front.stop()
      peer.close()
    },
  }
}
