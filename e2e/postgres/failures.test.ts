import { describe, expect } from 'vitest'
import { until } from '../process/harness.js'
import { test } from './scenario.js'
import { canRun } from './server.js'

describe.skipIf(!canRun('The tests of failing nodes'))(
  'three nodes under load lose, double and read stale nothing',
  () => {
    test('through kill -9 of a primary’s node, and then of the manager’s', async ({ start, startTraffic }) => {
      const cluster = await start()
      const traffic = await startTraffic(cluster, { isRetrying: true })
      for (const choose of [() => cluster.primaryNode(), () => cluster.manager()]) {
        const victim = await choose()
        cluster.inService.delete(victim)
        await victim.stop('SIGKILL')
        await traffic.flows()
        cluster.inService.add(await victim.start())
        await cluster.whole()
      }
      await traffic.verify()
    })

    test('through SIGSTOP past the lease and SIGCONT, of a primary’s node and of the manager’s', async ({
      start,
      startTraffic,
    }) => {
      const cluster = await start()
      const traffic = await startTraffic(cluster, { isRetrying: true })
      for (const choose of [() => cluster.primaryNode(), () => cluster.manager()]) {
        const victim = await choose()
        await cluster.takeOutOfService(victim)
        victim.signal('SIGSTOP')
        await until(async () => {
          const { nodes } = await cluster.control.status()
          return nodes.some(
            ({ name, status, primaries }) => name === victim.name && status === 'down' && primaries === 0,
          )
        }, 'its primaries to fail over')
        await traffic.flows()
        victim.signal('SIGCONT')
        cluster.inService.add(victim)
        await cluster.whole()
        await traffic.flows()
      }
      await traffic.verify()
    })

    test('while the control plane is down, even as two nodes die', async ({ start, startTraffic }) => {
      const cluster = await start()
      const traffic = await startTraffic(cluster, { isRetrying: true })
      const victims = [await cluster.manager(), await cluster.primaryNode()]
      await cluster.control.kill()
      for (const victim of victims) {
        cluster.inService.delete(victim)
        await victim.stop('SIGKILL')
        await traffic.flows()
      }
      await traffic.verify()
      await cluster.control.restart()
      expect((await cluster.whole()).nodes.map(({ status }) => status).sort()).toEqual(['down', 'down', 'up'])
    })
  },
)
