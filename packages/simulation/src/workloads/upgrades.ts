import { defineApp, defineStatelessService, type App } from '@ripstop/sdk'
import { tolerate } from '../chaos/storm.js'
import { mustProgress } from '../checkers/after-healing.js'
import { Violation } from '../checkers/violation.js'
import { partitionsOf } from '../cluster/wholeness.js'
import { APP, type Stage, type Workload } from './workload.js'

const BROKEN = '-broken'

const Canary = defineStatelessService({
  name: 'Canary',
  run(ctx) {
    if (ctx.app.version.endsWith(BROKEN)) throw new Error('This version is broken on purpose')
  },
})

/** The versions of the app that holds a seed's workloads, and an operator who rolls them out and back. */
export class Upgrades {
  private versionCount = 0

  constructor(
    private readonly stage: Stage,
    private readonly workloads: Workload[],
    private readonly hasCanary: boolean,
  ) {}

  nextVersion(suffix = ''): App {
    return defineApp({
      name: APP,
      version: `${++this.versionCount}.0.0${suffix}`,
      actors: this.workloads.flatMap(({ actors = [] }) => actors),
      services: [...this.workloads.flatMap(({ services = [] }) => services), ...(this.hasCanary ? [Canary] : [])],
    })
  }

  /** Begins an upgrade, to a good version or a broken one, or rolls one back. */
  async meddle(): Promise<void> {
    const { cluster, dice } = this.stage
    if (dice.chance(0.2)) {
      cluster.world.note('operator', 'roll back')
      await cluster.api.controlUpgrade({ app: APP, action: 'rollback' }).catch(tolerate)
      return
    }
    const app = this.nextVersion(dice.chance(0.3) ? BROKEN : '')
    const policy = { stableMs: Math.ceil(dice.spread(500, 2_000)), healthTimeoutMs: 5_000, domainTimeoutMs: 20_000 }
    cluster.world.note('operator', `upgrade to ${app.version}`)
    await cluster.api.deploy({ bundle: await cluster.bundle(app), policy }).catch(tolerate)
  }

  /** On a healed cluster every upgrade must end, with every replica on one version that is not broken. */
  async audit(): Promise<void> {
    const { cluster } = this.stage
    const [latest] = await cluster.api.upgrades({ app: APP })
    if (latest) {
      const hasEnded = async (): Promise<boolean> =>
        (await cluster.api.operation({ id: latest.id })).state !== 'running'
      await mustProgress(cluster.until(hasEnded, { describe: () => `the upgrade to ${latest.toVersion} to end` }))
      await mustProgress(cluster.settle())
    }
    const status = await cluster.api.status()
    const version = status.apps[0]?.version
    if (version?.endsWith(BROKEN)) throw new Violation('bad upgrade', `${version} was rolled out in full`)
    for (const { partition } of partitionsOf(status)) {
      const other = partition.replicas.find((replica) => replica.version !== version)
      if (other)
        throw new Violation('bad upgrade', `${partition.id} runs ${other.version} on ${other.node}, not ${version}`)
    }
  }
}
