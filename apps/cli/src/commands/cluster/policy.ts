import { RipstopError } from '@ripstop/core'
import type { PolicyOverride, PolicySettings, PolicyStatus, RetryOptions } from '@ripstop/core'
import type { Command } from 'commander'
import { count, formatDuration, formatTime } from '../../terminal/format.js'
import { note, print, printTable } from '../../terminal/output.js'
import { join, paint, state } from '../../terminal/text.js'
import type { Text } from '../../terminal/text.js'
import { UsageError } from '../../usage-error.js'
import { clusterCommand, connected, report } from './command.js'
import type { Connection } from './connection.js'
import { findNamed } from './names.js'
import { choiceArgument, choiceOption, duration, wholeNumber } from '../parsers.js'

const MAX_TRACES_SHOWN = 5

interface SetOptions {
  strategy?: RetryOptions['strategy']
  maxAttempts?: number
  base?: number
  max?: number
  increment?: number
  jitter?: boolean
  attemptTimeout?: number
  deadline?: number
  budget?: number
  breakerFailures?: number
  breakerWindow?: number
  breakerProbeAfter?: number
}

export function addPolicyCommands(program: Command): void {
  const policy = program.command('policy').description('show retry policies, or override them live')

  clusterCommand(policy, 'list [app]', 'list policies with the settings in force', ['policy', 'policy list shop'], {
    isDefault: true,
  }).action(
    connected(async (cluster, app: string | undefined) =>
      report(cluster, await cluster.api.policies.query({ app }), printPolicies),
    ),
  )

  clusterCommand(policy, 'show <app> <policy>', 'show a policy, its state on each node and recent retries', [
    'policy show shop payments',
  ]).action(
    connected(async (cluster, app: string, name: string) =>
      report(cluster, await findPolicy(cluster, app, name), printPolicy),
    ),
  )

  clusterCommand(policy, 'set <app> <policy>', 'override settings, keeping those not named', [
    'policy set shop payments --max-attempts 6 --deadline 30s',
    'policy set shop payments --breaker-failures 10 --breaker-window 30s --breaker-probe-after 5s',
  ])
    .addOption(
      choiceOption('--strategy <strategy>', 'how delays grow', ['exponential', 'incremental', 'regular', 'immediate']),
    )
    .option('--max-attempts <count>', 'counting the first', wholeNumber)
    .option('--base <duration>', 'the first delay', duration)
    .option('--max <duration>', 'the longest delay', duration)
    .option('--increment <duration>', 'what the incremental strategy adds each time', duration)
    .option('--jitter', 'randomise delays')
    .option('--no-jitter', 'use exact delays')
    .option('--attempt-timeout <duration>', 'for one attempt', duration)
    .option('--deadline <duration>', 'for all attempts together', duration)
    .option('--budget <count>', 'retries a minute on each node', wholeNumber)
    .option('--breaker-failures <count>', 'failures that open the breaker', wholeNumber)
    .option('--breaker-window <duration>', 'within this time', duration)
    .option('--breaker-probe-after <duration>', 'how long it stays open', duration)
    .action(
      connected((cluster, app: string, name: string, options: SetOptions) =>
        override(cluster, app, name, ({ override: old, effective }) => ({
          ...old,
          settings: { ...old.settings, ...changedSettings(effective, options) },
        })),
      ),
    )

  clusterCommand(policy, 'breaker <app> <policy>', 'force a breaker open or closed, or let it be', [
    'policy breaker shop payments open',
  ])
    .addArgument(choiceArgument('<state>', 'auto ends the forcing', ['open', 'closed', 'auto']))
    .action(
      connected((cluster, app: string, name: string, forced: 'open' | 'closed' | 'auto') =>
        override(cluster, app, name, (current) => ({
          ...current.override,
          forcedBreaker: forced === 'auto' ? undefined : forced,
        })),
      ),
    )

  clusterCommand(policy, 'reset <app> <policy>', "go back to the app's own settings", [
    'policy reset shop payments',
  ]).action(connected((cluster, app: string, name: string) => override(cluster, app, name, () => ({}))))
}

async function findPolicy(cluster: Connection, app: string, name: string): Promise<PolicyStatus> {
  return findNamed(`policy in ${app}`, name, await cluster.api.policies.query({ app }))
}

async function override(
  cluster: Connection,
  app: string,
  name: string,
  change: (current: PolicyStatus) => PolicyOverride,
): Promise<void> {
  await cluster.api.overridePolicy.mutate({ app, policy: name, override: change(await findPolicy(cluster, app, name)) })
  report(cluster, await findPolicy(cluster, app, name), printSettings)
}

/** An override replaces a group of settings whole, so each group that is touched starts from the one in force. */
function changedSettings(effective: PolicySettings, options: SetOptions): PolicySettings {
  const given = <Group extends object>(group: Group): Partial<Group> | undefined => {
    const entries = Object.entries(group).filter(([, value]) => value !== undefined)
    return entries.length > 0 ? (Object.fromEntries(entries) as Partial<Group>) : undefined
  }
  const { strategy, maxAttempts, base: baseMs, max: maxMs, increment: incrementMs, jitter } = options
  const retry = given({ strategy, maxAttempts, baseMs, maxMs, incrementMs, jitter })
  const breaker = given({
    failures: options.breakerFailures,
    windowMs: options.breakerWindow,
    probeAfterMs: options.breakerProbeAfter,
  })
  if (retry && !effective.retry && maxAttempts === undefined) {
    throw new RipstopError('invalidArgument', 'This policy has no retries yet, so give --max-attempts too.')
  }
  if (breaker && !effective.breaker && Object.keys(breaker).length < 3) {
    const all = '--breaker-failures, --breaker-window and --breaker-probe-after'
    throw new RipstopError('invalidArgument', `This policy has no breaker yet, so give all of ${all}.`)
  }
  const changed = given({
    retry: retry && { strategy: 'exponential', ...effective.retry, ...retry },
    attemptTimeoutMs: options.attemptTimeout,
    deadlineMs: options.deadline,
    budget: options.budget === undefined ? undefined : { retriesPerMinute: options.budget },
    breaker: breaker && { ...effective.breaker, ...breaker },
  })
  if (!changed) throw new UsageError('Name a setting to change, such as --max-attempts 5.')
  return changed as PolicySettings
}

function describeSettings({
  retry,
  attemptTimeoutMs,
  deadlineMs,
  budget,
  breaker,
}: PolicySettings): Record<string, string> {
  const time = (ms: number | undefined, before = ''): string => (ms === undefined ? '' : before + formatDuration(ms))
  const delays = retry && time(retry.baseMs, ' from ') + time(retry.incrementMs, ' by ') + time(retry.maxMs, ' to ')
  return {
    retry: retry
      ? `${count(retry.maxAttempts, 'attempt')}, ${retry.strategy}${delays}${retry.jitter === false ? ', no jitter' : ''}`
      : '',
    timeout: time(attemptTimeoutMs),
    deadline: time(deadlineMs),
    budget: budget ? `${budget.retriesPerMinute}/min` : '',
    breaker: breaker
      ? `${count(breaker.failures, 'failure')} in ${time(breaker.windowMs)}, probe after ${time(breaker.probeAfterMs)}`
      : '',
  }
}

function breakerState({ override, effective, nodes }: PolicyStatus): Text {
  if (override.forcedBreaker) return paint('yellow', `forced ${override.forcedBreaker}`)
  const open = nodes.filter(({ breaker }) => breaker !== undefined && breaker !== 'closed').length
  return open > 0 ? paint('red', `open on ${count(open, 'node')}`) : effective.breaker && state('closed')
}

function printPolicies(policies: PolicyStatus[]): void {
  if (policies.length === 0) return note('No app is deployed, so there are no policies.')
  printTable(
    ['APP', 'POLICY', 'RETRY', 'TIMEOUT', 'DEADLINE', 'BUDGET', 'BREAKER'],
    policies.map((policy) => {
      const { retry, timeout, deadline, budget } = describeSettings(policy.effective)
      const name = join([policy.name, policy.override.settings && paint('yellow', '(overridden)')])
      return [policy.app, name, retry, timeout, deadline, budget, breakerState(policy)]
    }),
  )
}

function printSettings(policy: PolicyStatus): void {
  const defined = describeSettings(policy.defined)
  const rows = Object.entries(describeSettings(policy.effective))
    .filter(([, text]) => text !== '')
    .map(([setting, text]) => [setting, text, text === defined[setting] ? '' : defined[setting] || 'none'])
  print(paint('bold', `${policy.app} ${policy.name}`), breakerState(policy) && join(['breaker', breakerState(policy)]))
  printTable(['SETTING', 'IN FORCE', 'IN THE APP'], rows, '  ')
}

function printPolicy(policy: PolicyStatus): void {
  printSettings(policy)
  if (policy.nodes.length === 0) return
  print()
  printTable(
    ['NODE', 'BREAKER', 'BUDGET LEFT'],
    policy.nodes.map(({ node, breaker, budgetLeft }) => [node, state(breaker), budgetLeft && Math.floor(budgetLeft)]),
    '  ',
  )
  const traces = policy.nodes.flatMap((node) => node.traces).sort((a, b) => b.startedAt - a.startedAt)
  if (traces.length === 0) return
  print()
  printTable(
    ['RETRIED AT', 'NODE', 'OUTCOME', 'TOOK', 'ATTEMPTS'],
    traces
      .slice(0, MAX_TRACES_SHOWN)
      .map(({ startedAt, node, outcome, durationMs, attempts }) => [
        formatTime(startedAt),
        node,
        state(outcome),
        formatDuration(durationMs),
        attempts.map(({ cause, error }) => cause ?? (error ? 'failed' : 'ok')).join(' → '),
      ]),
    '  ',
  )
}
