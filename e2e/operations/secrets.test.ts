import { chmodSync, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { makeTempFolder, removeFolder, until } from '../process/harness.js'
import { test } from '../process/scenario.js'
import { startCollector } from './collector.js'
import { filesWith } from './desk.js'

/** It differs in JSON and in a URL, and each form starts with the same telltale. */
const TELLTALE = 'hunter2Zq'
const SECRET = `${TELLTALE} "é/&"`

const careless = (version: string, hooks = ''): string => `
import { defineActor, defineApp, defineStatefulService } from 'ripstop'
const Sieve = defineActor({
  name: 'Sieve',
  partitions: 1,
  onReminder(ctx) { throw new Error('reminded of ' + ctx.secret('API_KEY')) },
  methods: {
    length: (ctx) => ctx.secret('API_KEY').length,
    fail(ctx) { throw Object.assign(new Error('failed with ' + ctx.secret('API_KEY'), { cause: new Error(ctx.secret('API_KEY')) }), { name: ctx.secret('API_KEY'), code: ctx.secret('API_KEY') }) },
    async leak(ctx) {
      const key = ctx.secret('API_KEY')
      ctx.log.error('logged ' + key, { key })
      ctx.log.info('x'.repeat(8_180) + key)
      console.log({ key }, encodeURIComponent(key))
      ctx.health.report({ property: 'key', state: 'warning', description: key })
      setTimeout(() => { throw new Error('uncaught ' + key) })
      ctx.reminders.set('soon', { dueMs: 0 })
      ctx.send(Sieve, 'other').fail()
      const refuse = () => { throw Object.assign(new Error('retried ' + key), { isTransient: true }) }
      await ctx.policy('outside').execute(refuse).catch(() => {})
    },
  },
})
const Door = defineStatefulService({
  name: 'Door',
  listeners: (ctx) => [{ name: 'door', create: () => ({ open: () => 'db://me:' + ctx.secret('API_KEY'), close() {} }) }],
  ${hooks}
  methods: {},
})
const retry = { strategy: 'regular', maxAttempts: 2, baseMs: 10 }
const policies = { outside: { retry }, sends: { retry }, reminders: { retry } }
export default defineApp({ name: 'sieve', version: '${version}', actors: [Sieve], services: [Door], policies })
`

test('a secret reaches the app and nothing else, however careless the app is', async ({
  start,
  expect,
  onTestFinished,
}) => {
  const collector = await startCollector()
  onTestFinished(collector.close)
  const flags = ['--otlp-url', collector.url, '--log-level', 'debug']
  const cluster = await start({ flags, env: { API_KEY: SECRET } })
  const seen: Record<string, string> = {}
  const look = async (...args: string[]): Promise<string> => {
    const { stdout, stderr } = await cluster.cli(...args)
    return (seen[args.join(' ')] = stdout + stderr)
  }

  await look('deploy', cluster.writeApp(careless('1')), '--secret', 'API_KEY', '--json')
  expect((await cluster.post('sieve/actors/Sieve/a/length')).body).toBe(SECRET.length)
  const traceparent = `00-${'1'.repeat(32)}-${'2'.repeat(16)}-01`
  await cluster.post('sieve/actors/Sieve/a/leak', [], { traceparent })
  const failure = await cluster.post('sieve/actors/Sieve/a/fail', [], { traceparent, 'idempotency-key': 'kept' })
  seen.reply = JSON.stringify(failure)
  await until(async () => (await cluster.query('deadLetters')).items.length === 2, 'two dead letters')
  await until(() => collector.spans.some(({ name }) => name === 'Sieve.fail'), 'the spans')

  expect(await look('health', '--json')).toContain('[secret API_KEY]')
  expect(await look('logs', '--json')).toContain('uncaught [secret API_KEY]')
  expect(await look('dead-letters', 'list', '--json')).toContain('reminded of [secret API_KEY]')
  expect(await look('policy', 'list', '--json')).toContain('retried [secret API_KEY]')

  // Each of these ends with the secret in the reason for a rollback.
  for (const [version, action] of [
    ['2', `throw new Error(ctx.secret('API_KEY'))`],
    ['3', `process.exit(ctx.secret('API_KEY'))`],
  ]) {
    const app = cluster.writeApp(careless(version, `onOpen(ctx) { ${action} },`))
    expect(await look('deploy', app, '--stable', '100ms', '--health-timeout', '200ms')).toContain('rolled back')
  }
  // The secret itself in place of its variable's name.
  expect(await look('deploy', '--name', 'sieve', '--secret', SECRET)).toContain('names no variable')

  const backup = join(cluster.folder, 'backup')
  expect(await look('backup', 'sieve', '--to', backup)).toContain('Keep these elsewhere: API_KEY')
  expect(await look('restore', 'copy', '--from', backup)).toMatch(/API_KEY/)
  await look('restore', 'copy', '--from', backup, '--secret', 'API_KEY')
  expect((await cluster.post('copy/actors/Sieve/a/length')).body).toBe(SECRET.length)

  for (const query of ['status', 'health', 'policies', 'deadLetters', 'events', 'logs', 'audit']) {
    const input = ['events', 'logs', 'audit'].includes(query) ? { limit: 10_000 } : undefined
    seen[query] = JSON.stringify(await cluster.query(query, input))
  }
  seen.upgrades = JSON.stringify(await cluster.query('upgrades', { app: 'sieve' }))
  const headers = { authorization: `Bearer ${cluster.token}` }
  seen.metrics = await (await fetch(`${cluster.url}/metrics`, { headers })).text()
  await cluster.stop()
  Object.assign(seen, { spans: JSON.stringify(collector.spans), output: cluster.output })

  const leaks = Object.values(seen).flatMap((output) => output.match(RegExp(`.{0,200}${TELLTALE.slice(0, 7)}`)) ?? [])
  expect(leaks).toEqual([])
  expect([...filesWith(backup, TELLTALE), ...filesWith(join(cluster.data, 'control'), TELLTALE)]).toEqual([])
})

test.skipIf(process.platform === 'win32')(
  "what a cluster and a backup store is its owner's alone, even in a folder that others can enter",
  async ({ start, expect, onTestFinished }) => {
    const data = makeTempFolder()
    onTestFinished(() => removeFolder(data))
    chmodSync(data, 0o755)
    const cluster = await start({ data, env: { API_KEY: SECRET } })
    await cluster.mustRun('deploy', cluster.writeApp(careless('1')), '--secret', 'API_KEY')
    await cluster.mustRun('backup', 'sieve', '--to', join(data, 'backup'))
    await cluster.kill()

    const isOpen = (path: string): boolean => (statSync(join(data, path)).mode & 0o077) !== 0
    expect(readdirSync(data, { recursive: true, encoding: 'utf8' }).filter(isOpen)).toEqual(['lock', 'started'])
    const holders = filesWith(data, TELLTALE)
    expect(holders).not.toEqual([])
    expect(holders.filter((path) => !/nodes.node-\d.cluster.metadata/.test(path))).toEqual([])
  },
)
