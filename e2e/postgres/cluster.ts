// A cluster of real node processes on a real PostgreSQL. Like the harness, it depends on no test runner.
import { once } from 'node:events'
import type { ClusterStatus, PartitionStatus } from '@ripstop/core'
import { launch, post, RIPSTOP, TestCluster, until } from '../process/harness.js'

export interface NodeOptions {
  flags?: string[]
  /** Put before the command, such as `ip netns exec NAME`. */
  wrapper?: string[]
}

/** `ripstop node`, on new ports at each start. */
export class TestNode {
  gatewayUrl = ''
  private process!: ReturnType<typeof launch>
  private earlierOutput = ''

  constructor(
    readonly name: string,
    private readonly postgresUrl: string,
    private readonly options: NodeOptions = {},
  ) {}

  get output(): string {
    return this.earlierOutput + (this.process ? this.process.outcome.stdout + this.process.outcome.stderr : '')
  }

  get pid(): number {
    return this.process.child.pid!
  }

  private get isRunning(): boolean {
    return this.process?.child.exitCode === null && this.process.child.signalCode === null
  }

  async start(): Promise<this> {
    const { flags = [], wrapper = [] } = this.options
    const line = [...wrapper, ...RIPSTOP, 'node', '--name', this.name, '--port', '0', '--json', ...flags]
    this.earlierOutput = this.output
    const { outcome } = (this.process = launch(line, { env: { RIPSTOP_POSTGRES_URL: this.postgresUrl } }))
    await until(() => outcome.stdout.endsWith('\n') || !this.isRunning, `${this.name} to start`)
    if (!this.isRunning) throw new Error(`${this.name} did not start:\n${this.output}`)
    this.gatewayUrl = (JSON.parse(outcome.stdout) as { gatewayUrl: string }).gatewayUrl
    return this
  }

  signal(name: NodeJS.Signals): void {
    this.process.child.kill(name)
  }

  /** Gives the exit code. */
  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<number | null> {
    if (this.isRunning) {
      this.signal(signal)
      await once(this.process.child, 'exit')
    }
    return this.process.outcome.code
  }
}

export class PostgresCluster {
  readonly nodes: TestNode[] = []
  /** The nodes whose gateways get calls, as behind a load balancer. */
  readonly inService = new Set<TestNode>()
  control!: TestCluster
  private readonly calls = new Map<Promise<unknown>, TestNode>()
  private turn = 0

  constructor(
    readonly postgresUrl: string,
    private readonly flags: string[] = [],
  ) {}

  async start(nodeCount = 3, optionsOf: (index: number) => NodeOptions = () => ({})): Promise<this> {
    const starts = await Promise.allSettled([
      TestCluster.start({ flags: ['--postgres', this.postgresUrl, ...this.flags] }).then(
        (control) => (this.control = control),
      ),
      ...Array.from({ length: nodeCount }, (_, index) => this.addNode(optionsOf(index))),
    ])
    for (const start of starts) if (start.status === 'rejected') throw start.reason
    if (nodeCount > 0) await this.whole()
    return this
  }

  async addNode({ flags = [], wrapper }: NodeOptions = {}): Promise<TestNode> {
    const node = new TestNode(`n${this.nodes.length}`, this.postgresUrl, { flags: [...this.flags, ...flags], wrapper })
    this.nodes.push(node)
    this.inService.add(await node.start())
    return node
  }

  get output(): string {
    return [...this.nodes, this.control].map((one) => one?.output.slice(-5_000)).join('\n-----\n')
  }

  node(name: string): TestNode {
    return this.nodes.find((node) => node.name === name)!
  }

  /** Calls through each gateway in turn. */
  post(path: string, args?: unknown[], headers?: object): ReturnType<typeof post> {
    const node = [...this.inService][this.turn++ % this.inService.size]!
    const call = post({ gatewayUrl: node.gatewayUrl, token: this.control.token }, path, args, headers)
    this.calls.set(call, node)
    return call.finally(() => this.calls.delete(call))
  }

  /** Stops sending calls to a node's gateway, and waits for those that are there. */
  async takeOutOfService(node: TestNode): Promise<void> {
    this.inService.delete(node)
    await Promise.allSettled([...this.calls].flatMap(([call, to]) => (to === node ? [call] : [])))
  }

  async manager(): Promise<TestNode> {
    return this.node((await until(() => this.control.status(), 'a manager')).manager!)
  }

  /** A node that leads partitions, and is not the manager. */
  async primaryNode(): Promise<TestNode> {
    const { name } = await until(async () => {
      const { nodes, manager } = await this.control.status()
      return nodes.find((node) => node.primaries > 0 && node.name !== manager)
    }, 'a primary away from the manager')
    return this.node(name)
  }

  /** Waits until every node in service is up, and has all its replicas ready. */
  whole(): Promise<ClusterStatus> {
    return until(async () => {
      const status = await this.control.status()
      const up = status.nodes
        .filter((node) => node.status === 'up' && node.activation === 'active')
        .map(({ name }) => name)
      const isReady = ({ status: state, replicas }: PartitionStatus): boolean =>
        state === 'ready' && replicas.every((replica) => replica.state === 'ready' || !up.includes(replica.node))
      const isWhole = [...this.inService].every(({ name }) => up.includes(name)) && partitionsOf(status).every(isReady)
      return isWhole ? status : undefined
    }, 'the cluster to be whole')
  }

  async dispose(): Promise<void> {
    await Promise.all([this.control?.dispose(), ...this.nodes.map((node) => node.stop('SIGKILL'))])
  }
}

export function partitionsOf({ apps }: ClusterStatus): PartitionStatus[] {
  return apps.flatMap(({ services }) => services.flatMap(({ partitions }) => partitions))
}
