import type { SimulatedCluster } from 'ripstop/testing'
import { expect } from 'vitest'
import { readBackup, stageBackup, type Backup } from '../../../packages/simulation/src/cluster/backups.js'

export { stageBackup }

// A simulated app shares its memory with the test, so a test can hand it code to run in a real call or turn.

type Script = (ctx: never) => unknown

const scripts: Script[] = []

/** Gives the argument with which the `run` method runs `work`. */
export function script(work: Script): number {
  return scripts.push(work) - 1
}

export const scriptMethods = {
  run: (ctx: unknown, index: number): unknown => (scripts[index] as Script)(ctx as never),
}

export interface Watched<Value> {
  state: 'waiting' | 'done' | 'failed'
  value?: Value
  error?: unknown
  /** Never rejects. */
  ended: Promise<void>
}

/** Lets a test see that a promise is still waiting. */
export function watch<Value>(promise: Promise<Value>): Watched<Value> {
  const ended = promise.then(
    (value) => void Object.assign(watched, { state: 'done', value }),
    (error: unknown) => void Object.assign(watched, { state: 'failed', error }),
  )
  const watched: Watched<Value> = { state: 'waiting', ended }
  return watched
}

/** Holds user code at one point until the test opens it. */
export class Gate {
  arrivals = 0
  open!: () => void
  private readonly opened = new Promise<void>((resolve) => (this.open = resolve))

  pass(): Promise<void> {
    this.arrivals++
    return this.opened
  }
}

export async function expectFailure(work: Promise<unknown>, code: string, text: string | RegExp = ''): Promise<void> {
  const message = typeof text === 'string' ? expect.stringContaining(text) : expect.stringMatching(text)
  await expect(work).rejects.toMatchObject({ code, message })
}

export async function collect<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const list: Item[] = []
  for await (const item of items) list.push(item)
  return list
}

export function range(length: number): number[] {
  return Array.from({ length }, (_, index) => index)
}

/** Kills the primary's node, lets another take over, and brings the node back. */
export async function failOver(cluster: SimulatedCluster, partition: string): Promise<void> {
  const node = await cluster.primaryOf(partition)
  await cluster.faults.crashNode(node)
  await cluster.primaryOf(partition)
  await cluster.faults.startNode(node)
  await cluster.settle()
}

export async function secondariesOf(cluster: SimulatedCluster, partition: string): Promise<string[]> {
  const { replicas } = await cluster.partition(partition)
  return replicas.filter(({ role }) => role === 'activeSecondary').map(({ node }) => node)
}

export async function restartAll(cluster: SimulatedCluster, downMs = 0): Promise<void> {
  await cluster.faults.restartProcess('powerLoss', { downMs })
}

/** The description of the health report about `property`, if there is one. */
export async function reportOn(cluster: SimulatedCluster, property: string): Promise<string | undefined> {
  const entities = [await cluster.api.health({})]
  for (const { children } of entities) entities.push(...children)
  return entities.flatMap(({ reports }) => reports).find((report) => report.property === property)?.description
}

export async function expectReplicasToAgree(cluster: SimulatedCluster, partition: string): Promise<void> {
  const { replicas } = await cluster.until(async () => {
    const comparison = await cluster.api.compareReplicas({ partition })
    return new Set(comparison.replicas.map(({ sequence }) => sequence)).size === 1 && comparison
  })
  expect(replicas.map(({ digest }) => digest)).toEqual(range(3).map(() => replicas[0]?.digest ?? 'a digest'))
}

export async function backUp({ api }: SimulatedCluster, app: string): Promise<Backup> {
  return readBackup(api, await api.beginBackup({ app }))
}

export async function restore(
  cluster: SimulatedCluster,
  backup: Backup,
  options: { app?: string; isForced?: boolean; secrets?: Record<string, string> } = {},
): Promise<void> {
  await cluster.wait(cluster.api.restore({ ...(await stageBackup(cluster.api, backup)), ...options }))
}

/** Loses every reply from the primary, lets `isFarEnough` come true, and then kills that node. */
export async function killBeforeReply(
  cluster: SimulatedCluster,
  partition: string,
  start: () => Promise<unknown>,
  isFarEnough: () => unknown = () => true,
): Promise<unknown> {
  const node = await cluster.primaryOf(partition)
  const undo = cluster.faults.filter('replies are lost', (from, to, { type }) =>
    from === node && to === 'gateway' && type === 'reply' ? 'drop' : undefined,
  )
  const call = start()
  watch(call)
  await cluster.until(isFarEnough)
  await cluster.sleep(50)
  await cluster.faults.crashNode(node)
  undo()
  await cluster.primaryOf(partition)
  await cluster.faults.startNode(node)
  return call
}
