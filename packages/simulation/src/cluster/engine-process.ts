import { RipstopError, type Settings, type TelemetryBatch } from '@ripstop/core'
import { startEmbeddedCluster } from '@ripstop/engine'
import type { EmbeddedCluster } from '@ripstop/engine/contracts'
import { Owner } from '../world/scheduler.js'
import type { World } from '../world/world.js'

export const ADMIN_TOKEN = 'simulated-admin-token'

export interface EngineOptions {
  nodeCount: number
  settings: Partial<Settings>
  onTelemetry: (batch: TelemetryBatch) => void
}

export const engineDown = (): RipstopError => new RipstopError('unavailable', "The engine's process is down")

/** One life of the engine's process. Once it is killed, none of its code runs again. */
export class EngineProcess {
  private started: EmbeddedCluster | undefined
  private isKilled = false
  private readonly owners = new Map<string, Owner>()
  private readonly askers = new Set<() => void>()

  constructor(
    private readonly world: World,
    private readonly options: EngineOptions,
  ) {}

  get isRunning(): boolean {
    return this.started !== undefined && !this.isKilled
  }

  get engine(): EmbeddedCluster {
    if (!this.started || this.isKilled) throw engineDown()
    return this.started
  }

  ownerOf(part: string): Owner {
    let owner = this.owners.get(part)
    if (!owner) this.owners.set(part, (owner = new Owner(part)))
    owner.isDead = this.isKilled
    return owner
  }

  async start(): Promise<void> {
    const { world, options } = this
    await this.perform('process', engineDown, async () => {
      const engine = await startEmbeddedCluster({
        environmentOf: (name) => world.environmentOf(this.ownerOf(name)),
        listNodeFolders: async () => [...world.disks].filter(([, disk]) => !disk.isEmpty).map(([name]) => name),
        nodeCount: options.nodeCount,
        adminToken: ADMIN_TOKEN,
        settings: options.settings,
      })
      engine.subscribe(options.onTelemetry)
      this.started = engine
    })
  }

  /** Runs `request` as the work of `part`, and hands its outcome back as the test's. `lost` is for a kill meanwhile. */
  async ask<Result>(
    part: string,
    request: (engine: EmbeddedCluster) => Result | Promise<Result>,
    lost: () => Error = engineDown,
  ): Promise<Result> {
    const { engine } = this
    return this.perform(part, lost, () => request(engine))
  }

  kill(): void {
    this.isKilled = true
    for (const owner of this.owners.values()) owner.isDead = true
    for (const disk of this.world.disks.values()) disk.interrupt()
    for (const abandon of this.askers) abandon()
    this.askers.clear()
  }

  private perform<Result>(part: string, lost: () => Error, work: () => Result | Promise<Result>): Promise<Result> {
    const { scheduler } = this.world
    return new Promise((resolve, reject) => {
      const abandon = (): void => reject(lost())
      const answer = (settle: () => void): void => {
        if (this.askers.delete(abandon)) scheduler.schedule(scheduler.tester, 0, settle)
      }
      this.askers.add(abandon)
      scheduler.schedule(this.ownerOf(part), 0, () => {
        new Promise<Result>((begin) => begin(work())).then(
          (result) => answer(() => resolve(result)),
          (error: Error) => answer(() => reject(error)),
        )
      })
    })
  }
}
