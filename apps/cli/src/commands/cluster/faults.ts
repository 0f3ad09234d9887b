import type { Fault, FaultRule } from '@ripstop/core'
import { Option } from 'commander'
import type { Command } from 'commander'
import { note } from '../../terminal/output.js'
import { UsageError } from '../../usage-error.js'
import { clusterCommand, connected, hintOnConflict, report } from './command.js'
import { complete } from './operation.js'
import { choiceOption, duration, list, share } from '../parsers.js'
import { printFaults } from './status.js'

interface RuleOptions extends Pick<FaultRule, 'effect' | 'share'> {
  policy?: string
  service?: string
  method?: string
  delay?: number
}

export function addFaultCommands(program: Command): void {
  const faults = program.command('fault').description('break the cluster on purpose, or heal it')

  /** Adds a fault's command. `build` makes the fault from its arguments and options. */
  const add = <Args extends unknown[]>(
    usage: string,
    description: string,
    example: string,
    build: (...args: Args) => Fault,
  ): Command => {
    const command = clusterCommand(faults, usage, description, [`fault ${usage.split(' ')[0]} ${example}`])
    return command.option('--yes', 'go ahead even if it destroys data').action(
      connected((cluster, ...args: Args) => {
        const { for: durationMs, yes: isConfirmed } = command.opts<{ for?: number; yes?: boolean }>()
        const begun = cluster.api.injectFault.mutate({ fault: build(...args), durationMs, isConfirmed })
        return complete(cluster, begun.catch(hintOnConflict(cluster, !isConfirmed && 'To go ahead, add --yes.')))
      }),
    )
  }
  const lasting = (command: Command): Command => command.option('--for <duration>', 'heal it after this long', duration)
  const onNode = (kind: 'stop-node' | 'start-node' | 'restart-node' | 'isolate-node', description: string): Command =>
    add(`${kind} <node>`, description, 'node-2', (node: string) => ({ kind, node }))
  const onReplica = (kind: 'restart-replica' | 'remove-replica', description: string): Command =>
    add(`${kind} <partition> <node>`, description, 'shop/Bank/0 node-1', (partition: string, node: string) => ({
      kind,
      partition,
      node,
    }))

  lasting(onNode('stop-node', 'stop a node as a crash would'))
  onNode('start-node', 'start a stopped node')
  onNode('restart-node', 'crash a node and start it again')
  lasting(onNode('isolate-node', 'cut a running node off from all others'))
  onReplica('restart-replica', 'close a replica and open it again')
  onReplica('remove-replica', 'delete a replica, so that another is built')
  lasting(
    add(
      'quorum-loss <partition>',
      "take down a majority of a partition's replicas",
      'shop/Bank/0 --for 30s',
      (partition: string) => ({ kind: 'quorum-loss', partition }),
    ),
  )
  add(
    'data-loss <partition>',
    "erase a partition's copies",
    'shop/Bank/0 --yes',
    (partition: string, { partial }: { partial?: boolean }) => ({
      kind: 'data-loss',
      partition,
      extent: partial ? 'partial' : 'full',
    }),
  ).option('--partial', 'erase a quorum of them instead of all')

  lasting(
    add(
      'network-delay [node]',
      "delay a node's messages, or all",
      'node-2 --delay 200ms --for 1m',
      (node: string | undefined, { delay }: { delay: number }) => ({
        kind: 'network-delay',
        node,
        delayMs: delay,
      }),
    ),
  ).requiredOption('--delay <duration>', 'added to each message', duration)
  lasting(
    add(
      'network-loss [node]',
      "drop some of a node's messages, or of all",
      'node-2 --share 20% --for 1m',
      (node: string | undefined, options: { share: number }) => ({
        kind: 'network-loss',
        node,
        share: options.share,
      }),
    ),
  ).requiredOption('--share <share>', 'of messages to drop', share)
  lasting(
    add(
      'network-partition <nodes...>',
      'cut nodes off from the others and the manager',
      'node-0 node-1 --for 30s',
      (nodes: string[]) => ({
        kind: 'network-partition',
        nodes: list(nodes.join()),
      }),
    ),
  )
  lasting(
    add(
      'slow-disk <node>',
      "slow a node's disk",
      'node-2 --delay 100ms --for 1m',
      (node: string, { delay }: { delay: number }) => ({ kind: 'slow-disk', node, delayMs: delay }),
    ),
  ).requiredOption('--delay <duration>', 'added to each sync', duration)

  lasting(
    add(
      'rule <app>',
      "make calls of a service, or a policy's attempts, go wrong",
      'shop --policy payments --effect throttle --share 50% --for 1m',
      buildRule,
    ),
  )
    .addOption(new Option('--policy <policy>', 'attempts under this policy').conflicts(['service', 'method']))
    .option('--service <service>', 'calls of this service or actor type')
    .option('--method <method>', 'of this method only')
    .addOption(
      choiceOption('--effect <effect>', 'what happens to them', ['fail', 'throttle', 'hang', 'slow']).default('fail'),
    )
    .option('--share <share>', 'of them to affect', share, 1)
    .option('--delay <duration>', 'the delay of slow, or the Retry-After of throttle', duration)

  clusterCommand(faults, 'list', 'list the faults in force', ['fault list']).action(
    connected(async (cluster) => {
      const { faults: active } = await cluster.api.status.query()
      report(cluster, active, () => (active.length > 0 ? printFaults(active) : note('No fault is in force.')))
    }),
  )

  clusterCommand(faults, 'heal [id]', 'heal one fault, or heal all and stop Chaos', ['fault heal']).action(
    connected((cluster, id: string | undefined) => complete(cluster, cluster.api.healFaults.mutate({ id }))),
  )
}

function buildRule(app: string, { policy, service, method, effect, share, delay }: RuleOptions): Fault {
  const target = policy ? { policy } : service ? { service, method } : undefined
  if (!target) throw new UsageError('Say what to affect, with --policy or --service.')
  return { kind: 'rule', app, target, effect, share, delayMs: delay }
}
