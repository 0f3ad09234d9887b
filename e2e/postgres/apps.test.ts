import { randomBytes } from 'node:crypto'
import { describe, expect, onTestFinished } from 'vitest'
import { connect } from 'ripstop/client'
import { until } from '../process/harness.js'
import { PATIENT, test } from './scenario.js'
import { canRun } from './server.js'

const source = (padding: string): string => `import { defineActor, defineApp, defineStatelessService } from 'ripstop'
const padding = '${padding}'
const Box = defineActor({
  name: 'Box',
  partitions: 3,
  state: { value: null as unknown },
  methods: {
    put(ctx, value: unknown) {
      ctx.state.set('value', value)
      ctx.emit('put', 1n)
    },
    get: (ctx) => ctx.state.get('value'),
  },
})
const Cache = defineActor({
  name: 'Cache',
  partitions: 3,
  persistence: 'volatile',
  state: { count: 0 },
  methods: { add: (ctx, by: number) => ctx.state.update('count', (count) => count + by) },
})
const Front = defineStatelessService({
  name: 'Front',
  methods: { add: (ctx, id: string) => ctx.actor(Cache, id).add(1), padding: () => padding.length },
})
export default defineApp({ name: 'kinds', version: '1.0.0', actors: [Box, Cache], services: [Front] })
`
const IDS = ['a', 'b', 'c', 'd', 'e', 'f']

describe.skipIf(!canRun('The tests of apps on PostgreSQL'))('across processes', () => {
  test('large bundles and values, events, nested calls and volatile state work through any gateway', async ({
    start,
  }) => {
    const cluster = await start({ flags: PATIENT })
    const { control } = cluster
    await control.mustRun('deploy', control.writeApp(source(randomBytes(3_000_000).toString('base64'))))
    const [first, second, third] = cluster.nodes.map(({ gatewayUrl: url }) => {
      const client = connect<any>({ url, token: control.token, app: 'kinds' })
      onTestFinished(() => client.close())
      return client as any
    })
    expect(await first.service('Front').padding()).toBe(4_000_000)

    const value = new Map<unknown, unknown>([
      [1n, new Date(5)],
      ['text', `☃\0${'x'.repeat(3_000_000)}`],
    ])
    for (const id of IDS) await first.actor('Box', id).put(value)
    let heard: unknown
    void (async () => {
      for await (const event of second.events('Box', 'loud')) return (heard = event)
    })()
    await until(async () => (await third.actor('Box', 'loud').put(1), heard), 'an event')
    expect(heard).toEqual({ event: 'put', payload: 1n })
    for (const id of IDS) expect(await second.service('Front').add(id)).toBe(1)

    await cluster.whole()
    await cluster.node('n0').stop('SIGKILL')
    for (const id of IDS) {
      expect(await third.actor('Cache', id).add(1)).toBe(2)
      expect(await third.actor('Box', id).get()).toEqual(value)
    }
  })
})
