import { createHash, randomBytes } from 'node:crypto'
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from 'vitest'
import { until } from '../process/harness.js'
import { embedded, idOf, type Kind, NODES, postgres, Rig } from './backends.js'
import { canRun, TestPostgres } from './server.js'

const hasPostgres = canRun('The tests of the back ends’ contract on PostgreSQL')
let server: TestPostgres
beforeAll(async () => {
  if (hasPostgres) server = await TestPostgres.start()
})
afterAll(() => server?.dispose())

const KINDS = [
  { name: 'embedded', create: async () => embedded(), isSkipped: false },
  {
    name: 'PostgreSQL',
    create: async () => postgres(server.url(await server.createDatabase())),
    isSkipped: !hasPostgres,
  },
]
const numbered = (count: number, prefix = 'r') => Array.from({ length: count }, (_, index) => `${prefix}${index}`)

for (const { name, create, isSkipped } of KINDS) {
  describe.skipIf(isSkipped)(`the ${name} back end`, () => {
    let kind: Kind
    let rig: Rig
    beforeEach(async () => {
      kind = await create()
      rig = new Rig(kind, [1, 2])
    })
    afterEach(async () => {
      await rig.dispose()
      expect(rig.failures).toEqual([])
    })

    test('commits in order and never inside append, and keeps partitions apart', async () => {
      await rig.startAll()
      const appends = numbered(300).flatMap((item) => [rig.append('a', item, 1), rig.append('a', `other ${item}`, 2)])
      expect(rig.items('a')).toEqual([])
      await Promise.all(appends)
      expect(rig.items('a')).toEqual(numbered(300))
      await rig.converge(NODES, numbered(300))
      await rig.converge(NODES, numbered(300, 'other r'), 2)
      await until(() => rig.log('a').leadership!.lagOf(idOf('b')) === 0, 'the lag to be nothing')
      expect(rig.log('a').leadership!.lagOf(idOf('a'))).toBe(0)
      expect(rig.log('b').leadership).toBeUndefined()
    })

    test('carries any bytes, and records of many megabytes', async () => {
      await rig.startAll()
      const items = [1, 256, 5_000_000, 3, 9_000_000].map((length) => `-${randomBytes(length).toString('latin1')}`)
      await Promise.all(items.map((item) => rig.append('a', item)))
      await rig.converge(NODES, items)
    })

    test('a new primary has all that was committed before it may append', async () => {
      await rig.startAll()
      await Promise.all(numbered(100).map((item) => rig.append('a', item)))
      await rig.crash('a')
      const next = rig.best()
      await rig.elect(next, 2)
      expect(rig.items(next)).toEqual(numbered(100))
      await rig.append(next, 'later')
      await rig.converge(['b', 'c'], [...numbered(100), 'later'])
    })

    test('a deposed primary that has not heard commits nothing, and then follows', async () => {
      await rig.startAll()
      await rig.append('a', 'first')
      await rig.converge(NODES, ['first'])
      await rig.elect('b', 2, ['b', 'c'])
      let isCommitted = false
      rig.log('a').leadership?.append(Buffer.from('stale'), () => (isCommitted = true))
      await rig.append('b', 'second')
      await until(() => !rig.log('a').leadership, 'the old primary to notice')
      rig.announce('b', 2)
      await rig.converge(NODES, ['first', 'second'])
      expect(isCommitted).toBe(false)
    })

    test('takeovers that race with appends lose no commit and double none', async () => {
      await rig.startAll()
      const committed: string[] = []
      let primary = 'a'
      for (let epoch = 2; epoch < 14; epoch++) {
        const old = primary
        const writing = setInterval(() => {
          const item = randomBytes(8).toString('hex')
          if (rig.log(old).leadership) void rig.append(old, item).then(() => committed.push(item))
        }, 1)
        const goal = committed.length + 5
        await until(() => committed.length >= goal, 'commits')
        // As the manager does it: the others promise the epoch, and the longest log among them leads.
        const others = NODES.filter((node) => node !== old)
        rig.announce(undefined, epoch, { told: others })
        primary = rig.best(others)
        await rig.elect(primary, epoch, others)
        clearInterval(writing)
        rig.announce(primary, epoch)
      }
      const items = rig.items(primary)
      expect(items.filter((item) => committed.includes(item))).toEqual(committed)
      expect(new Set(items).size).toBe(items.length)
      await rig.converge(NODES, items)
    })

    test('nobody leads twice in one epoch', async () => {
      await rig.startAll()
      rig.log('a').suspend()
      rig.announce('a', 1)
      await rig.append('a', 'elsewhere', 2)
      expect(rig.log('a').leadership).toBeUndefined()
      await rig.elect('a', 2)
    })

    test('what was committed survives the crash of every node', async () => {
      await rig.startAll()
      for (const item of numbered(20)) await rig.append('a', item)
      for (const node of NODES) await rig.crash(node)
      for (const node of NODES) await rig.start(node, false)
      await rig.elect(rig.best(), 2)
      await rig.converge(NODES, numbered(20))
    })

    test('a learner is built from a log that has outgrown its state, and the primary hears of it', async () => {
      await rig.startAll()
      for (let round = 0; round < 30; round++) {
        await Promise.all(numbered(10, 'k').map((key) => rig.append('a', `${key}=${round} ${'x'.repeat(1_000)}`)))
      }
      await rig.start('d')
      expect(rig.log('d').status()!.isBuilt).toBe(false)
      rig.announce('a', 1, { learners: ['d'] })
      await until(() => rig.log('a').status()!.leader!.caughtUp.includes(idOf('d')), 'the learner to catch up')
      await rig.converge(['d'], rig.items('a'))
      expect(rig.log('d').status()!.isBuilt).toBe(true)
    })

    test('a new manager has a higher term and all the metadata', async () => {
      const { metadata } = await kind.newManager()
      const first = await metadata.open()
      expect(first.entries.size).toBe(0)
      const awkward = JSON.stringify(`'); -- "quotes" \\ {braces}, NULL \0 ☃`)
      await metadata.write(new Map(Object.entries({ kept: '1', changed: '1', removed: '1', NULL: 'NULL' })))
      await metadata.write(new Map(Object.entries({ changed: awkward, removed: undefined, absent: undefined })))
      const second = await (await kind.newManager()).metadata.open()
      expect(second.term).toBeGreaterThan(first.term)
      expect(Object.fromEntries(second.entries)).toEqual({ kept: '1', changed: awkward, NULL: 'NULL' })
    })

    test('blobs go by their hash, outlive their manager, and are collected', async () => {
      const manager = await kind.newManager()
      await manager.metadata.open()
      const contents = [0, 10, 2 ** 20, 2.5 * 2 ** 20].map((length) => randomBytes(length))
      const names: string[] = []
      for (const bytes of [...contents, contents[1]!]) names.push(await manager.blobs.put(bytes))
      expect(names[1]).toBe(createHash('sha256').update(contents[1]!).digest('hex'))

      const { metadata, blobs } = await kind.newManager()
      await metadata.open()
      for (const [index, bytes] of contents.entries()) expect(bytes.equals(await blobs.get(names[index]!))).toBe(true)
      await blobs.collect((blob) => blob !== names[3])
      await expect(blobs.get(names[3]!)).rejects.toMatchObject({ code: 'damaged' })
      expect(await blobs.get(names[1]!)).toHaveLength(10)
    })
  })
}
