import { expect, test as baseTest } from 'vitest'
import { counterApp, Load } from '../process/counter-app.js'
import { post, until } from '../process/harness.js'
import { progress } from '../process/scenario.js'
import { type NodeOptions, PostgresCluster, type TestNode } from './cluster.js'
import { TestPostgres } from './server.js'

/** Those of the load's counters that are actors. */
const READ_COUNTERS = [1, 2, 4, 5, 7, 8, 10, 11]
const READ_EVERY_MS = 25
const READ_TIMEOUT_MS = 10_000

/** Writes through the gateways in service, and reads through all of them, a frozen or cut-off one too. */
export class Traffic {
  readonly load: Load
  private readonly staleReads: string[] = []
  private readonly reads = new Set<Promise<void>>()
  private readonly answers = new Map<TestNode, number>()
  private readonly timer: NodeJS.Timeout
  private turn = 0

  constructor(
    private readonly cluster: PostgresCluster,
    isRetrying: boolean,
  ) {
    this.load = new Load(cluster, { connections: 8, isRetrying, pauseMs: 5 })
    this.timer = setInterval(() => {
      const counter = READ_COUNTERS[this.turn++ % READ_COUNTERS.length]!
      for (const node of cluster.nodes) {
        const read = this.read(node, counter).finally(() => this.reads.delete(read))
        this.reads.add(read)
      }
    }, READ_EVERY_MS)
  }

  /** Waits until every counter has moved on, and every gateway in service has answered a read. */
  async flows(): Promise<void> {
    await progress(this.load, 12 * 10)
    const before = new Map(this.answers)
    const hasAnswered = (node: TestNode): boolean => this.answers.get(node) !== before.get(node)
    await until(() => [...this.cluster.inService].every(hasAnswered), 'a read through each gateway')
  }

  /** Nothing acknowledged was lost, doubled or read stale, and no call failed but with the code `excused`. */
  async verify(excused?: string): Promise<void> {
    await this.flows()
    clearInterval(this.timer)
    const problems = await this.load.finish()
    await Promise.all(this.reads)
    const failures = this.load.failures.filter((failure) => !failure.includes(`"code":"${excused}"`))
    expect([...problems, ...this.staleReads, ...failures]).toEqual([])
  }

  abandon(): void {
    clearInterval(this.timer)
    this.load.abandon()
  }

  private async read(node: TestNode, counter: number): Promise<void> {
    const floor = this.load.floorOf(counter)
    const gateway = { gatewayUrl: node.gatewayUrl, token: this.cluster.control.token }
    const path = `counts/actors/Counter/c${counter}/get`
    const reply = await post(gateway, path, [], {}, AbortSignal.timeout(READ_TIMEOUT_MS)).catch(() => undefined)
    if (reply?.status !== 200) return
    this.answers.set(node, (this.answers.get(node) ?? 0) + 1)
    if (reply.body < floor) this.staleReads.push(`${node.name} read ${reply.body} of c${counter} after ${floor}`)
  }
}

interface StartOptions {
  /** In place of a new database on a new server. */
  url?: string
  nodeCount?: number
  /** For every process. */
  flags?: string[]
  optionsOf?: (index: number) => NodeOptions
}

interface Fixtures {
  server: TestPostgres
  start: (options?: StartOptions) => Promise<PostgresCluster>
  /** Deploys version 1.0.0 of the counter app, and starts traffic that has begun to be answered. */
  startTraffic: (cluster: PostgresCluster, options: { isRetrying: boolean }) => Promise<Traffic>
}

/** A test whose servers, clusters and traffic end with it. If it fails, their output is printed. */
export const test = baseTest.extend<Fixtures>({
  // oxlint-disable-next-line no-empty-pattern -- The runner reads a fixture's needs from its pattern.
  server: async ({}, use) => {
    const server = await TestPostgres.start()
    await use(server)
    await server.dispose()
  },
  start: async ({ task, server }, use) => {
    const clusters: PostgresCluster[] = []
    await use(async ({ url, nodeCount, flags, optionsOf } = {}) => {
      const cluster = new PostgresCluster(url ?? server.url(await server.createDatabase()), flags)
      clusters.push(cluster)
      return cluster.start(nodeCount, optionsOf)
    })
    for (const cluster of clusters) {
      if (task.result?.state === 'fail') console.error(`Output of "${task.name}":\n${cluster.output}`)
      await cluster.dispose()
    }
  },
  startTraffic: async ({ start: _start }, use) => {
    let traffic: Traffic | undefined
    await use(async (cluster, { isRetrying }) => {
      await cluster.control.mustRun('deploy', cluster.control.writeApp(counterApp('1.0.0')))
      await cluster.whole()
      traffic = new Traffic(cluster, isRetrying)
      await traffic.flows()
      return traffic
    })
    traffic?.abandon()
  },
})

/** For tests in which no node is meant to be taken for dead, however busy the machine is. */
export const PATIENT = ['--set', 'leaseMs=3000']
