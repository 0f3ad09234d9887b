import { expect, test } from 'vitest'
import { expectFailure, Gate, inLab, PARTITION, range, secondariesOf, watch } from './lab.js'

const ITEMS = { partition: PARTITION, collection: 'items' }
const keysOf = ({ items }) => items.map(({ key }) => key)

test('collections are listed with counts and sizes, on any replica, and a held lock is no obstacle', () =>
  inLab(async (lab) => {
    const { cluster } = lab
    await lab.transact((tx, { items, queue }) =>
      Promise.all([items.set(tx, 'k', 'x'.repeat(1_000)), queue.enqueue(tx, 'a'), queue.enqueue(tx, 'b')]),
    )
    const gate = new Gate()
    watch(lab.transact((tx, { items }) => items.set(tx, 'k', 'uncommitted').then(() => gate.pass())))
    await cluster.settle()
    for (const node of [undefined, ...(await secondariesOf(cluster, PARTITION))]) {
      expect(await cluster.api.collections({ partition: PARTITION, node })).toEqual([
        { name: 'items', kind: 'dictionary', count: 1, bytes: expect.closeTo(1_000, -2) },
        { name: 'pool', kind: 'concurrentQueue', count: 0, bytes: 0 },
        { name: 'queue', kind: 'queue', count: 2, bytes: expect.any(Number) },
      ])
      expect((await cluster.api.entries({ ...ITEMS, node })).items[0].value.text).toBe('x'.repeat(1_000))
    }
    const { items } = await cluster.api.entries({ ...ITEMS, collection: 'queue' })
    expect(items.map(({ value }) => value.text)).toEqual(['a', 'b'])
    await expectFailure(cluster.api.entries({ ...ITEMS, collection: 'item' }), 'notFound', 'items')
    await expectFailure(cluster.api.entries({ ...ITEMS, limit: 0 }), 'invalidArgument', 'limit')
  }))

test('pages cover every entry once, and a prefix finds strings and tuples', () =>
  inLab(async (lab) => {
    const { api } = lab.cluster
    const keys = [...range(25), 5n, 'user', 'user:é', 'uses', ['user', 1], ['users', 2], ['x', 'user']]
    await lab.transact((tx, { items }) => Promise.all(keys.map((key) => items.set(tx, key, 1))))
    const readAll = async (input) => {
      const page = await api.entries({ ...ITEMS, ...input })
      return page.nextCursor
        ? [...keysOf(page), ...(await readAll({ ...input, cursor: page.nextCursor }))]
        : keysOf(page)
    }
    expect((await readAll({ limit: 4 })).slice(23, 27)).toEqual(['23', '24', '5n', '"user"'])
    expect(await readAll({ limit: 4 })).toHaveLength(keys.length)
    expect(await readAll({ limit: 1, prefix: 'user' })).toEqual(['"user"', '"user:é"', '["user", 1]', '["users", 2]'])
  }))

test('values show their real types, a huge one is shortened, and an export has them whole', () =>
  inLab(async (lab) => {
    const { api } = lab.cluster
    const huge = 'x'.repeat(4_000_000)
    await lab.put(1n, [5n, new Date(0), new Uint8Array([255]), new Map([['k', new Set()]]), undefined, '<b>'])
    await lab.put('huge', huge)
    await lab.put('wide', range(100_000))
    const first = await api.entries(ITEMS)
    const [typed, long, wide] = [...first.items, ...(await api.entries({ ...ITEMS, cursor: first.nextCursor })).items]
    expect(typed.value.entries.map(({ value }) => value)).toEqual([
      { type: 'bigint', text: '5' },
      { type: 'date', text: '1970-01-01T00:00:00.000Z' },
      { type: 'bytes', text: 'ff' },
      { type: 'map', entries: [{ key: '"k"', value: { type: 'set', entries: [] } }] },
      { type: 'undefined', text: 'undefined' },
      { type: 'string', text: '<b>' },
    ])
    expect(long.value.text.length + long.value.omitted).toBe(huge.length)
    expect(wide.value.entries.length + wide.value.omitted).toBe(100_000)
    expect(JSON.stringify([long, wide]).length).toBeLessThan(20_000)
    const lines = (await api.exportEntries(ITEMS)).items.map((line) => JSON.parse(line))
    expect(lines[0]).toMatchObject({
      key: '1',
      value: expect.arrayContaining(['5', '<b>']),
      encoded: expect.anything(),
    })
    expect(lines[1].value === huge).toBe(true)
  }))

test('one entry can be followed as it changes and goes', () =>
  inLab(async (lab) => {
    const { api } = lab.cluster
    await lab.put(['\ufeff\0', 1], 1)
    const [{ id }] = (await api.entries(ITEMS)).items
    await lab.put(['\ufeff\0', 1], 2)
    expect(await api.entry({ ...ITEMS, id })).toMatchObject({ value: { type: 'number', text: '2' } })
    await lab.call((_ctx, { items }) => items.clear())
    expect(await api.entry({ ...ITEMS, id })).toBeNull()
  }))

test('replicas are found consistent while writes go on, and one that is down is named', () =>
  inLab(async (lab) => {
    const { cluster } = lab
    await cluster.settle()
    const writes = (async () => {
      for (const round of range(200)) await lab.put('k', round)
    })()
    for (const _round of range(3))
      expect((await cluster.api.compareReplicas({ partition: PARTITION })).isConsistent).toBe(true)
    await writes
    const [down] = await secondariesOf(cluster, PARTITION)
    await cluster.faults.crashNode(down)
    const { replicas } = await cluster.api.compareReplicas({ partition: PARTITION })
    expect(replicas.filter(({ error }) => error).map(({ node }) => node)).toEqual([down])
  }))
