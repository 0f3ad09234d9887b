import { messageOf, type ReplicaComparison } from '@ripstop/core'
import type { SimulatedCluster } from '../cluster/simulated-cluster.js'
import { partitionsOf } from '../cluster/wholeness.js'
import { Violation } from './violation.js'

const CATCH_UP_MS = 10_000

/** For waits that a healed cluster must see through. */
export async function mustProgress<Result>(wait: Promise<Result>): Promise<Result> {
  try {
    return await wait
  } catch (error) {
    throw error instanceof Violation
      ? error
      : Object.assign(new Violation('no progress', messageOf(error)), { cause: error })
  }
}

/** With no load, all copies of every partition must reach the same record and hold the same rows. */
export async function checkReplicasIdentical(cluster: SimulatedCluster): Promise<void> {
  for (const { service, partition } of partitionsOf(await cluster.api.status())) {
    if (service.kind === 'stateless') continue
    let replicas: ReplicaComparison['replicas'] = []
    const describe = (): string => `${partition.id}: ${JSON.stringify(replicas)}`
    const haveMet = async (): Promise<boolean> => {
      const comparison = await cluster.api.compareReplicas({ partition: partition.id })
      replicas = comparison.replicas
      if (!comparison.isConsistent) throw new Violation('replicas differ', describe())
      return (
        replicas.length > 0 &&
        replicas.every(({ digest, sequence }) => digest !== undefined && sequence === replicas[0]?.sequence)
      )
    }
    await mustProgress(
      cluster.until(haveMet, { timeoutMs: CATCH_UP_MS, describe: () => `the replicas to meet in ${describe()}` }),
    )
    if (new Set(replicas.map(({ digest }) => digest)).size > 1) throw new Violation('replicas differ', describe())
  }
}

/** With no load, no transaction may stay open. */
export async function checkNoLocksLeft(cluster: SimulatedCluster): Promise<void> {
  let open: unknown[] = []
  const isFree = async (): Promise<boolean> => {
    open = (await cluster.api.locks({})).flatMap(({ transactions }) => transactions)
    return open.length === 0
  }
  await mustProgress(
    cluster.until(isFree, { timeoutMs: CATCH_UP_MS, describe: () => `${JSON.stringify(open)} to end` }),
  )
}
