import { expect, test } from 'vitest'
import { backUp, expectReplicasToAgree, failOver, inLab, open, PARTITION, range, restartAll } from './lab.js'
import { secondariesOf } from './lab.js'

const diskBytes = (cluster, node) =>
  cluster
    .disk(node)
    .files()
    .reduce((sum, { usedSize }) => sum + usedSize, 0)

function logOf(cluster, node) {
  const logs = cluster
    .disk(node)
    .files()
    .filter(({ path }) => /log/.test(path))
  return logs.toSorted((a, b) => b.usedSize - a.usedSize)[0]
}

test('endless overwrites keep the disk bounded, with a secondary down and a transaction left open', () =>
  inLab(
    async (lab) => {
      const { cluster } = lab
      await lab.put('k', 'first')
      await cluster.settle()
      const [primary, [down]] = [await cluster.primaryOf(PARTITION), await secondariesOf(cluster, PARTITION)]
      const ctx = lab.contexts.get(primary)
      const [{ items }, forgotten] = [await open(ctx), ctx.state.begin()]
      await items.count(forgotten)
      await cluster.faults.crashNode(down)
      let most = 0
      // 20 MB of writes in all.
      for (const round of range(2_000)) {
        await ctx.state.transact((tx) => items.set(tx, 'k', `${round}`.padEnd(10_000)))
        if (round % 100 === 99) most = Math.max(most, diskBytes(cluster, primary))
      }
      expect(most).toBeLessThan(2_000_000)
      for await (const [, value] of items.entries(forgotten)) expect(value).toBe('first')
      await cluster.heal()
      await expectReplicasToAgree(cluster, PARTITION)
      await restartAll(cluster)
      expect(await lab.get('k')).toMatch(/^1999 /)
    },
    { settings: { checkpointBytes: 200_000 } },
  ))

test('a new replica is built from a snapshot while writes go on', () =>
  inLab(
    async (lab) => {
      const { cluster } = lab
      await lab.transact((tx, { items }) =>
        Promise.all(range(2_000).map((key) => items.set(tx, key, 'x'.repeat(1_000)))),
      )
      await cluster.settle()
      const [from] = await secondariesOf(cluster, PARTITION)
      let [isMoving, writes] = [true, 0]
      const move = cluster
        .wait(cluster.api.moveSecondary({ partition: PARTITION, from }))
        .then(() => (isMoving = false))
      // oxlint-disable-next-line no-unmodified-loop-condition
      while (isMoving) await lab.put(writes++, 'during')
      await move
      expect(writes).toBeGreaterThan(1)
      await expectReplicasToAgree(cluster, PARTITION)
    },
    { nodes: 4 },
  ))

const DAMAGE = {
  'has its log cut short': (cluster, node, { path, usedSize }) => cluster.disk(node).truncate(path, usedSize >> 1),
  'has a bit flipped in its log': (cluster, node, { path, usedSize }) =>
    cluster.disk(node).flipBit(path, usedSize >> 1),
  'loses its folder': (cluster, node) => cluster.faults.eraseDisk(node),
}

test.each(Object.keys(DAMAGE))('a node that %s has no vote until it is rebuilt from the others', (damage) =>
  inLab(async (lab) => {
    const { cluster } = lab
    await cluster.settle()
    const [primary, [stale, damaged]] = [await cluster.primaryOf(PARTITION), await secondariesOf(cluster, PARTITION)]
    await cluster.faults.crashNode(stale)
    for (const key of range(50)) await lab.put(key, 'x'.repeat(200))
    await Promise.all([cluster.faults.crashNode(primary), cluster.faults.crashNode(damaged)])
    DAMAGE[damage](cluster, damaged, logOf(cluster, damaged))
    // These two are a majority, but neither has every acknowledged write.
    await Promise.all([cluster.faults.startNode(stale), cluster.faults.startNode(damaged)])
    await expect(lab.get(49, { timeoutMs: 10_000 })).rejects.toMatchObject({ code: 'unavailable' })
    await cluster.heal()
    expect(await lab.entries()).toHaveLength(50)
    await expectReplicasToAgree(cluster, PARTITION)
  }),
)

const VOLATILE = { service: { persisted: false } }

test('a volatile service keeps all three collections through a failover, and writes none of it to disk', () =>
  inLab(async (lab) => {
    const { cluster } = lab
    const mark = 'only in memory'
    await lab.transact((tx, { items, queue, pool }) =>
      Promise.all([items.set(tx, 'k', mark), queue.enqueue(tx, mark), pool.enqueue(tx, mark)]),
    )
    await failOver(cluster, PARTITION)
    await failOver(cluster, PARTITION)
    const read = (tx, { items, queue, pool }) => Promise.all([items.get(tx, 'k'), queue.peek(tx), pool.dequeue(tx)])
    expect(await lab.transact(read)).toEqual([mark, mark, mark])
    for (const disk of cluster.nodes.map((node) => cluster.disk(node)))
      for (const { path } of disk.files()) expect(Buffer.from(disk.read(path)).includes(mark)).toBe(false)
    expect((await backUp(cluster, 'lab')).manifest.partitions).toEqual([])
  }, VOLATILE))

test('a volatile service starts empty after a restart of everything, and is told of its loss', async () => {
  let losses = 0
  await inLab(
    async (lab) => {
      await lab.put('k', 1)
      await restartAll(lab.cluster)
      expect([await lab.get('k'), losses]).toEqual([undefined, 1])
    },
    { service: { persisted: false, onDataLoss: () => void losses++ } },
  )
})

test('a volatile service that loses its quorum goes on without an operator, and is told of its loss', async () => {
  let losses = 0
  await inLab(
    async (lab) => {
      const { cluster } = lab
      await lab.put('k', 1)
      await cluster.settle()
      const nodes = [await cluster.primaryOf(PARTITION), (await secondariesOf(cluster, PARTITION))[0]]
      await Promise.all(nodes.map((node) => cluster.faults.crashNode(node)))
      await cluster.heal()
      await lab.put('other', 2)
      expect(losses).toBe(1)
    },
    { service: { persisted: false, onDataLoss: () => void losses++ } },
  )
})
