import type { NodeRecord } from '@ripstop/engine'
import type { Crash } from '../engine/protocol.js'

// What a node asks of the manager as it comes and goes. Each request may arrive more than once.

export interface JoinRequest {
  node: Omit<NodeRecord, 'activation'>
  incarnation: number
  /** Why its last engine died. */
  crash?: Crash
}

export interface DrainAnswer {
  /** Some other node can be the manager. */
  hasSuccessor: boolean
}

/** The node has stopped serving, so nobody need wait for its lease. */
export interface Farewell {
  name: string
  incarnation: number
}

/**
 * Answers a heartbeat while the manager waits for the database. It grants no lease. It only says that nobody is being
 * replaced, so that primaries keep their roles.
 */
export interface ManagerPaused {
  type: 'managerPaused'
}
