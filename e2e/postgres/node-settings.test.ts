import { describe, expect } from 'vitest'
import { counterApp } from '../process/counter-app.js'
import { until } from '../process/harness.js'
import { test } from './scenario.js'
import { canRun } from './server.js'

describe.skipIf(!canRun('The tests of node settings on PostgreSQL'))('on PostgreSQL', () => {
  test('capacities come from a node’s flags, and intents and reports outlive its restart', async ({ start }) => {
    const cluster = await start({ nodeCount: 0 })
    const { control } = cluster
    const nodes = await Promise.all([0, 1].map(() => cluster.addNode({ flags: ['--capacity', 'memoryMb=10'] })))
    await cluster.whole()
    const taking = (memoryMb) => control.writeApp(counterApp('1.0.0', { hooks: `load: { memoryMb: ${memoryMb} },` }))
    expect(await control.cli('deploy', taking(11))).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('room for 0'),
    })
    await control.mustRun('deploy', taking(1))
    await control.mustRun('drain', 'n1', '--intent', 'remove-data')
    await control.mustRun('health', 'report', 'node', 'n1', '--property', 'disk', '--state', 'warning')

    await Promise.all(nodes.map((node) => node.stop()))
    await Promise.all(nodes.map((node) => node.start()))
    const status = await until(async () => {
      const latest = await control.status()
      return latest.nodes.every((node) => node.status === 'up') && latest
    }, 'both nodes')
    expect(status.nodes[0].capacities[0].used).toBeGreaterThan(0)
    expect(status.nodes[1]).toMatchObject({
      activation: 'drained',
      intent: 'remove-data',
      health: 'warning',
      capacities: [{ name: 'memoryMb', capacity: 10, used: 0 }],
    })
  })
})
