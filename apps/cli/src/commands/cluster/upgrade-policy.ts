import type { UpgradePolicy } from '@ripstop/core'
import { Option } from 'commander'
import type { Command } from 'commander'
import { choiceOption, duration } from '../parsers.js'

export interface PolicyFlags {
  mode?: UpgradePolicy['mode']
  onFailure?: UpgradePolicy['failureAction']
  stable?: number
  healthTimeout?: number
  domainTimeout?: number
  upgradeTimeout?: number
}

/** A new upgrade takes the default for a flag that is left out. One that has begun keeps what it has. */
export function addPolicyFlags(command: Command, { isNew }: { isNew: boolean }): Command {
  const about = (text: string, usual: string): string => (isNew ? `${text} (default: ${usual})` : text)
  const time = (flag: string, text: string): Option => new Option(`${flag} <duration>`, text).argParser(duration)
  return command
    .addOption(choiceOption('--mode <mode>', about('how to upgrade', 'monitored'), ['monitored', 'auto', 'manual']))
    .addOption(choiceOption('--on-failure <action>', about('when a domain fails', 'rollback'), ['rollback', 'pause']))
    .addOption(time('--stable', about('how long each domain must stay healthy', '5s')))
    .addOption(time('--health-timeout', about('how long a domain may be unhealthy', '30s')))
    .addOption(time('--domain-timeout', about('the most that one domain may take', '2m')))
    .addOption(time('--upgrade-timeout', 'the most that all domains may take'))
}

export function policyOf(flags: PolicyFlags): Partial<UpgradePolicy> {
  return {
    mode: flags.mode,
    failureAction: flags.onFailure,
    stableMs: flags.stable,
    healthTimeoutMs: flags.healthTimeout,
    domainTimeoutMs: flags.domainTimeout,
    upgradeTimeoutMs: flags.upgradeTimeout,
  }
}
