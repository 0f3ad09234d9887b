import type { Settings } from '@ripstop/core'
import { bank } from '../workloads/bank.js'
import { collections } from '../workloads/collections.js'
import { ledger } from '../workloads/ledger.js'
import { registers } from '../workloads/registers.js'
import { transfers } from '../workloads/transfers.js'
import type { Stage, Workload } from '../workloads/workload.js'
import { Dice } from '../world/dice.js'

export const WORKLOADS = {
  registers: (stage) => registers(stage, 'persisted'),
  volatileRegisters: (stage) => registers(stage, 'volatile'),
  ledger: (stage) => ledger(stage, true),
  volatileLedger: (stage) => ledger(stage, false),
  bank,
  collections,
  transfers,
} satisfies Record<string, (stage: Stage) => Workload>

export type WorkloadName = keyof typeof WORKLOADS

/** All that a seed decides before its run begins. */
export interface Plan {
  nodes: number
  replicas: number
  settings: Partial<Settings>
  workloads: WorkloadName[]
  callsPerSecond: number
  isSevere: boolean
  hasUpgrades: boolean
  hasBackups: boolean
}

export function planOf(seed: number): Plan {
  const dice = new Dice(seed).fork().fork()
  const nodes = dice.pick([3, 4, 5, 5, 5, 6])
  const whole = (low: number, high: number): number => Math.ceil(dice.spread(low, high))
  const weighted = (): WorkloadName =>
    dice.pick([
      'registers',
      'registers',
      'ledger',
      'ledger',
      'transfers',
      'transfers',
      'bank',
      'collections',
      'volatileRegisters',
      'volatileLedger',
    ])
  return {
    nodes,
    replicas: nodes >= 5 && dice.chance(0.15) ? dice.pick([4, 5]) : 3,
    // Small limits make checkpoints, snapshots and rebuilds happen within a minute.
    settings: {
      ...(dice.chance(0.8) && { checkpointBytes: whole(4_000, 100_000) }),
      ...(dice.chance(0.7) && { catchUpBytes: whole(200, 20_000) }),
      ...(dice.chance(0.7) && { replaceReplicaAfterMs: whole(500, 10_000) }),
      ...(dice.chance(0.5) && { operatorMoveHoldMs: whole(1_000, 20_000) }),
    },
    workloads: [...new Set(Array.from({ length: dice.pick([1, 2, 2, 3]) }, weighted))],
    callsPerSecond: whole(2, 10),
    isSevere: dice.chance(0.8),
    hasUpgrades: dice.chance(0.3),
    hasBackups: dice.chance(0.2),
  }
}
