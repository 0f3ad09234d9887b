export interface FaultRule {
  app: string
  /** Attempts under a policy, or calls of a service or actor type (of one method, if given). */
  target: { policy: string } | { service: string; method?: string }
  effect: 'fail' | 'throttle' | 'hang' | 'slow'
  /** From 0 to 1. */
  share: number
  /** The delay of `slow`, and the Retry-After of `throttle`. */
  delayMs?: number
}

export type Fault =
  | { kind: 'stop-node' | 'start-node' | 'restart-node' | 'isolate-node'; node: string }
  | { kind: 'restart-replica' | 'remove-replica'; partition: string; node: string }
  | { kind: 'quorum-loss'; partition: string }
  /** `partial` erases a quorum of the copies, `full` (the default) all of them. */
  | { kind: 'data-loss'; partition: string; extent?: 'partial' | 'full' }
  /** Without `node`, every link is affected. */
  | { kind: 'network-delay'; node?: string; delayMs: number }
  | { kind: 'network-loss'; node?: string; share: number }
  /** Cuts `nodes` off from the other nodes and the manager. */
  | { kind: 'network-partition'; nodes: string[] }
  | { kind: 'slow-disk'; node: string; delayMs: number }
  | ({ kind: 'rule' } & FaultRule)

export type FaultKind = Fault['kind']

export interface ActiveFault {
  id: string
  fault: Fault
  description: string
  startedAt: number
  endsAt?: number
}

export interface ChaosOptions {
  seed?: number
  durationMs?: number
  /** Between rounds. */
  pauseMs?: number
  /** How long the cluster may take to be whole again after a fault. */
  stabilizeTimeoutMs?: number
  apps?: string[]
  nodes?: string[]
}

export interface ChaosRun {
  id: string
  options: ChaosOptions & { seed: number; durationMs: number }
  state: 'running' | 'finished' | 'stopped'
  startedAt: number
  endedAt?: number
  faultCount: number
  /** The latest 500. */
  faults: { at: number; kind: string; description: string; recoveredAfterMs?: number }[]
  validationFailures: { at: number; reason: string }[]
}
