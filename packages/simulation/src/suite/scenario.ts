import { checkNoLocksLeft, checkReplicasIdentical, mustProgress } from '../checkers/after-healing.js'
import { describeCall, History, ON_PURPOSE } from '../checkers/history.js'
import { checkOnePrimaryPerEpoch } from '../checkers/one-primary.js'
import { Violation } from '../checkers/violation.js'
import type { SimulatedCluster } from '../cluster/simulated-cluster.js'
import { Backups } from '../workloads/backups.js'
import { Upgrades } from '../workloads/upgrades.js'
import { APP, type Stage, type Workload } from '../workloads/workload.js'
import { Load } from './load.js'
import { WORKLOADS, type Plan } from './plan.js'

const STORM_MS = 60_000
const MAX_STORMS = 3
const MIN_ACKNOWLEDGED = 50
const MIN_FAULTS = 5
const STEPS_AFTER_HEALING = 5

/** One seed's test: load under faults, then healing, then every check. */
export class Scenario {
  readonly history: History
  private readonly stage: Stage
  private readonly workloads: Workload[]
  private readonly load: Load
  private readonly upgrades: Upgrades
  private readonly backups: Backups
  private isStormy = false

  constructor(
    private readonly cluster: SimulatedCluster,
    private readonly plan: Plan,
  ) {
    const { world } = cluster
    const dice = world.dice.fork()
    this.history = new History({
      nowMs: () => cluster.elapsedMs,
      note: (text) => world.note('client', text),
      fail: (violation) => world.scheduler.fail(violation),
    })
    this.stage = {
      cluster,
      dice,
      history: this.history,
      replicas: { target: plan.replicas, min: 3 },
      isLoaded: false,
      mayThrow: true,
      callOptions: () => ({
        app: APP,
        ...(this.isStormy && dice.chance(0.3) && { timeoutMs: Math.ceil(dice.spread(20, 10_000)) }),
      }),
    }
    this.workloads = plan.workloads.map((name) => WORKLOADS[name](this.stage))
    this.load = new Load(this.stage, this.workloads)
    this.upgrades = new Upgrades(this.stage, this.workloads, plan.hasUpgrades)
    this.backups = new Backups(this.stage)
  }

  get faultCount(): number {
    return Object.values(this.cluster.chaos.counts).reduce((sum, count) => sum + count, 0)
  }

  async run(): Promise<void> {
    const { cluster, plan } = this
    const { dice } = this.stage
    await cluster.deploy(this.upgrades.nextVersion())
    await cluster.settle()

    // A storm can leave so little standing that it proves nothing. Then there is another.
    let acknowledged = 0
    for (let storms = 0; acknowledged < MIN_ACKNOWLEDGED || this.faultCount < MIN_FAULTS; storms++) {
      if (storms === MAX_STORMS)
        throw new Violation('too little work', `${acknowledged} calls succeeded under ${this.faultCount} faults`)
      acknowledged += await this.storm()
    }
    await this.upgrades.audit()
    await this.mustAllSucceed(async () => {
      for (const workload of this.workloads)
        for (let step = 0; step < STEPS_AFTER_HEALING; step++) await workload.step()
    })
    if (plan.hasUpgrades && dice.chance(0.3)) await this.mustAllSucceed(() => this.upgradeUnderLoad())

    await checkReplicasIdentical(cluster)
    const endsInBlackout = dice.chance(0.3)
    if (endsInBlackout) {
      await cluster.faults.restartProcess('powerLoss')
      await mustProgress(cluster.settle())
    }
    const isVolatileStateIntact = !endsInBlackout && !cluster.chaos.mayHaveLostVolatileState
    for (const workload of this.workloads) await mustProgress(workload.audit({ app: APP, isVolatileStateIntact }))
    await checkNoLocksLeft(cluster)
    checkOnePrimaryPerEpoch(cluster.events)

    if (!plan.hasBackups) return
    const restored = await this.backups.restore()
    for (const workload of this.workloads)
      await mustProgress(workload.audit({ ...restored, isVolatileStateIntact: false }))
  }

  /** Gives the number of calls that succeeded while it raged. */
  private async storm(): Promise<number> {
    const { cluster, plan, load, history } = this
    const firstCall = history.calls.length
    this.isStormy = true
    load.start(plan.callsPerSecond)
    cluster.chaos.start({ isSevere: plan.isSevere, onWarning: (inMs) => load.burst(inMs) })
    const chores = [
      ...(plan.hasUpgrades ? this.atRandomTimes(4, () => this.upgrades.meddle()) : []),
      ...(plan.hasBackups ? this.atRandomTimes(3, () => this.backups.tryToTake()) : []),
    ]
    await cluster.sleep(STORM_MS)
    const acknowledged = history.calls.slice(firstCall).filter(({ outcome }) => outcome === 'ok').length
    this.isStormy = false
    const answered = load.stop()
    await mustProgress(cluster.chaos.stop())
    await Promise.all([answered, ...chores])
    return acknowledged
  }

  private atRandomTimes(count: number, chore: () => Promise<void>): Promise<void>[] {
    const { scheduler } = this.cluster.world
    return Array.from({ length: count }, async () => {
      await scheduler.sleep(this.stage.dice.between(0, STORM_MS))
      this.load.burst(2)
      await scheduler.sleep(2)
      await chore()
    })
  }

  private async upgradeUnderLoad(): Promise<void> {
    // A chance run of throws would rightly roll the version back.
    this.stage.mayThrow = false
    this.load.start(20)
    const { state, upgrade } = await this.cluster.deploy(this.upgrades.nextVersion(), { policy: { stableMs: 500 } })
    await this.load.stop()
    if (state !== 'completed')
      throw new Violation('bad upgrade', `with no fault, a good version was ${state}: ${upgrade?.failure?.message}`)
  }

  /** With no fault, a client's call may fail only by its own doing. */
  private async mustAllSucceed(work: () => Promise<void>): Promise<void> {
    const firstCall = this.history.calls.length
    await work()
    const failed = this.history.calls
      .slice(firstCall)
      .find(
        ({ error, isFromInside }) =>
          error !== undefined && !isFromInside && !error.startsWith(ON_PURPOSE) && !error.startsWith('deadlock'),
      )
    if (failed) throw new Violation('no progress', `with no fault, ${describeCall(failed)}`)
  }
}
