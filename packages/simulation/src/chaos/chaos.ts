import { RipstopError } from '@ripstop/core'
import type { SimulatedCluster } from '../cluster/simulated-cluster.js'
import { partitionsOf } from '../cluster/wholeness.js'
import type { NetworkWeather } from '../world/network.js'
import { hadLongOutage } from './long-outage.js'
import { MISHAPS, type ChaosKind } from './mishaps.js'
import { Storm, tolerate } from './storm.js'

export type { ChaosKind }

export interface SimulatedChaosOptions {
  /**
   * Lets faults overlap, and adds those that stop the whole cluster. Calls may then time out and volatile state may
   * be lost. Without it there is one fault at a time, and the cluster is whole again before the next.
   */
  isSevere?: boolean
  /** The kinds to pick from; all by default. */
  kinds?: ChaosKind[]
  /** The typical time from one fault to the next. The seed picks it by default. */
  pauseMs?: number
  /** Told a few milliseconds before each fault, so that a workload can have calls in flight. */
  onWarning?(inMs: number): void
}

const WARNING_MS = 5
/** Once all is healed, the manager has heard from every replica by then. */
const REPORTS_IN_MS = 5_000

/** Injects faults at rates that the seed picks. It never destroys more than the cluster promises to survive. */
export class Chaos {
  /** How many faults of each kind have been injected. */
  readonly counts: Partial<Record<ChaosKind, number>> = {}
  private running: { storm: Storm; ended: Promise<void> } | undefined
  private hasLostMemory = false

  constructor(private readonly cluster: SimulatedCluster) {}

  /**
   * True once nodes have been down together, or one after another with no time for repair in between, or long out of
   * the manager's reach together.
   */
  get mayHaveLostVolatileState(): boolean {
    return (
      this.hasLostMemory || this.running?.storm.mayHaveLostVolatileState === true || hadLongOutage(this.cluster.events)
    )
  }

  start(options: SimulatedChaosOptions = {}): void {
    if (this.running) throw new RipstopError('conflict', 'Chaos is running already')
    const allKinds = Object.keys(MISHAPS) as ChaosKind[]
    const unknown = options.kinds?.find((kind) => !allKinds.includes(kind))
    if (unknown !== undefined || options.kinds?.length === 0) {
      throw new RipstopError('invalidArgument', `kinds takes some of ${allKinds.join(', ')}; not ${unknown ?? 'none'}`)
    }
    const storm = new Storm(this.cluster, options.isSevere ?? false)
    const kinds = options.kinds ?? allKinds.filter((kind) => storm.isSevere || !MISHAPS[kind].isSevere)
    const ended = this.rage(storm, kinds, options).catch((error: unknown) => this.cluster.world.scheduler.fail(error))
    this.running = { storm, ended }
  }

  /** Resolves when the cluster is whole again. */
  async stop(): Promise<void> {
    if (this.running) {
      const { storm, ended } = this.running
      storm.end()
      this.cluster.network.weather = {}
      await ended
      await this.cluster.faults.heal()
      if (storm.mayNeedOperator) await this.recoverStuckPartitions()
      for (const takeBack of storm.leftToTakeBack) await takeBack().catch(tolerate)
      this.hasLostMemory = this.mayHaveLostVolatileState
      this.running = undefined
    }
    await this.cluster.heal()
  }

  /**
   * With one copy destroyed and the end of another's log torn, no copy is provably complete, and the partition waits
   * for an operator. The best copy does have every write, so going on from it must lose nothing.
   */
  private async recoverStuckPartitions(): Promise<void> {
    const { cluster } = this
    const haveAllQuorum = async (): Promise<boolean> => {
      const status = await cluster.api.status()
      if (status.nodes.some((node) => node.status === 'down')) return false
      const partitions = partitionsOf(status).map(({ partition }) => partition)
      for (const { id, mustReturn } of partitions) {
        if (!mustReturn || mustReturn.nodes.length > 0) continue
        cluster.world.note('operator', `recover ${id}`)
        await cluster.api.recoverPartition({ partition: id }).catch(tolerate)
      }
      return partitions.every(({ mustReturn }) => !mustReturn)
    }
    await cluster.world.scheduler.sleep(REPORTS_IN_MS)
    await cluster.until(haveAllQuorum, { describe: () => 'every partition to have a quorum' })
  }

  private async rage(storm: Storm, kinds: ChaosKind[], options: SimulatedChaosOptions): Promise<void> {
    const { dice, isSevere } = storm
    // Leaving out some kinds altogether lets the others go deeper than an even mix does.
    const weights = kinds.map((kind): [ChaosKind, number] => {
      const isLeftOut = isSevere && !options.kinds && dice.chance(0.4)
      return [kind, isLeftOut ? 0 : MISHAPS[kind].weight * dice.spread(1, 8)]
    })
    const pauseMs = options.pauseMs ?? dice.spread(500, 4_000)
    this.cluster.network.weather = pickWeather(storm)
    const underWay = new Set<Promise<void>>()
    for (
      let waitMs = 0;
      ;
      waitMs = isSevere && dice.chance(0.3) ? dice.spread(0.1, 100) : dice.between(0, 2 * pauseMs)
    ) {
      await storm.sleep(waitMs)
      await storm.observe()
      options.onWarning?.(WARNING_MS)
      await storm.sleep(WARNING_MS)
      if (storm.isOver) break
      const kind = dice.weighted(weights)
      const mishap = storm.attempt(MISHAPS[kind].strike)
      if (!mishap) continue
      this.counts[kind] = (this.counts[kind] ?? 0) + 1
      underWay.add(mishap)
      void mishap.then(() => underWay.delete(mishap))
      if (isSevere) continue
      await mishap
      if (!storm.isOver) await this.cluster.settle()
    }
    await Promise.all(underWay)
  }
}

function pickWeather({ dice, isSevere }: Storm): NetworkWeather {
  const share = (most: number): number => (dice.chance(0.5) ? 0 : dice.spread(most / 50, most))
  return isSevere
    ? { lossShare: share(0.05), repeatShare: share(0.3), lateShare: share(0.3), lateMs: dice.spread(2, 2_000) }
    : { lossShare: share(0.005), repeatShare: share(0.05), lateShare: share(0.05), lateMs: dice.spread(2, 100) }
}
