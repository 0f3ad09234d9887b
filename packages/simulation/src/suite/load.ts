import type { Stage, Workload } from '../workloads/workload.js'

const MAX_IN_FLIGHT = 40

/** Clients that arrive at their own pace, whether or not the cluster answers. */
export class Load {
  private readonly inFlight = new Set<Promise<void>>()
  private round = 0

  constructor(
    private readonly stage: Stage,
    private readonly workloads: Workload[],
  ) {}

  start(callsPerSecond: number): void {
    const { cluster, dice } = this.stage
    const { scheduler } = cluster.world
    const round = ++this.round
    const arrive = (): void => {
      if (round !== this.round) return
      this.launch()
      scheduler.schedule(scheduler.tester, dice.between(0, 2_000 / callsPerSecond), arrive)
    }
    this.stage.isLoaded = true
    arrive()
  }

  /** Bugs hide where a fault meets a call in flight, so calls crowd around the instant of each fault. */
  burst(inMs: number): void {
    const { cluster, dice } = this.stage
    const { scheduler } = cluster.world
    for (let left = dice.below(12); left > 0; left--) {
      scheduler.schedule(scheduler.tester, Math.max(0, inMs + dice.between(-2.5, 0.5)), () => this.launch())
    }
  }

  /** Resolves when every client has had its answer. */
  async stop(): Promise<void> {
    this.round++
    this.stage.isLoaded = false
    await Promise.all(this.inFlight)
  }

  private launch(): void {
    if (!this.stage.isLoaded || this.inFlight.size >= MAX_IN_FLIGHT) return
    const step: Promise<void> = this.stage.dice
      .pick(this.workloads)
      .step()
      .finally(() => this.inFlight.delete(step))
    this.inFlight.add(step)
  }
}
