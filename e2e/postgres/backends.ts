// The two back ends behind one face, with nodes that are no more than their logs.
import { join } from 'node:path'
import { DEFAULT_SETTINGS, type Settings, systemClock } from '@ripstop/core'
import {
  type BlobStore,
  type Environment,
  Fence,
  type LogBackend,
  type LogBackendOptions,
  type Membership,
  type MetadataStore,
  QuorumBackend,
  type ReplicaLog,
  type StateMachine,
} from '@ripstop/engine'
import { NodeFolders } from '../../packages/engine/src/storage/node-folders.js'
import { createDisk } from '../../packages/host/src/environment/disk.js'
import {
  Database,
  Directory,
  ManagerLease,
  openSchema,
  PostgresBackend,
  PostgresBlobs,
  PostgresMetadata,
} from '@ripstop/postgres'
import { makeTempFolder, removeFolder, until } from '../process/harness.js'

const SETTINGS: Settings = { ...DEFAULT_SETTINGS, checkpointBytes: 64 * 1024, catchUpBytes: 4 * 1024 }
export const NODES = ['a', 'b', 'c']

/** A list of texts. `key=value` replaces the entry with that key, so that a log can outgrow its state. */
export class List implements StateMachine {
  items: string[] = []

  get bytes(): number {
    return this.items.reduce((sum, item) => sum + item.length, 0)
  }

  apply(record: Uint8Array): void {
    const item = Buffer.from(record).toString('latin1')
    const key = /^\w+=/.exec(item)?.[0]
    if (key) this.items = this.items.filter((other) => !other.startsWith(key))
    this.items.push(item)
  }

  snapshot(): Iterable<Uint8Array> {
    return this.items.map((item) => Buffer.from(item, 'latin1'))
  }

  replaceWith(other: this): void {
    this.items = other.items
  }
}

export interface Kind {
  createLogs(options: LogBackendOptions<List>): { logs: LogBackend<List>; end(): void | Promise<void> }
  /** What a manager that starts now would use. */
  newManager(): Promise<{ metadata: MetadataStore; blobs: BlobStore }>
  dispose(): void
}

export function embedded(): Kind {
  const folder = makeTempFolder()
  const diskOf = (node: string) => createDisk(join(folder, node), folder)
  return {
    createLogs(options) {
      const fence = new Fence({ clock: systemClock, disk: diskOf(options.node) } as Environment)
      return { logs: new QuorumBackend(fence.environment, SETTINGS, options, 'disk'), end: () => fence.close() }
    },
    async newManager() {
      const folders = new NodeFolders({ diskOf, existing: NODES, nodesOf: () => NODES, initial: new Map() })
      return { metadata: folders, blobs: folders }
    },
    dispose: () => removeFolder(folder),
  }
}

export async function postgres(url: string): Promise<Kind & { database: Database }> {
  const database = new Database(url, 'test')
  await openSchema(database.session('schema'))
  return {
    database,
    createLogs(options) {
      const own = new Database(url, options.node)
      return { logs: new PostgresBackend(own, SETTINGS, options), end: () => own.close() }
    },
    async newManager() {
      const directory = new Directory(database)
      await directory.refresh()
      const lease = (await ManagerLease.acquire(database.session('lease'), 'a', 1_000, directory.lease!))!
      return {
        metadata: new PostgresMetadata(database.session('metadata'), lease),
        blobs: new PostgresBlobs(database.session('blobs'), lease.term),
      }
    },
    dispose: () => database.close(),
  }
}

/** Plays the manager for some nodes, each of which has a copy of every partition. */
export class Rig {
  readonly failures: unknown[] = []
  private readonly nodes = new Map<string, ReturnType<Kind['createLogs']>>()
  private readonly logs = new Map<string, ReplicaLog<List>>()
  private starts = 0

  constructor(
    private readonly kind: Kind,
    private readonly partitions = [1],
  ) {}

  async start(name: string, canCreate = true): Promise<void> {
    const isAlive = (): boolean => this.nodes.get(name) === node
    const node: ReturnType<Kind['createLogs']> = this.kind.createLogs({
      node: name,
      incarnation: ++this.starts,
      send: (to, message) => setImmediate(() => isAlive() && this.nodes.get(to)?.logs.receive(name, message)),
      createMachine: () => new List(),
      fail: (error) => isAlive() && this.failures.push(error),
    })
    this.nodes.set(name, node)
    await node.logs.recover()
    for (const partition of this.partitions) {
      const log = node.logs.open({ replica: idOf(name, partition), partition, canCreate, onChange() {} })!
      this.logs.set(`${name}/${partition}`, log)
      await until(() => log.status(), `${name}'s copy to exist`)
    }
  }

  /** Starts the three nodes, with `a` as the primary. */
  async startAll(): Promise<void> {
    for (const name of NODES) await this.start(name)
    await this.elect('a', 1)
  }

  async crash(name: string): Promise<void> {
    const node = this.nodes.get(name)
    this.nodes.delete(name)
    await node?.end()
  }

  log(name: string, partition = 1): ReplicaLog<List> {
    return this.logs.get(`${name}/${partition}`)!
  }

  items(name: string, partition = 1): string[] {
    return this.log(name, partition).machine.items
  }

  /** Tells the running nodes, or only those in `told`. */
  announce(
    primary: string | undefined,
    epoch: number,
    { told = [...this.nodes.keys()], learners = [] as string[] } = {},
  ): void {
    for (const partition of this.partitions) {
      const refer = (node: string) => ({ id: idOf(node, partition), node })
      const membership: Membership = {
        epoch,
        primary: primary === undefined ? undefined : refer(primary),
        members: NODES.map(refer),
        learners: learners.map(refer),
        setVersion: 1,
      }
      for (const name of told) this.log(name, partition).configure(membership, name === primary)
    }
  }

  async elect(primary: string, epoch: number, told?: string[]): Promise<void> {
    this.announce(primary, epoch, { told })
    const leads = (partition: number): boolean => this.log(primary, partition).leadership?.epoch === epoch
    await until(() => this.partitions.every(leads), `${primary} to lead`)
  }

  /** The running node that an election would choose. */
  best(among = [...this.nodes.keys()]): string {
    const statuses = among.map((name) => ({ name, ...this.log(name).status()! }))
    return statuses.sort((a, b) => b.lastEpoch - a.lastEpoch || b.lastSequence - a.lastSequence)[0]!.name
  }

  /** Resolves when it is committed. */
  append(name: string, item: string, partition = 1): Promise<void> {
    const { leadership, machine } = this.log(name, partition)
    const record = Buffer.from(item, 'latin1')
    return new Promise((resolve) =>
      leadership!.append(record, () => {
        machine.apply(record)
        resolve()
      }),
    )
  }

  async converge(names: string[], items: string[], partition = 1): Promise<void> {
    const holds = (name: string): boolean => this.items(name, partition).join('\n') === items.join('\n')
    await until(() => names.every(holds), `${names.join(', ')} to hold the ${items.length} items`)
  }

  async dispose(): Promise<void> {
    for (const name of [...this.nodes.keys()]) await this.crash(name)
    this.kind.dispose()
  }
}

export function idOf(node: string, partition = 1): number {
  return partition * 1_000 + node.charCodeAt(0)
}
