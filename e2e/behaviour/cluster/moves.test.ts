import { simulate } from 'ripstop/testing'
import { expect, test } from 'vitest'
import { nodesOf, rolesOf, shop, TALLY } from './shop.js'

/** Runs `scenario` while a slow call holds up the handover from the first node to the second. */
const duringHandover = (scenario) =>
  simulate({ app: shop('1', { onAdd: (ctx) => ctx.sleep(3_000) }) }, async (cluster) => {
    const nodes = await rolesOf(cluster)
    const call = cluster.service('Tally').add('a', 1)
    await cluster.sleep(100)
    const first = await cluster.api.movePrimary({ partition: TALLY, to: nodes[1] })
    await scenario(cluster, nodes)
    await cluster.wait(first)
    expect(await call).toBe(1)
  })

test.each([0, 1, 2])('a move of the primary waits out a handover, and says so (to replica %i)', (index) =>
  duringHandover(async (cluster, nodes) => {
    const move = await cluster.api.movePrimary({ partition: TALLY, to: nodes[index] })
    expect(move).toMatchObject({ state: 'running', waiting: { for: expect.stringContaining(nodes[0]) } })
    await cluster.wait(move)
    expect(await cluster.primaryOf(TALLY)).toBe(nodes[index])
  }),
)

test('a move of a secondary is judged by the roles after the handover', () =>
  duringHandover(async (cluster, [old, next]) => {
    const moves = await Promise.all([next, old].map((from) => cluster.api.moveSecondary({ partition: TALLY, from })))
    await expect(cluster.wait(moves[0])).rejects.toThrow('Move the primary instead')
    await cluster.wait(moves[1])
    expect(await nodesOf(cluster)).not.toContain(old)
  }))

test('a move waits out an election, and is refused in quorum loss', () =>
  simulate({ app: shop(), nodes: 3 }, async (cluster) => {
    const [primary, , to] = await rolesOf(cluster)
    await cluster.faults.crashNode(primary)
    await cluster.until(async () => (await cluster.partition(TALLY)).status !== 'ready')
    await cluster.wait(cluster.api.movePrimary({ partition: TALLY, to }))
    expect(await cluster.primaryOf(TALLY)).toBe(to)

    await cluster.faults.crashNode(to)
    await cluster.sleep(1_000)
    await expect(cluster.api.movePrimary({ partition: TALLY })).rejects.toThrow('is not ready for a move')
  }))
