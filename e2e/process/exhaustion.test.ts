import { execFileSync, spawnSync } from 'node:child_process'
import { appendFileSync, mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe } from 'vitest'
import { makeTempFolder, removeFolder, type TestCluster, until } from './harness.js'
import { test } from './scenario.js'

const STORE = `import { randomBytes } from 'node:crypto'
import { defineApp, defineStatefulService } from 'ripstop'
const on = (action) => async (ctx, ...args) => {
  const blobs = await ctx.state.dictionary('blobs')
  return ctx.state.transact((tx) => action(blobs, tx, ...args))
}
const Store = defineStatefulService({
  name: 'Store',
  methods: {
    put: on((blobs, tx, key) => blobs.set(tx, key, randomBytes(30_000).toString('hex'))),
    size: on(async (blobs, tx, key) => (await blobs.get(tx, key))?.length),
    count: on((blobs, tx) => blobs.count(tx)),
    remove: on(async (blobs, tx, from, to) => { for (let key = from; key < to; key++) await blobs.delete(tx, key) }),
  },
})
export default defineApp({ name: 'store', version: '1', services: [Store] })
`

const call = (cluster: TestCluster, method: string, ...args: unknown[]) =>
  cluster.post(`store/services/Store/${method}`, args)

/** Writes until one is refused, and gives how many were acknowledged, and the refusal. */
async function fill(cluster: TestCluster, from: number) {
  for (let key = from; key < 20_000; key++) {
    const { status, body } = await call(cluster, 'put', key)
    if (status !== 200) return { stored: key, refusal: body.error }
  }
  throw new Error('No write was ever refused')
}

describe.concurrent('growth is refused, while reads and deletes go on,', { timeout: 180_000 }, () => {
  test('near the limit of the heap', async ({ start, expect }) => {
    const cluster = await start({ flags: ['--max-heap', '128'] })
    await cluster.mustRun('deploy', cluster.writeApp(STORE))
    const { stored, refusal } = await fill(cluster, 0)
    expect(refusal).toMatchObject({ code: 'storageFull', message: expect.stringMatching(/memory|heap/) })
    expect(stored).toBeGreaterThan(100)

    expect((await call(cluster, 'count')).body).toBe(stored)
    expect((await call(cluster, 'size', 0)).body).toBe(60_000)
    expect((await call(cluster, 'remove', 0, Math.floor(stored / 2))).status).toBe(200)
    await until(async () => (await call(cluster, 'put', 0)).status === 200, 'writes to be taken again')
    expect(cluster.output).not.toContain('engine is restarting')
  })

  test('on a full disk', async ({ start, expect, skip, onTestFinished }) => {
    const folder = makeTempFolder()
    const disk = join(folder, 'disk')
    mkdirSync(disk)
    const isMounted = spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=96m', 'tmpfs', disk]).status === 0
    onTestFinished(() => {
      if (isMounted) execFileSync('umount', ['--lazy', disk])
      removeFolder(folder)
    })
    skip(!isMounted, 'a small disk cannot be mounted without root')

    const ballast = join(disk, 'ballast')
    writeFileSync(ballast, Buffer.alloc(40 * 2 ** 20, 1))
    const cluster = await start({ data: join(disk, 'data') })
    await cluster.mustRun('deploy', cluster.writeApp(STORE))
    const { stored, refusal } = await fill(cluster, 0)
    expect(refusal).toMatchObject({ code: 'storageFull', message: expect.stringMatching(/disk/) })

    expect((await call(cluster, 'count')).body).toBe(stored)
    expect((await call(cluster, 'remove', 0, 10)).status).toBe(200)
    expect((await cluster.status()).apps).toHaveLength(1)

    // Then something else takes the very last byte.
    expect(() => appendFileSync(ballast, Buffer.alloc(40 * 2 ** 20, 1))).toThrow('ENOSPC')
    expect((await call(cluster, 'remove', 10, 20)).status).toBe(200)
    const counts = 40
    for (let turn = 0; turn < counts; turn++) {
      const reply = await cluster.mutate('callMethod', { app: 'store', target: 'Store', method: 'count' })
      expect(reply.json).toBe(`${stored - 20}`)
    }

    rmSync(ballast)
    await until(
      async () => (await cluster.query('audit', { action: 'callMethod' })).items.length === counts,
      'the audit log to catch up',
    )
    await until(async () => (await call(cluster, 'put', 0)).status === 200, 'writes to be taken again')
    await cluster.restart()
    expect((await call(cluster, 'count')).body).toBe(stored - 19)
  })
})
