import type { Fault, HealthEntity, HealthPolicy, Operation, PartitionStatus } from '@ripstop/core'
import { defineActor, defineApp, defineStatefulService, defineStatelessService } from 'ripstop'
import type { App, Context, Service, StatefulContext } from 'ripstop'
import type { SimulatedCluster } from 'ripstop/testing'
import { expect } from 'vitest'

/** The only partition of Tally, unless a test asks for more. */
export const TALLY = 'shop/Tally/0'

export interface ShopOptions {
  /** Added to the definition of each. Front and Counter exist only if they are given. */
  tally?: object
  front?: object
  counter?: object
  /** Runs at the start of each `Tally.add`. */
  onAdd?: (ctx: StatefulContext) => unknown
  others?: Service[]
  healthPolicy?: HealthPolicy
  name?: string
}

export async function add(ctx: StatefulContext, key: string, by: number): Promise<number> {
  const totals = await ctx.state.dictionary<string, number>('totals')
  return ctx.state.transact(async (tx) => {
    const total = ((await totals.get(tx, key, { lock: 'update' })) ?? 0) + by
    if (by !== 0) await totals.set(tx, key, total)
    return total
  })
}

/** Totals in a stateful service and in actors, and a stateless service that passes calls on to the first. */
export function shop(version = '1', options: ShopOptions = {}): App {
  const { tally, front, counter, onAdd, others = [], healthPolicy, name = 'shop' } = options
  const about = (ctx: Context): object => ({ ...ctx.app, node: ctx.node })
  const Tally = defineStatefulService({
    name: 'Tally',
    methods: {
      about,
      async add(ctx, key: string, by: number) {
        await onAdd?.(ctx)
        return add(ctx, key, by)
      },
    },
    ...tally,
  })
  const keyOf = (key: string): string | undefined => (tally && 'partitions' in tally ? key : undefined)
  const Front = defineStatelessService({
    name: 'Front',
    methods: { about, add: (ctx, key: string, by: number) => ctx.service(Tally, keyOf(key)).add(key, by) },
    ...front,
  })
  const Counter = defineActor({
    name: 'Counter',
    state: { total: 0 },
    partitions: 2,
    methods: { add: (ctx, _key: string, by: number) => ctx.state.update('total', (total) => total + by) },
    ...counter,
  })
  return defineApp({
    name,
    version,
    parameters: { greeting: 'hello', limit: 10 },
    healthPolicy,
    services: [Tally, ...(front ? [Front] : []), ...others],
    actors: counter ? [Counter] : [],
  })
}

/** Callers that each add 1 to a total of their own, again and again. */
export class Load {
  readonly failures: string[] = []
  private isRunning = true
  private readonly callers: Promise<() => Promise<void>>[]

  constructor(
    private readonly cluster: SimulatedCluster,
    targets: ('Tally' | 'Front' | 'Counter')[] = ['Tally'],
    private readonly pauseMs = 100,
  ) {
    this.callers = targets.map((target, index) => this.call(target, `key-${index}`))
  }

  /** Stops, and checks that no acknowledged addition is lost and none is doubled. Gives the calls that failed. */
  async finish(): Promise<string[]> {
    this.isRunning = false
    for (const check of await Promise.all(this.callers)) await check()
    return this.failures
  }

  private async call(target: string, key: string): Promise<() => Promise<void>> {
    const { cluster } = this
    const options = { app: 'shop' }
    const proxy =
      target === 'Counter' ? cluster.actor(target, key, options) : cluster.service(target, undefined, options)
    const adding = proxy.add as (key: string, by: number) => Promise<number>
    let [acknowledged, unknown] = [0, 0]
    for (; this.isRunning; await cluster.sleep(this.pauseMs)) {
      try {
        await adding(key, 1)
        acknowledged++
      } catch (error) {
        const { code, message } = error as { code?: string; message: string }
        this.failures.push(`${target}: ${message}`)
        if (code === 'outcomeUnknown') unknown++
      }
    }
    return async () => {
      expect(acknowledged).toBeGreaterThan(0)
      const total = await adding(key, 0)
      expect(total).toBeGreaterThanOrEqual(acknowledged)
      expect(total).toBeLessThanOrEqual(acknowledged + unknown)
    }
  }
}

export async function healthOf(cluster: SimulatedCluster, id: string): Promise<HealthEntity | undefined> {
  const flatten = (entity: HealthEntity): HealthEntity[] => [entity, ...entity.children.flatMap(flatten)]
  return flatten(await cluster.api.health({ includeHealthy: true })).find((entity) => entity.id === id)
}

export async function partitionsOf(cluster: SimulatedCluster, service?: string): Promise<PartitionStatus[]> {
  const services = (await cluster.api.status()).apps.flatMap((app) => app.services)
  return services.filter(({ name }) => name === (service ?? name)).flatMap(({ partitions }) => partitions)
}

export async function nodesOf(cluster: SimulatedCluster, partition = TALLY): Promise<string[]> {
  return (await cluster.partition(partition)).replicas.map(({ node }) => node).sort()
}

/** The primary's node, and then those of the secondaries. */
export async function rolesOf(cluster: SimulatedCluster, partition = TALLY): Promise<string[]> {
  const primary = await cluster.primaryOf(partition)
  return [primary, ...(await nodesOf(cluster, partition)).filter((node) => node !== primary)]
}

export async function versionsOf(cluster: SimulatedCluster): Promise<string[]> {
  const replicas = (await partitionsOf(cluster)).flatMap((partition) => partition.replicas)
  return [...new Set(replicas.map(({ version }) => version))].sort()
}

export function inject(
  cluster: SimulatedCluster,
  fault: Fault,
  options: { durationMs?: number; isConfirmed?: boolean } = {},
): Promise<Operation> {
  return cluster.wait(cluster.api.injectFault({ fault, ...options }))
}
