import type { Actor, Service } from '@ripstop/sdk'
import { ON_PURPOSE, type Cut, type History } from '../checkers/history.js'
import type { CallOptions } from '../cluster/callers.js'
import type { SimulatedCluster } from '../cluster/simulated-cluster.js'
import type { Dice } from '../world/dice.js'

export const APP = 'suite'

/** What the workloads of one seed share. */
export interface Stage {
  cluster: SimulatedCluster
  dice: Dice
  history: History
  /** The number of replicas that each partition wants. */
  replicas: { target: number; min: number }
  /** While false, code inside the cluster starts no work of its own. */
  isLoaded: boolean
  /** While false, no method throws on purpose. */
  mayThrow: boolean
  /** The options of a client's next call. */
  callOptions(): CallOptions
}

export interface Audit {
  /** The app to read: the workload's own, or one that a backup was restored to. */
  app: string
  /** Present if the state is that of a backup. */
  cut?: Cut
  isVolatileStateIntact: boolean
}

export interface Workload {
  actors?: Actor[]
  services?: Service[]
  /** Makes one request, and records it. */
  step(): Promise<void>
  /** Reads the whole state of a healed cluster, and holds it against the history. */
  audit(audit: Audit): Promise<void>
}

/** How a method ends: at once, after a wait with its changes made, or by throwing them away. */
export interface Ending {
  sleepMs?: number
  shouldThrow?: boolean
}

export function pickEnding({ dice, mayThrow }: Stage): Ending {
  return {
    ...(dice.chance(0.15) && { sleepMs: Math.ceil(dice.spread(1, 300)) }),
    ...(dice.chance(0.05) && mayThrow && { shouldThrow: true }),
  }
}

export async function end(
  ctx: { sleep(durationMs: number): Promise<void> },
  { sleepMs, shouldThrow }: Ending,
): Promise<void> {
  if (sleepMs) await ctx.sleep(sleepMs)
  if (shouldThrow) throw Object.assign(new Error('Thrown on purpose'), { code: ON_PURPOSE })
}

export function names(prefix: string, count: number): string[] {
  return Array.from({ length: count }, (_, index) => `${prefix}${index}`)
}
