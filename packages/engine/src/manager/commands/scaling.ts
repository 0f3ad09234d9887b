import { MAX_REPLICAS, RipstopError, type ClusterCommands, type Operation } from '@ripstop/core'
import { putApp } from '../apps/services.js'
import type { ManagerContext } from '../context.js'
import { firstObstacle, whyNotWhole } from '../partitions/waits.js'
import { satisfies } from '../view.js'

export async function updateService(
  context: ManagerContext,
  input: Parameters<ClusterCommands['updateService']>[0],
): Promise<Operation> {
  const { map, operations } = context
  const app = map.requireApp(input.app)
  const old = map.requireService(app.name, input.service)
  const { replicas = old.replicas, instances = old.instances, placement = old.placement } = input
  const refuse = (problem: string): never => {
    throw new RipstopError('invalidArgument', problem)
  }
  if (old.kind === 'stateless' ? input.replicas : input.instances !== undefined) {
    refuse(`${old.name} has ${old.kind === 'stateless' ? 'instances, not replicas' : 'replicas, not instances'}`)
  }
  if (replicas.min > replicas.target || replicas.target > MAX_REPLICAS)
    refuse(`The target is from 1 to ${MAX_REPLICAS} replicas, and the minimum is at most the target`)
  if (input.instances === 0) refuse('A service has at least one instance, or -1 for one on each node')
  const service = { ...old, replicas, instances, placement }
  if (![...map.nodes.values()].some((node) => satisfies(node, placement))) refuse('No node meets that placement')
  putApp(context, { ...app, services: app.services.map((other) => (other === old ? service : other)) })
  const description = `Change the replicas, instances or placement of ${app.name}/${old.name}`
  context.emit({
    type: 'app',
    app: app.name,
    message: `The replicas, instances or placement of ${app.name}/${old.name} were changed`,
  })
  return operations.start(description, () =>
    firstObstacle(map.partitionsOf(app.name, old.name), (record) => {
      const eligible = context.view.eligibleNodes(record).map(({ name }) => name)
      const isPlaced =
        record.members.length <= context.view.targetOf(record) &&
        record.members.every(({ node }) => eligible.includes(node))
      return whyNotWhole(context, record) ?? (isPlaced ? undefined : { for: `the replicas of ${record.id} to move` })
    }),
  )
}
