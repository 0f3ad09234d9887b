import { counterApp } from './counter-app.js'
import { partitionIds, progress, settledVersions, test } from './scenario.js'

test(
  'under 64 connections, an upgrade, draining each node and 100 primary moves fail no call',
  { timeout: 300_000 },
  async ({ startLoaded, expect }) => {
    const { cluster, load } = await startLoaded({ connections: 64 })

    await cluster.mustRun('deploy', cluster.writeApp(counterApp('2.0.0')), '--stable', '300ms')
    expect(await settledVersions(cluster)).toEqual(['2.0.0'])

    for (const { name: node } of (await cluster.status()).nodes) {
      await cluster.perform('drainNode', { node })
      expect((await cluster.status()).nodes.find(({ name }) => name === node).primaries).toBe(0)
      await progress(load)
      await cluster.perform('activateNode', { node })
    }

    await settledVersions(cluster)
    const partitions = await partitionIds(cluster)
    for (let move = 0; move < 100; move++) {
      await cluster.perform('movePrimary', { partition: partitions[move % partitions.length] })
    }

    expect(await load.finish()).toEqual([])
    expect(load.failures).toEqual([])
  },
)
