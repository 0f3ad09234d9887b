import type { ParameterValue } from '../manifest.js'
import type { Wait } from './status.js'

export interface UpgradePolicy {
  mode: 'monitored' | 'auto' | 'manual'
  /** What a monitored upgrade does when a domain fails. */
  failureAction: 'rollback' | 'pause'
  stableMs: number
  healthTimeoutMs: number
  domainTimeoutMs: number
  /** For all domains together. */
  upgradeTimeoutMs?: number
}

export const DEFAULT_UPGRADE_POLICY: UpgradePolicy = {
  mode: 'monitored',
  failureAction: 'rollback',
  stableMs: 5_000,
  healthTimeoutMs: 30_000,
  domainTimeoutMs: 120_000,
}

export type UpgradeAction = 'pause' | 'resume' | 'update' | 'rollback'

export type DomainStep =
  'pending' | 'movingPrimaries' | 'restarting' | 'returningPrimaries' | 'checkingHealth' | 'done' | 'rolledBack'

export interface Upgrade {
  /** Also the id of its operation. */
  id: string
  app: string
  fromVersion: string
  toVersion: string
  policy: UpgradePolicy
  state: 'rollingForward' | 'paused' | 'rollingBack' | 'completed' | 'rolledBack'
  startedAt: number
  endedAt?: number
  domains: { name: string; step: DomainStep; startedAt?: number; endedAt?: number }[]
  waiting?: Wait
  failure?: {
    reason: 'healthCheck' | 'upgradeDomainTimeout' | 'overallUpgradeTimeout' | 'quarantined' | 'operator'
    message: string
  }
}

export interface DeployInput {
  /** The text of a bundle. Without it, `name` is required and only its parameters and secrets change. */
  bundle?: string
  name?: string
  /** Text is converted to the type of the parameter's default. */
  parameters?: Record<string, ParameterValue>
  secrets?: Record<string, string>
  policy?: Partial<UpgradePolicy>
  /** For `ripstop dev`: allows new code under the same version, and upgrades all domains at once. */
  isDevelopment?: boolean
}

export interface DeployPlan {
  app: string
  action: 'create' | 'upgrade' | 'none'
  fromVersion?: string
  toVersion: string
  /** One sentence for each thing that will change. */
  changes: string[]
  parameters: Record<string, ParameterValue>
}
