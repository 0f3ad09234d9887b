import type { Settings } from '@ripstop/core'
import type { Environment } from '../environment.js'
import type { Member } from '../membership/member.js'
import type { Router } from '../routing/router.js'
import type { HostedApps } from './hosted-apps.js'

/** What a replica needs of its node. */
export interface NodeContext {
  readonly name: string
  readonly environment: Environment
  readonly settings: Settings
  readonly member: Member
  readonly router: Router
  readonly apps: HostedApps
  /** Replicas that have a primary, or are about to. The others need no tick, so they cost nothing. */
  readonly ticking: Set<{ tick(now: number): void }>
  readonly isStopping: boolean
  /** How long running calls get to end when a replica gives up its role. */
  readonly drainMs: number
  /** False while it takes in its first map. */
  readonly hasFollowed: boolean
  readonly isDiskFull: boolean
  /** A dropped replica of the partition is still closing here, and may hold what the next one needs, such as a port. */
  isVacating(partition: string): boolean
}
