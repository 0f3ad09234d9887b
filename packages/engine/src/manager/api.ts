import { RipstopError, type ClusterApi, type ClusterStatus } from '@ripstop/core'
import { Chaos } from '../faults/chaos.js'
import { Injector } from '../faults/injector.js'
import type { Front } from '../routing/front.js'
import { Backups } from './apps/backups.js'
import { Deployments } from './apps/deployments.js'
import { restore } from './apps/restore.js'
import { StagedChunks } from './apps/staged-chunks.js'
import type { Upgrades } from './apps/upgrades.js'
import { OutsideReports } from './commands/health-reports.js'
import { inspectionCommands } from './commands/inspection.js'
import { movePrimary, moveSecondary } from './commands/moves.js'
import { activateNode, addNode, drainNode, removeNode } from './commands/nodes.js'
import { policyCommands } from './commands/policies.js'
import { recoverPartition } from './commands/recovery.js'
import { updateService } from './commands/scaling.js'
import { tokenCommands } from './commands/tokens.js'
import type { ManagerContext } from './context.js'
import { withoutHealthy, type Health } from './health.js'
import type { NodeRemovals } from './node-removals.js'
import type { Elections } from './partitions/elections.js'
import type { ReportIntake } from './report-intake.js'
import { StatusReader } from './status.js'

const NAME_ORDER = new Intl.Collator('en', { numeric: true })

interface Parts {
  front: Front
  health: Health
  intake: ReportIntake
  upgrades: Upgrades
  removals: NodeRemovals
  elections: Elections
}

export function createApi(context: ManagerContext, parts: Parts): ClusterApi {
  const { front, health, intake, upgrades, removals, elections } = parts
  const { map, operations, clock, mode } = context
  const deployments = new Deployments(context, upgrades)
  const backups = new Backups(context)
  const staged = new StagedChunks(context.blobs)
  const injector = new Injector(context, elections)
  const chaos = new Chaos(context, injector, health)
  const outsideReports = new OutsideReports(context, health, intake)
  const byName = (a: { name: string }, b: { name: string }): number => NAME_ORDER.compare(a.name, b.name)
  return {
    ...inspectionCommands(context, front),
    ...policyCommands(context),
    ...tokenCommands(context),
    authenticate: async ({ token }) => front.authenticate(token) ?? null,

    async status(): Promise<ClusterStatus> {
      const reader = new StatusReader(context, health)
      return {
        mode,
        at: clock.now(),
        health: reader.clusterHealth,
        nodes: [...map.nodes.values()].map((node) => reader.node(node)).sort(byName),
        apps: [...map.apps.values()].map((app) => reader.app(app, upgrades.list(app.name)[0])).sort(byName),
        faults: injector.list(),
        chaos: chaos.current,
      }
    },
    health: async ({ includeHealthy }) => (includeHealthy ? health.evaluate() : withoutHealthy(health.evaluate())),
    async operation({ id }) {
      const operation = operations.find(id) ?? upgrades.operation(id) ?? (await deployments.resume(id))
      if (operation) return operation
      const reason = /^(upgrade|deploy)-/.test(id)
        ? 'Its app may have been removed'
        : 'The manager forgets most of them when it restarts'
      throw new RipstopError('notFound', `There is no such operation. ${reason}`)
    },

    planDeploy: (input) => deployments.plan(input),
    deploy: (input) => deployments.deploy(input),
    removeApp: ({ app }) => deployments.remove(app),
    upgrades: async ({ app }) => upgrades.list(map.requireApp(app).name),
    controlUpgrade: ({ app, action, policy }) => upgrades.control(app, action, policy),
    updateService: (input) => updateService(context, input),

    movePrimary: ({ partition, ...destination }) => movePrimary(context, partition, destination),
    moveSecondary: ({ partition, from, ...destination }) => moveSecondary(context, partition, from, destination),
    recoverPartition: ({ partition }) => recoverPartition(context, elections, partition),
    addNode: (input) => addNode(context, input),
    drainNode: ({ node, intent }) => drainNode(context, node, intent),
    activateNode: ({ node }) => activateNode(context, node),
    removeNode: ({ node }) => removeNode(context, removals, node),
    reportHealth: (input) => outsideReports.take(input),

    faultKinds: async () => injector.kinds,
    injectFault: ({ fault, durationMs, isConfirmed }) => injector.inject(fault, durationMs, isConfirmed),
    async healFaults({ id }) {
      if (id === undefined) await chaos.stop()
      return injector.heal(id)
    },
    chaosRuns: async () => chaos.runs(),
    startChaos: (options) => chaos.start(options),
    stopChaos: () => chaos.stop(),

    beginBackup: ({ app }) => backups.begin(app),
    readBackup: (input) => backups.read(input),
    endBackup: async ({ id }) => backups.end(id),
    stageChunk: ({ bytes }) => staged.add(bytes),
    restore: (input) => restore(context, deployments, staged, input),
  }
}
