import { RipstopError } from '@ripstop/core'
import type { Operation, Upgrade } from '@ripstop/core'
import type { Command } from 'commander'
import { formatAge, formatDuration, formatTime } from '../../terminal/format.js'
import { print, printBlock, printTable } from '../../terminal/output.js'
import { paint, state } from '../../terminal/text.js'
import { clusterCommand, connected, report } from './command.js'
import type { Connection } from './connection.js'
import { describeWait, follow, printDone, requireSuccess } from './operation.js'
import { addPolicyFlags, policyOf, type PolicyFlags } from './upgrade-policy.js'

interface Outcome {
  operation: Operation
  upgrade?: Upgrade
}

const ACTIONS = {
  pause: 'stop a running upgrade where it is',
  resume: 'go on with a paused upgrade, or take the next domain of a manual one',
  rollback: 'undo the running upgrade, or the last one',
}

export function addUpgradeCommands(program: Command): void {
  const upgrade = program.command('upgrade').description('watch, pause, resume, change or roll back an upgrade')

  clusterCommand(upgrade, 'status <app>', 'show the latest upgrade by domain, and earlier ones', [
    'upgrade status shop',
  ]).action(
    connected(async (cluster, app: string) =>
      report(cluster, await cluster.api.upgrades.query({ app }), printUpgrades),
    ),
  )

  for (const action of ['pause', 'resume', 'rollback'] as const) {
    const command = clusterCommand(upgrade, `${action} <app>`, ACTIONS[action], [`upgrade ${action} shop`])
    if (action === 'resume') addPolicyFlags(command, { isNew: false })
    command.action(
      connected(async (cluster, app: string, flags: PolicyFlags) => {
        const begun = await cluster.api.controlUpgrade.mutate({ app, action, policy: policyOf(flags) })
        report(cluster, await followUpgrade(cluster, app, begun, action), printOutcome)
      }),
    )
  }

  const update = clusterCommand(upgrade, 'update <app>', 'change the mode or the timeouts of an upgrade under way', [
    'upgrade update shop --health-timeout 2m --domain-timeout 5m',
  ])
  addPolicyFlags(update, { isNew: false }).action(
    connected(async (cluster, app: string, flags: PolicyFlags) => {
      await cluster.api.controlUpgrade.mutate({ app, action: 'update', policy: policyOf(flags) })
      report(cluster, (await cluster.api.upgrades.query({ app })).slice(0, 1), printUpgrades)
    }),
  )
}

/** Prints each domain as it ends. Fails unless the upgrade went the way that was asked for, or waits as planned. */
export async function followUpgrade(
  cluster: Connection,
  app: string,
  begun: Operation,
  action: 'deploy' | keyof typeof ACTIONS,
): Promise<Outcome> {
  let upgrade: Upgrade | undefined
  const look = async (): Promise<void> => {
    const before = upgrade
    const upgrades = await cluster.patiently(() => cluster.api.upgrades.query({ app }))
    upgrade = upgrades.find(({ id }) => id === begun.id)
    // Of an upgrade that was under way before this command, only the changes are news.
    if (upgrade && (before || action === 'deploy') && !cluster.isJson) printChanges(cluster, before, upgrade)
  }
  await look()
  const operation = await follow(cluster, begun, look)

  if (action === 'rollback' && upgrade?.state === 'rolledBack') return { operation, upgrade }
  if (upgrade?.state === 'rolledBack') {
    const reason = upgrade.failure?.message ?? operation.error
    throw new RipstopError(
      'invalidOperation',
      `${app} ${upgrade.toVersion} was rolled back to ${upgrade.fromVersion}: ${reason}`,
    )
  }
  if (upgrade?.state === 'paused' && upgrade.failure && upgrade.failure.reason !== 'operator') {
    const problem = `The upgrade of ${app} failed and is paused: ${upgrade.failure.message}`
    throw new RipstopError('invalidOperation', `${problem}\n${waysOn(app)}`)
  }
  return { operation: requireSuccess(operation), upgrade }
}

function isGoingBack(upgrade: Upgrade | undefined): boolean {
  return upgrade?.state === 'rollingBack' || upgrade?.state === 'rolledBack'
}

function printChanges(cluster: Connection, before: Upgrade | undefined, after: Upgrade): void {
  if (isGoingBack(after) && !isGoingBack(before)) {
    cluster.progress.clear()
    print(paint('yellow', `Rolling back to ${after.fromVersion}`))
  }
  for (const { name, step } of after.domains) {
    const isNews = step !== before?.domains.find((domain) => domain.name === name)?.step
    if (!isNews || (step !== 'done' && step !== 'rolledBack')) continue
    cluster.progress.clear()
    print(`  Domain ${name} is ${step === 'done' ? 'upgraded' : 'rolled back'}`)
  }
}

function waysOn(app: string): string {
  return `Go on with "ripstop upgrade resume ${app}", or go back with "ripstop upgrade rollback ${app}".`
}

export function printOutcome({ operation, upgrade }: Outcome): void {
  if (!upgrade) return printDone(operation.description, operation)
  const { app, domains, fromVersion, toVersion } = upgrade
  if (operation.state !== 'running') {
    return printDone(`${app} ${upgrade.state === 'rolledBack' ? fromVersion : toVersion} is running`, operation)
  }
  const done = domains.filter(({ step }) => step === 'done').length
  print(paint('yellow', 'Paused'), `with ${done} of ${domains.length} domains on ${toVersion}.`, waysOn(app))
}

function printUpgrades([latest, ...earlier]: Upgrade[]): void {
  if (!latest) return print('This app has never been upgraded.')
  const took = ({ startedAt, endedAt }: { startedAt?: number; endedAt?: number }): string =>
    startedAt === undefined ? '' : formatDuration((endedAt ?? Date.now()) - startedAt)
  const { app, fromVersion, toVersion, policy, waiting, failure } = latest
  print(
    paint('bold', `${app} ${fromVersion} → ${toVersion}`),
    state(latest.state),
    paint('dim', `(${policy.mode}, ${took(latest)})`),
  )
  if (waiting) printBlock(`For ${formatAge(waiting.since)}, ${describeWait(waiting)}`)
  if (failure) printBlock(failure.message)
  print()
  printTable(
    ['DOMAIN', 'STEP', 'TOOK'],
    latest.domains.map((domain) => [domain.name, state(domain.step), took(domain)]),
  )
  if (earlier.length === 0) return
  print()
  printTable(
    ['EARLIER', 'VERSIONS', 'STATE', 'TOOK', 'REASON'],
    earlier.map((old) => [
      formatTime(old.startedAt),
      `${old.fromVersion} → ${old.toVersion}`,
      state(old.state),
      took(old),
      old.failure?.message,
    ]),
  )
}
