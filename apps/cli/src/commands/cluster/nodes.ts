import { DRAIN_INTENTS } from '@ripstop/core'
import type { Amounts, DrainIntent, ParameterValue } from '@ripstop/core'
import type { Command } from 'commander'
import { clusterCommand, connected, requireYes } from './command.js'
import { complete } from './operation.js'
import { capacityOption, choiceOption, typedPair } from '../parsers.js'

interface NewNode {
  faultDomain?: string
  upgradeDomain?: string
  property?: Record<string, ParameterValue>
  capacity?: Amounts
}

interface Move {
  to?: string
  ignoreConstraints?: boolean
}

const IGNORE_CONSTRAINTS = ['--ignore-constraints', "even if that node does not meet the service's placement"] as const

const NODE_COMMANDS = [
  ['activate', 'activateNode', 'let a drained or paused node take replicas and primaries again'],
  ['remove-node', 'removeNode', "move a node's replicas elsewhere, then take it out of the cluster"],
] as const

export function addNodeCommands(program: Command): void {
  clusterCommand(program, 'move-primary <partition>', "hand a partition's primary role to another replica", [
    'move-primary shop/Bank/0',
    'move-primary shop/Bank/0 --to node-2',
  ])
    .option('--to <node>', 'by default, the cluster chooses')
    .option(...IGNORE_CONSTRAINTS)
    .action(
      connected((cluster, partition: string, { to, ignoreConstraints }: Move) =>
        complete(cluster, cluster.api.movePrimary.mutate({ partition, to, ignoreConstraints })),
      ),
    )

  clusterCommand(program, 'move-secondary <partition>', 'rebuild a secondary on another node', [
    'move-secondary shop/Bank/0 --from node-1 --to node-4',
  ])
    .requiredOption('--from <node>', 'where it is now')
    .option('--to <node>', 'by default, the cluster chooses')
    .option(...IGNORE_CONSTRAINTS)
    .action(
      connected((cluster, partition: string, { from, to, ignoreConstraints }: Move & { from: string }) =>
        complete(cluster, cluster.api.moveSecondary.mutate({ partition, from, to, ignoreConstraints })),
      ),
    )

  clusterCommand(program, 'drain <node>', 'move every primary off a node, so that it can be stopped', [
    'drain node-2',
    'drain node-2 --intent remove-data',
  ])
    .addOption(
      choiceOption(
        '--intent <intent>',
        'pause moves nothing, restart (the default) its primaries, remove-data all its replicas',
        DRAIN_INTENTS,
      ),
    )
    .action(
      connected((cluster, node: string, { intent }: { intent?: DrainIntent }) =>
        complete(cluster, cluster.api.drainNode.mutate({ node, intent })),
      ),
    )

  for (const [name, procedure, description] of NODE_COMMANDS) {
    clusterCommand(program, `${name} <node>`, description, [`${name} node-2`]).action(
      connected((cluster, node: string) => complete(cluster, cluster.api[procedure].mutate({ node }))),
    )
  }

  clusterCommand(program, 'add-node', 'add a node to an embedded cluster', [
    'add-node',
    'add-node --fault-domain rack-2 --property ssd=true',
  ])
    .option('--fault-domain <name>', 'a new one by default')
    .option('--upgrade-domain <name>', 'a new one by default')
    .option('--property <key=value>', 'for placement constraints; repeatable', typedPair)
    .addOption(capacityOption())
    .action(
      connected((cluster, { faultDomain, upgradeDomain, property, capacity }: NewNode) =>
        complete(
          cluster,
          cluster.api.addNode.mutate({ faultDomain, upgradeDomain, properties: property, capacities: capacity }),
        ),
      ),
    )

  clusterCommand(program, 'recover <partition>', 'end a quorum loss by going on with the best copy left', [
    'recover shop/Bank/0 --yes',
  ])
    .option('--yes', 'accept that acknowledged writes may be lost')
    .action(
      connected(async (cluster, partition: string, { yes }: { yes?: boolean }) => {
        requireYes(yes, `Recovering ${partition} loses any acknowledged write that only its missing replicas hold.`)
        await complete(cluster, cluster.api.recoverPartition.mutate({ partition }))
      }),
    )
}
