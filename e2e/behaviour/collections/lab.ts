import { defineApp, defineStatefulService } from 'ripstop'
import type { ConcurrentQueue, Dictionary, Key, Queue, StatefulContext, Transaction } from 'ripstop'
import { simulate, type SimulatedCluster, type SimulateOptions } from 'ripstop/testing'
import { collect, script, scriptMethods } from './scripts.js'

export * from './scripts.js'

export const PARTITION = 'lab/Store/0'

interface Collections {
  items: Dictionary<Key, unknown>
  queue: Queue<unknown>
  pool: ConcurrentQueue<unknown>
}

type CallOptions = Parameters<SimulatedCluster['service']>[2]

export async function open({ state }: StatefulContext): Promise<Collections> {
  return {
    items: await state.dictionary<Key>('items'),
    queue: await state.queue('queue'),
    pool: await state.concurrentQueue('pool'),
  }
}

/** One stateful service that runs the test's code. */
export class Lab {
  constructor(
    readonly cluster: SimulatedCluster,
    /** What each node's latest service object got as `ctx`, whatever its role. */
    readonly contexts: Map<string, StatefulContext>,
  ) {}

  call = (work: (ctx: StatefulContext, collections: Collections) => unknown, options?: CallOptions): Promise<unknown> =>
    (this.cluster.service('Store', undefined, options) as { run(index: number): Promise<unknown> }).run(
      script(async (ctx: StatefulContext) => work(ctx, await open(ctx))),
    )

  transact = (work: (tx: Transaction, collections: Collections) => unknown, options?: CallOptions): Promise<unknown> =>
    this.call((ctx, collections) => ctx.state.transact((tx) => work(tx, collections)), options)

  put = (key: Key, value: unknown): Promise<unknown> => this.transact((tx, { items }) => items.set(tx, key, value))

  get = (key: Key, options?: CallOptions): Promise<unknown> =>
    this.transact((tx, { items }) => items.get(tx, key), options)

  entries = (): Promise<unknown> => this.transact((tx, { items }) => collect(items.entries(tx)))
}

export interface LabOptions extends SimulateOptions {
  /** For the definition of the service. */
  service?: object
}

export async function inLab(test: (lab: Lab) => unknown, { service, ...options }: LabOptions = {}): Promise<void> {
  const contexts = new Map<string, StatefulContext>()
  const Store = defineStatefulService({
    name: 'Store',
    methods: scriptMethods,
    onOpen: (ctx) => void contexts.set(ctx.node, ctx),
    ...service,
  })
  const app = defineApp({ name: 'lab', version: '1', services: [Store], parameters: { colour: 'red' } })
  await simulate({ app, nodes: 3, ...options }, (cluster) => test(new Lab(cluster, contexts)))
}

/** Runs all of `work` inside one call on the primary. */
export function inCall(
  work: (ctx: StatefulContext, collections: Collections, lab: Lab) => unknown,
  options?: LabOptions,
): Promise<void> {
  return inLab((lab) => lab.call((ctx, collections) => work(ctx, collections, lab)), options)
}
