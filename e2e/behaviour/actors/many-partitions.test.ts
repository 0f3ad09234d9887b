import type { SimulatedCluster } from 'ripstop/testing'
import { expect, test } from 'vitest'
import { Cell, expectFailure, onStage, range, script } from './stage.js'

const PARTITIONS = 60
const NODES = 3
const WIDE = { nodes: NODES, actor: { partitions: PARTITIONS } }
const OF = { app: 'lab', type: 'Cell' }

/** Gives the query's result, and how many requests nodes got for it. */
async function counted<Result>(cluster: SimulatedCluster, query: () => Promise<Result>): Promise<[Result, number]> {
  let requests = 0
  const undo = cluster.faults.filter('requests are counted', (_from, to, { type }) => {
    if (type === 'request' && cluster.nodes.includes(to)) requests++
  })
  const result = await query()
  undo()
  return [result, requests]
}

test('a view of every partition takes one request to each node', () =>
  onStage(async ({ cluster, turn, count }) => {
    const { api } = cluster
    await Promise.all(range(20).map((index) => count(`cell-${index}`)))
    await turn('cell-0', (ctx) => ctx.send(Cell, 'cell-1').run(script(() => Promise.reject(new Error('Poison')))))
    await cluster.until(async () => (await api.deadLetters({})).items.length)
    await cluster.settle()

    const [{ partitions }, forSpread] = await counted(cluster, () => api.actorType(OF))
    expect(partitions.map(({ partition }) => partition)).toEqual(range(PARTITIONS).map((index) => `lab/Cell/${index}`))
    expect(partitions.reduce((sum, { active }) => sum + active, 0)).toBe(20)
    const [actors, forActors] = await counted(cluster, () => api.actors({ ...OF, prefix: 'cell-1' }))
    const [letters, forLetters] = await counted(cluster, () => api.deadLetters({}))
    expect([actors.items.length, letters.items.length]).toEqual([11, 1])
    expect([forSpread, forActors, forLetters]).toEqual([NODES, NODES, NODES])
  }, WIDE))

test('a partition in quorum loss is left out of a list, by name', () =>
  onStage(async ({ cluster, count, view }) => {
    const { api } = cluster
    const ids = range(20).map((index) => `cell-${index}`)
    await Promise.all(ids.map(count))
    const homes = await Promise.all(ids.map(async (id) => (await view(id)).partition))
    const partition = homes[0]!
    await cluster.wait(api.injectFault({ fault: { kind: 'quorum-loss', partition } }))
    await cluster.until(async () => (await cluster.partition(partition)).status === 'quorumLoss')

    const { items, leftOut } = await api.actors(OF)
    expect(new Set(items.map(({ id }) => id))).toEqual(new Set(ids.filter((_id, index) => homes[index] !== partition)))
    expect([leftOut, await api.deadLetters({})]).toEqual([[partition], { items: [], leftOut: [partition] }])
    // A program that walks over every actor must not miss some.
    await expectFailure(cluster.front.listActors('lab', 'Cell', {}), 'unavailable', partition)
  }, WIDE))

test('pages of any size list each actor once, in one order, also through a failover', () =>
  onStage(async ({ cluster, count }) => {
    async function list(limit: number): Promise<string[]> {
      const ids: string[] = []
      let cursor: string | undefined
      do {
        const { items, nextCursor } = await cluster.api.actors({ ...OF, limit, cursor })
        if (nextCursor !== undefined) expect(items).toHaveLength(limit)
        ids.push(...items.map(({ id }) => id))
        cursor = nextCursor
      } while (cursor !== undefined)
      return ids
    }
    const ids = range(400).map((index) => `cell-${index}`)
    await Promise.all(ids.map(count))
    const whole = await list(10_000)
    expect(whole.toSorted()).toEqual(ids.toSorted())
    for (const limit of [1, 7, 150]) expect(await list(limit)).toEqual(whole)

    await cluster.faults.crashNode('node-1')
    const [listed, { partitions }] = await Promise.all([list(150), cluster.api.actorType(OF)])
    expect(listed).toEqual(whole)
    expect(new Set(partitions.map(({ node }) => node))).toEqual(new Set(['node-0', 'node-2']))
  }, WIDE))
