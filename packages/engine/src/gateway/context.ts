import type { Clock } from '@ripstop/core'
import type { Front } from '../routing/front.js'
import type { Access } from './access.js'
import type { Admission } from './admission.js'
import type { Pacer } from './pacer.js'
import type { OpenStreams } from './streams.js'

/** What the gateway's handlers share. */
export interface GatewayContext {
  front: Front
  clock: Clock
  access: Access
  admission: Admission
  /** One for each way in, so that a backlog in one does not shut out the other. */
  pacers: { http: Pacer; client: Pacer }
  streams: OpenStreams
}
