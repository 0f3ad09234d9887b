import type { RouterInputs } from '@ripstop/control/types'
import { type DeployPlan, hasCode } from '@ripstop/core'
import { InvalidArgumentError } from 'commander'
import type { Command } from 'commander'
import { count } from '../../terminal/format.js'
import { note, print, printBlock } from '../../terminal/output.js'
import { paint } from '../../terminal/text.js'
import { UsageError } from '../../usage-error.js'
import { clusterCommand, connected, report, requireYes } from './command.js'
import type { Connection } from './connection.js'
import { findApp, findNamed } from './names.js'
import { complete, follow, printDone, requireSuccess } from './operation.js'
import { pair, readSecrets, secretOption, wholeNumber } from '../parsers.js'
import { addPolicyFlags, policyOf, type PolicyFlags } from './upgrade-policy.js'
import { followUpgrade, printOutcome } from './upgrade.js'

interface DeployOptions extends PolicyFlags {
  name?: string
  param?: Record<string, string>
  secret?: string[]
  dryRun?: boolean
}

interface ScaleOptions {
  replicas?: number
  min?: number
  instances?: number
  placement?: RouterInputs['updateService']['placement']
}

export function addDeployCommands(program: Command): void {
  const deploying = clusterCommand(program, 'deploy', 'create or upgrade an app, and wait until it runs', [
    'deploy ./shop',
    'deploy ./shop --param currency=EUR --secret STRIPE_KEY',
    'deploy shop-2.0.0.ripstop --mode manual',
    'deploy --name shop --param currency=USD',
  ])
    .argument('[path]', 'a folder with an app.ts, a source file or a packed bundle; omit it to keep the code')
    .option('--name <app>', "deploy under this name instead of the app's own")
    .option('--param <key=value>', 'set a parameter; repeatable', pair)
    .addOption(secretOption())
  addPolicyFlags(deploying, { isNew: true })
    .option('--dry-run', 'show what would change, and change nothing')
    .action(connected(deploy))

  clusterCommand(program, 'remove <app>', 'remove an app and delete all its state', ['remove shop --yes'])
    .option('--yes', 'confirm that its state is to be deleted')
    .action(connected(remove))

  clusterCommand(program, 'scale', "change a service's replicas, instances or placement", [
    'scale shop/Bank --replicas 5',
    'scale shop/Traffic --instances 2',
    `scale shop/Bank --placement '{"ssd":true}'`,
  ])
    .argument('<app/service>')
    .option('--replicas <count>', 'copies of each partition', wholeNumber)
    .option('--min <count>', 'the fewest that a replica set may shrink to', wholeNumber)
    .option('--instances <count>', 'of a stateless service; "all" is one on each node', instanceCount)
    .option('--placement <json>', 'node properties that must match; {} allows any node', placement)
    .action(connected(scale))
}

async function deploy(cluster: Connection, path: string | undefined, options: DeployOptions): Promise<void> {
  if (path === undefined && options.name === undefined) {
    throw new UsageError("Give the app's path, or --name APP to change only parameters and secrets.")
  }
  const input = {
    name: options.name,
    parameters: options.param,
    secrets: readSecrets(options.secret),
    bundle: path === undefined ? undefined : await (await import('@ripstop/host/bundler')).bundleApp(path),
    policy: policyOf(options),
  }
  // Waits out a restart of the engine. A token that may not deploy is refused, and audited, by the next request.
  await cluster
    .patiently(() => cluster.api.faultKinds.query())
    .catch((error: unknown) => {
      if (!hasCode(error, 'forbidden')) throw error
    })
  const plan = await cluster.api.planDeploy.mutate(input)
  if (options.dryRun || plan.action === 'none') return report(cluster, plan, printPlan)
  if (!cluster.isJson) printPlan(plan)

  const begun = await cluster.api.deploy.mutate(input)
  if (plan.action === 'create') {
    const operation = requireSuccess(await follow(cluster, begun))
    return report(cluster, { ...plan, operation }, () =>
      printDone(`${plan.app} ${plan.toVersion} is running`, operation),
    )
  }
  const outcome = await followUpgrade(cluster, plan.app, begun, 'deploy')
  report(cluster, { ...plan, ...outcome }, printOutcome)
}

function printPlan({ app, action, fromVersion, toVersion, changes }: DeployPlan): void {
  if (action === 'none') return print(`${app} ${toVersion} is deployed already. Nothing would change.`)
  const versions = action === 'create' || fromVersion === toVersion ? toVersion : `${fromVersion} → ${toVersion}`
  print(paint('bold', `${action === 'create' ? 'Create' : 'Upgrade'} ${app} ${versions}`))
  for (const change of changes) printBlock(change)
}

async function remove(cluster: Connection, app: string, { yes }: { yes?: boolean }): Promise<void> {
  const stateful = (await findApp(cluster, app)).services.filter(({ kind }) => kind !== 'stateless')
  const loss = stateful.length > 0 ? ` and deletes all state of ${stateful.map(({ name }) => name).join(', ')}` : ''
  requireYes(yes, `This removes ${app}${loss}.`)
  await complete(cluster, cluster.api.removeApp.mutate({ app }))
}

async function scale(cluster: Connection, path: string, options: ScaleOptions): Promise<void> {
  const [app = '', service, extra] = path.split('/')
  if (!service || extra) throw new UsageError('Name the service as APP/SERVICE, such as shop/Bank.')
  const { instances, placement } = options
  const isResized = options.replicas !== undefined || options.min !== undefined
  if (!isResized && instances === undefined && placement === undefined) {
    throw new UsageError('Give --replicas, --min, --instances or --placement.')
  }
  const { apps, nodes } = await cluster.patiently(() => cluster.api.status.query())
  const current = findNamed(`service in ${app}`, service, findNamed('app', app, apps).services).replicas
  const target = options.replicas ?? current?.target ?? 1
  const replicas = isResized ? { target, min: options.min ?? Math.min(target, current?.min ?? target) } : undefined
  await complete(cluster, cluster.api.updateService.mutate({ app, service, replicas, instances, placement }))
  if ((options.replicas ?? instances ?? 0) > nodes.length) {
    note(
      `A node holds one copy at most, so there are only ${count(nodes.length, 'copy', 'copies')} until nodes are added.`,
    )
  }
}

function instanceCount(text: string): number {
  return /^(all|-1)$/i.test(text.trim()) ? -1 : wholeNumber(text)
}

function placement(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    throw new InvalidArgumentError(`Give a JSON object, such as '{"ssd":true}'.`)
  }
}
