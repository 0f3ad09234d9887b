// The default limits, met through the real gateway by a process with a small heap.
import { join } from 'node:path'
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest'
import { connect } from '../../packages/client/src/index.js'
import { TestCluster, until, writeFiles } from '../process/harness.js'

const MIB = 2 ** 20
const APP = `import { defineActor, defineApp, defineStatefulService } from 'ripstop'
const nest = (depth) => (depth === 0 ? 0 : [nest(depth - 1)])
const Store = defineStatefulService({
  name: 'Store',
  methods: {
    length: (_ctx, text) => text.length,
    async put(ctx, { keyLength = 1, valueLength = 0, depth, count = 1 }) {
      const items = await ctx.state.dictionary('items')
      const value = depth ? nest(depth) : 'x'.repeat(valueLength)
      await ctx.state.transact(async (tx) => {
        for (let at = 0; at < count; at++) await items.set(tx, String(at).repeat(keyLength), value)
      })
    },
  },
})
const Line = defineActor({
  name: 'Line',
  partitions: 1,
  methods: { wait: (ctx) => ctx.sleep(25_000), pass() {} },
})
export default defineApp({ name: 'limits', version: '1', actors: [Line], services: [Store] })
`

let cluster: TestCluster
beforeAll(async () => {
  cluster = await TestCluster.start({ flags: ['--max-heap', '256'] })
  await cluster.mustRun('deploy', cluster.writeApp(APP))
})
afterEach(async () => {
  expect(await call('length', 'still here')).toEqual({ status: 200, body: 10 })
  expect(cluster.output).not.toContain('engine is restarting')
})
afterAll(() => cluster?.dispose())

const call = (method: string, argument: unknown) => cluster.post(`limits/services/Store/${method}`, [argument])
const refusal = (status: number, limit: string) => ({
  status,
  body: { error: { message: expect.stringContaining(limit) } },
})

test('maxRequestBytes', async () => {
  const fits = 8 * MIB - '[""]'.length
  expect(await call('length', 'x'.repeat(fits))).toEqual({ status: 200, body: fits })
  expect(await call('length', 'x'.repeat(fits + 1))).toMatchObject(refusal(413, 'maxRequestBytes (8388608)'))
  const args = JSON.stringify(['x'.repeat(fits + 1)])
  await expect(
    cluster.mutate('callMethod', { app: 'limits', target: 'Store', method: 'length', args }),
  ).rejects.toThrow('maxRequestBytes (8388608)')
})

test.each([
  ['maxValueBytes (4194304)', { valueLength: 4 * MIB - 2 }, { valueLength: 4 * MIB - 1 }],
  ['maxKeyBytes (4096)', { keyLength: 4_000 }, { keyLength: 4_097 }],
  ['maxNesting (100)', { depth: 100 }, { depth: 101 }],
  ['maxTransactionBytes (33554432)', { valueLength: MIB, count: 31 }, { valueLength: MIB, count: 1_000 }],
])('%s', async (limit, within, beyond) => {
  expect(await call('put', within)).toEqual({ status: 200, body: null })
  expect(await call('put', beyond)).toMatchObject(refusal(422, limit))
})

test('a value above largeValueBytes raises a warning', async () => {
  await until(
    async () => JSON.stringify(await cluster.query('health')).includes('largeValueBytes (80000)'),
    'the warning',
  )
})

test('maxBundleBytes', async () => {
  const folder = writeFiles(join(cluster.folder, 'huge'), {
    'app.ripstop': `// ripstop bundle, format 1\n//${'x'.repeat(64 * MIB)}`,
  })
  expect(await cluster.cli('deploy', join(folder, 'app.ripstop'))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('maxBundleBytes (67108864)'),
  })
})

test('maxQueuedCallsPerActor', async ({ onTestFinished }) => {
  // One client keeps only so many calls in flight.
  const clients = Array.from({ length: 3 }, () =>
    connect<any>({
      url: cluster.gatewayUrl,
      token: cluster.token,
      app: 'limits',
      retry: { strategy: 'regular', maxAttempts: 1 },
    }),
  )
  onTestFinished(() => clients.forEach((client) => client.close()))
  const errors: unknown[] = []
  for (const client of clients) {
    const line = client.actor('Line', 'a')
    for (let at = 0; at < 3_400; at++) line[at === 0 ? 'wait' : 'pass']().catch((error) => errors.push(error))
  }
  expect(await until(() => errors[0], 'a refusal')).toMatchObject({
    code: 'overloaded',
    message: expect.stringContaining('maxQueuedCallsPerActor (10000)'),
  })
  expect((await cluster.post('limits/actors/Line/b/pass')).status).toBe(200)
})
