import { test as baseTest } from 'vitest'
import { counterApp, Load } from './counter-app.js'
import { type ClusterOptions, TestCluster, until } from './harness.js'

interface Fixtures {
  start: (options?: ClusterOptions) => Promise<TestCluster>
  /** A cluster with version 1.0.0 of the counter app, under load that has begun to be answered. */
  startLoaded: (
    load: ConstructorParameters<typeof Load>[1],
    cluster?: ClusterOptions,
  ) => Promise<{ cluster: TestCluster; load: Load }>
}

/** A test whose clusters and loads end with it. If it fails, their output is printed. */
export const test = baseTest.extend<Fixtures>({
  start: async ({ task }, use) => {
    const clusters: TestCluster[] = []
    await use(async (options) => {
      const cluster = await TestCluster.start(options)
      clusters.push(cluster)
      return cluster
    })
    for (const cluster of clusters) {
      if (task.result?.state === 'fail') console.error(`Output of "${task.name}":\n${cluster.output.slice(-6_000)}`)
      await cluster.dispose()
    }
  },
  startLoaded: async ({ start }, use) => {
    let load: Load | undefined
    await use(async (options, clusterOptions) => {
      const cluster = await start(clusterOptions)
      await cluster.mustRun('deploy', cluster.writeApp(counterApp('1.0.0')))
      load = new Load(cluster, options)
      await progress(load)
      return { cluster, load }
    })
    load?.abandon()
  },
})

/** Waits for more acknowledged calls, so that a fault always meets a working cluster with calls in flight. */
export async function progress(load: Pick<Load, 'acknowledged'>, calls = 50): Promise<void> {
  const goal = load.acknowledged + calls
  await until(() => load.acknowledged >= goal, `${calls} more calls to be acknowledged`)
}

export async function partitionIds(cluster: TestCluster): Promise<string[]> {
  const { apps } = await cluster.status()
  return apps.flatMap((app) => app.services.flatMap((service) => service.partitions.map(({ id }) => id)))
}

/** Waits until every replica is ready, and gives the versions that they run. */
export function settledVersions(cluster: TestCluster): Promise<string[]> {
  return until(async () => {
    const { apps } = await cluster.status()
    const partitions = apps.flatMap((app) => app.services.flatMap((service) => service.partitions))
    const replicas = partitions.flatMap((partition) => partition.replicas)
    const isSettled = partitions.every(({ status }) => status === 'ready') && replicas.every((r) => r.state === 'ready')
    return isSettled ? [...new Set(replicas.map(({ version }) => version))] : undefined
  }, 'every replica to be ready')
}
