import { expect, test } from 'vitest'
import { backUp, collect, expectFailure, expectReplicasToAgree, failOver, inLab, open, PARTITION } from './lab.js'
import { range, restartAll, restore, script, stageBackup } from './lab.js'

const ODD_TEXT = ['', ' ', '\0', '\ufeffbom', '__proto__', 'a/b?c#d%', '<img src=x>', '😀', '\uffff', 'ß', 'SS']
// A name that is empty, or starts with a byte order mark, is refused.
const ODD_NAMES = [...ODD_TEXT.filter((text) => /^[^\ufeff]/.test(text)), 'bom\ufeff']
const ODD_KEYS = [...ODD_TEXT, -(2 ** 53) + 1, 0, 0n, 10n ** 40n, [], ['\0', 1n]]
const ODD_VALUE = [...ODD_TEXT, '\ud800', -0, NaN, undefined, new Date(-1), new Map([[1n, new Uint8Array([0])]])]

test('unusual names, keys and values come back exactly from the disk, a checkpoint and a backup', () =>
  inLab(
    async (lab) => {
      const inEach = (work) =>
        lab.call(async ({ state }) => {
          const dictionaries = await Promise.all(ODD_NAMES.map((name) => state.dictionary(name)))
          return state.transact((tx) => Promise.all(dictionaries.map((dictionary) => work(dictionary, tx))))
        })
      const read = () => inEach((dictionary, tx) => collect(dictionary.entries(tx)))
      await inEach((dictionary, tx) => Promise.all(ODD_KEYS.map((key) => dictionary.set(tx, key, ODD_VALUE))))
      const written = await read()
      for (const entries of written) expect(new Set(entries)).toEqual(new Set(ODD_KEYS.map((key) => [key, ODD_VALUE])))
      await restartAll(lab.cluster)
      expect(await read()).toEqual(written)
      const backup = await backUp(lab.cluster, 'lab')
      await inEach((dictionary, tx) => dictionary.delete(tx, 0))
      await restore(lab.cluster, backup, { isForced: true })
      expect(await read()).toEqual(written)
    },
    { settings: { checkpointBytes: 10_000 } },
  ))

test('a restore over newer state needs force, and then replaces all of it', () =>
  inLab(async (lab) => {
    const { cluster } = lab
    await lab.put('old', 1)
    const backup = await backUp(cluster, 'lab')
    await lab.put('new', 2)
    await expectFailure(restore(cluster, backup), 'conflict', 'a restore would destroy it')
    expect(await lab.get('new')).toBe(2)
    await restore(cluster, backup, { isForced: true })
    expect(await lab.entries()).toEqual([['old', 1]])
    await restartAll(cluster)
    expect(await lab.entries()).toEqual([['old', 1]])
    await cluster.settle()
    await expectReplicasToAgree(cluster, PARTITION)
  }))

test('a backup brings code, parameters and state into an empty cluster, where its queues go on in order', async () => {
  let backup
  const enqueue = (lab, item) => lab.transact((tx, { queue }) => queue.enqueue(tx, item))
  await inLab(
    async (lab) => {
      for (const item of ['a', 'b']) await failOver(lab.cluster, PARTITION).then(() => enqueue(lab, item))
      backup = await backUp(lab.cluster, 'lab')
    },
    { parameters: { colour: 'blue' } },
  )
  await inLab(async (lab) => {
    await lab.cluster.wait(lab.cluster.api.removeApp({ app: 'lab' }))
    await restore(lab.cluster, backup)
    await enqueue(lab, 'c')
    expect(await lab.transact((tx, { queue }) => collect(queue.values(tx)))).toEqual(['a', 'b', 'c'])
    expect(await lab.call((ctx) => ctx.app.parameters)).toEqual({ colour: 'blue' })
  })
})

test.each([
  ['a chunk is missing', (backup) => backup.chunks[0].pop()],
  ['a chunk is cut short', (backup) => (backup.chunks[0][0] = backup.chunks[0][0].subarray(0, 500))],
  ['a partition is missing', (backup) => [backup.chunks.pop(), backup.manifest.partitions.pop()]],
])('a backup in which %s is refused before anything changes', (_damage, spoil) =>
  inLab(async (lab) => {
    await lab.transact((tx, { items }) => Promise.all(range(300).map((key) => items.set(tx, key, 'x'.repeat(1_000)))))
    const backup = await backUp(lab.cluster, 'lab')
    await lab.put('after', 1)
    spoil(backup)
    await expectFailure(restore(lab.cluster, backup, { isForced: true }), 'damaged')
    expect(await lab.get('after')).toBe(1)
  }),
)

test('chunks that were staged with an earlier manager are restored, and ones that have been deleted are missed in time', () =>
  inLab(async (lab) => {
    const { cluster } = lab
    await lab.put('old', 1)
    const backup = await backUp(cluster, 'lab')
    const stage = () => stageBackup(cluster.api, backup)
    const finish = (staged) => cluster.wait(cluster.api.restore({ ...staged, isForced: true }))
    await lab.put('new', 2)
    const forgotten = await stage()
    await cluster.sleep(2_000_000)
    await expectFailure(finish(forgotten), 'damaged')
    expect(await lab.get('new')).toBe(2)

    const staged = await stage()
    await cluster.faults.restartManager()
    await finish(staged)
    expect(await lab.entries()).toEqual([['old', 1]])
  }))

test('a restore that no node could hold is refused, and the app stays', () =>
  inLab(
    async (lab) => {
      const { cluster } = lab
      await lab.put('old', 1)
      const backup = await backUp(cluster, 'lab')
      await cluster.wait(cluster.api.updateService({ app: 'lab', service: 'Store', placement: {} }))
      await cluster.wait(cluster.api.removeNode({ node: 'node-3' }))
      await expectFailure(
        restore(cluster, backup, { isForced: true }),
        'conflict',
        'No node meets the placement of Store',
      )
      expect(await lab.entries()).toEqual([['old', 1]])
    },
    { nodes: 4, service: { placement: { name: 'node-3' }, replicas: { target: 1, min: 1 } } },
  ))

test('a backup is one cut across partitions, with the messages that were between them', () =>
  inLab(
    async ({ cluster }) => {
      const Store = { kind: 'stateful', name: 'Store' }
      const inPartition = (key, work) =>
        cluster
          .service('Store', key)
          .run(script(async (ctx) => ctx.state.transact(async (tx) => work(tx, await open(ctx)))))
      const add = (tx, items, by) => items.addOrUpdate(tx, 'money', by, (_key, money) => money + by)
      const credit = script((ctx) => ctx.state.transact(async (tx) => add(tx, (await open(ctx)).items, 1)))
      const pay = (from, to) =>
        inPartition(from, (tx, { items }) => add(tx, items, -1).then(() => tx.send(Store, to).run(credit)))
      const balances = async () => {
        await cluster.sleep(5_000)
        return Promise.all(['a', 'b'].map((key) => inPartition(key, (tx, { items }) => items.get(tx, 'money'))))
      }
      let paid = 0
      const load = Promise.all(
        range(4).map(async () => {
          while (paid < 200) await pay('a', 'b').then(() => paid++)
        }),
      )
      await cluster.until(() => paid > 10)
      const backup = await backUp(cluster, 'lab')
      await load
      await restore(cluster, backup, { isForced: true })
      const [a, b] = await balances()
      expect([a + b, b > 10, b < 200]).toEqual([0, true, true])
      await pay('a', 'b')
      expect(await balances()).toEqual([a - 1, b + 1])
    },
    { service: { partitions: { scheme: 'named', names: ['a', 'b'] } } },
  ))
