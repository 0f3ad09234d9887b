import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { connect, type Client } from '@ripstop/client'
import type { PartitionStatus } from '@ripstop/core'
import { TestCluster } from '../../../../e2e/process/harness.js'
import type benchApp from '../apps/bench-app.js'
import type { HttpServer } from './http-load.js'
import { forEachIndex, runLoops, type LoopResult } from './loops.js'

export interface BenchOptions {
  /** 1 for the usual sizes, 10 for ten times those. */
  scale: number
  durationMs: number
  /** Prints one figure. */
  report(this: void, what: string, value: number, unit: string): void
}

export type Scenario = (options: BenchOptions) => Promise<void>

export const appPath = (name: string): string => fileURLToPath(new URL(`../apps/${name}-app.ts`, import.meta.url))

export const WARM_UP_MS = 1_000

/** A fresh `ripstop up` with default settings and the benchmark's app. */
export class Stage {
  readonly client: Client<typeof benchApp>
  readonly gateway: HttpServer

  static async use(options: BenchOptions, work: (stage: Stage) => Promise<void>, flags: string[] = []): Promise<void> {
    const stage = new Stage(await TestCluster.start({ flags }), options)
    try {
      await stage.cluster.mustRun('deploy', appPath('bench'))
      await work(stage)
    } finally {
      stage.client.close()
      await stage.cluster.dispose()
    }
  }

  private constructor(
    readonly cluster: TestCluster,
    private readonly options: BenchOptions,
  ) {
    this.gateway = { url: cluster.gatewayUrl, token: cluster.token }
    this.client = connect({ ...this.gateway, app: 'bench' })
  }

  /** Warms up, measures, and reports the rate. */
  async rate(what: string, loops: number, step: (loop: number) => unknown): Promise<LoopResult> {
    await runLoops(loops, WARM_UP_MS, step)
    const result = await runLoops(loops, this.options.durationMs, step)
    this.options.report(what, result.perSecond, `/s (p99 ${result.p99Ms.toFixed(1)} ms)`)
    return result
  }

  /** Gives the longest that one caller, writing to the store without pause, had to wait while `work` ran. */
  async longestWaitMs(work: Promise<unknown>): Promise<number> {
    const { maxMs } = await runLoops(1, work, () => this.client.service('Store').write('probe', 'x'))
    await work
    return maxMs
  }

  async fill(count: number): Promise<void> {
    const step = 5_000
    await forEachIndex(count / step, 2, (index) => this.client.service('Store').fill(index * step, (index + 1) * step))
  }

  async partition(id: string): Promise<PartitionStatus> {
    const { apps } = await this.cluster.status()
    return apps
      .flatMap(({ services }) => services.flatMap(({ partitions }) => partitions))
      .find((partition) => partition.id === id)!
  }

  async nodeWith(role: 'primary' | 'activeSecondary', partition = 'bench/Store/0'): Promise<string> {
    return (await this.partition(partition)).replicas.find((replica) => replica.role === role)!.node
  }

  /** These read Linux's /proc. */
  residentBytes(): number {
    return 1_024 * Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${this.cluster.pid}/status`, 'utf8'))?.[1])
  }

  openFiles(): number {
    return readdirSync(`/proc/${this.cluster.pid}/fd`).length
  }

  /** Of the files in the data folder whose paths match. */
  diskBytes(pattern: RegExp): number {
    const { data } = this.cluster
    const paths = readdirSync(data, { recursive: true, encoding: 'utf8' }).filter((path) => pattern.test(path))
    return paths.reduce((sum, path) => sum + (statSync(join(data, path), { throwIfNoEntry: false })?.size ?? 0), 0)
  }
}
