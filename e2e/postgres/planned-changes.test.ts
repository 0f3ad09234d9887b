import { describe, expect } from 'vitest'
import { counterApp } from '../process/counter-app.js'
import { until } from '../process/harness.js'
import { settledVersions } from '../process/scenario.js'
import { partitionsOf } from './cluster.js'
import { PATIENT, test } from './scenario.js'
import { canRun } from './server.js'

describe.skipIf(!canRun('The tests of planned changes on PostgreSQL'))('on PostgreSQL', () => {
  test('a rolling upgrade, and a rolling restart of the nodes, fail no call', async ({ start, startTraffic }) => {
    const cluster = await start({ flags: PATIENT })
    const { control } = cluster
    const traffic = await startTraffic(cluster, { isRetrying: false })
    await control.mustRun('deploy', control.writeApp(counterApp('2.0.0')), '--stable', '100ms')
    expect(await settledVersions(control)).toEqual(['2.0.0'])

    for (const node of cluster.nodes) {
      await cluster.takeOutOfService(node)
      expect(await node.stop()).toBe(0)
      const { nodes } = await cluster.whole()
      expect(nodes.find(({ name }) => name === node.name)).toMatchObject({ status: 'down', primaries: 0 })
      cluster.inService.add(await node.start())
      await cluster.whole()
    }
    await traffic.verify()
  })

  test('replicas spread onto a new node, and leave one that is removed', async ({ start, startTraffic }) => {
    const flags = [...PATIENT, '--set', 'balanceIntervalMs=300']
    const cluster = await start({ flags })
    const { control } = cluster
    const traffic = await startTraffic(cluster, { isRetrying: false })
    const { name } = await cluster.addNode()
    await until(async () => {
      const added = (await control.status()).nodes.find((node) => node.name === name)!
      return added.replicas >= 2 && added.primaries >= 1
    }, 'the new node to take its share')

    const leaving = cluster.node('n0')
    await control.mustRun('remove-node', leaving.name)
    await cluster.takeOutOfService(leaving)
    expect(await leaving.stop()).toBe(0)
    const status = await cluster.whole()
    expect(status.nodes.map((node) => node.name)).toEqual(['n1', 'n2', 'n3'])
    expect(partitionsOf(status).map(({ replicas }) => replicas.length)).toEqual([3, 3, 3, 3])
    await traffic.verify()
  })
})
