import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { bundleApp, describeBundle } from '@ripstop/host/bundler'
import { connect } from 'ripstop/client'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import type fleetApp from '../../apps/samples/device-fleet/app.js'
import type jobsApp from '../../apps/samples/job-queue/app.js'
import type shopApp from '../../apps/samples/shop-v2/app.js'
import { ROOT, TestCluster, until } from '../process/harness.js'

const SAMPLES = join(ROOT, 'apps/samples')
const catalog: { id: string; path: string }[] = JSON.parse(readFileSync(join(SAMPLES, 'catalog.json'), 'utf8'))
const pathOf = (id: string) => join(SAMPLES, catalog.find((sample) => sample.id === id)!.path)

let cluster: TestCluster
beforeAll(async () => {
  cluster = await TestCluster.start()
})
afterAll(() => cluster?.dispose())

const optionsFor = (app: string) => ({ url: cluster.gatewayUrl, token: cluster.token, app })

test('every sample bundles, under a name and version of its own', async () => {
  const manifests = await Promise.all(
    catalog.map(async ({ id }) => describeBundle(await bundleApp(pathOf(id))).manifest),
  )
  expect(new Set(manifests.map(({ name, version }) => `${name} ${version}`)).size).toBe(catalog.length)
})

describe('the shop', () => {
  let shop: ReturnType<typeof connect<typeof shopApp>>
  beforeAll(async () => {
    await cluster.mustRun('deploy', pathOf('shop-v1'), '--param', 'callsPerSecond=0')
    shop = connect<typeof shopApp>(optionsFor('shop'))
  })

  const payments = async () =>
    (await cluster.query('policies', { app: 'shop' })).find(({ name }: any) => name === 'payments')
  async function buy(cart: string) {
    await shop.actor('Cart', cart).add('kite', 2)
    return shop.actor('Cart', cart).checkout()
  }

  test('pays for every order through the flaky provider, prints each receipt once, and stays healthy', async () => {
    for (let order = 0; order < 45; order++) expect(await buy(`cart-${order}`)).toEqual({ status: 'paid', amount: 60 })
    await until(async () => (await shop.service('Receipts').count()) === 45, 'the receipts')
    const causes = (await payments()).nodes.flatMap((node: any) =>
      node.traces.map((trace: any) => trace.attempts[0].cause),
    )
    expect(causes.sort()).toEqual(['connection', 'throttled', 'unavailable'])
    expect((await cluster.status()).apps[0]!.health).toBe('ok')
  })

  test('conserves the total, also through real deadlocks', async () => {
    const bank = shop.service('Bank')
    const deadlocks = async () => (await cluster.query('locks', { partition: 'shop/Bank/0' }))[0]?.deadlocks.length ?? 0
    const exchange = () =>
      Promise.all([bank.transfer('account-02', 'account-03', 5), bank.transfer('account-03', 'account-02', 7)])
    await Promise.all(Array.from({ length: 20 }, exchange))
    expect(await deadlocks()).toBe(0)
    await bank.causeDeadlock()
    expect(await deadlocks()).toBe(1)
    await bank.useWrongLockOrder(60_000)
    await exchange()
    await bank.useWrongLockOrder(0)
    expect(await deadlocks()).toBe(2)
    await expect(bank.transfer('account-02', 'account-03', 5_000)).rejects.toMatchObject({ code: 'insufficientFunds' })
    expect([await bank.balance('account-02'), await bank.total()]).toEqual([1_042, 20_000])
  })

  test('turns a receipt into a dead letter while the printer is jammed, and replays it', async () => {
    const receipts = shop.service('Receipts')
    const before = await receipts.count()
    await receipts.setPrinterJammed(true)
    await buy('jammed')
    const letter = await until(
      async () => (await cluster.query('deadLetters', { app: 'shop' })).items[0],
      'a dead letter',
    )
    expect(letter.attempts.map(({ error }: any) => error.code)).toEqual(Array(4).fill('printerJammed'))
    await receipts.setPrinterJammed(false)
    await cluster.mutate('resolveDeadLetter', { partition: letter.partition, id: letter.id, action: 'retry' })
    await until(async () => (await receipts.count()) === before + 1, 'the replayed receipt')
  })

  test('opens the breaker under throttling, and pays again after a live override', async () => {
    const fault = {
      kind: 'rule',
      app: 'shop',
      target: { policy: 'payments' },
      effect: 'throttle',
      share: 1,
      delayMs: 10,
    }
    await cluster.mutate('injectFault', { fault })
    await until(async () => JSON.stringify(await buy('throttled')).includes('breaker'), 'the breaker to open')
    expect((await payments()).nodes.map((node: any) => node.breaker)).toContain('open')
    await until(async () => (await cluster.status()).apps[0]!.health === 'warning', 'a health warning')
    await cluster.mustRun('fault', 'heal')
    await cluster.mutate('overridePolicy', { app: 'shop', policy: 'payments', override: { forcedBreaker: 'closed' } })
    await until(async () => (await buy('throttled')).status === 'paid', 'a payment', 8_000)
  })

  test('upgrades to version 2 with its state, and then makes traffic', async () => {
    await shop.actor('Cart', 'kept').add('tent', 2)
    await shop.actor('Cart', 'kept').add('kite', 1)
    const before = await shop.service('Receipts').count()
    await cluster.mustRun('deploy', pathOf('shop-v2'), '--param', 'callsPerSecond=60', '--stable', '500ms')
    expect(await shop.actor('Cart', 'kept').remove('kite')).toEqual({ tent: 2 })
    expect(await shop.actor('Cart', 'kept').checkout()).toEqual({ status: 'paid', amount: 324 })
    await until(async () => (await shop.service('Receipts').count()) > before + 10, "the traffic's receipts")
    expect(await shop.service('Bank').total()).toBe(20_000)
  })

  test.each(['shop-crashes-in-run', 'shop-throws-in-calls'])('rolls %s back', async (id) => {
    const { code } = await cluster.cli('deploy', pathOf(id), '--stable', '2s', '--health-timeout', '3s')
    expect(code).toBe(1)
    expect((await cluster.status()).apps[0]!.version).toBe('2.0.0')
    expect(await shop.service('Bank').total()).toBe(20_000)
  })
})

test('the job queue finishes each job once, through a move of its primary', async () => {
  await cluster.mustRun('deploy', pathOf('job-queue'), '--param', 'jobsPerSecond=0')
  const jobs = connect<typeof jobsApp>(optionsFor('jobs')).service('Jobs')
  const ids = await Promise.all(Array.from({ length: 30 }, () => jobs.submit('three short words')))
  await cluster.mustRun('move-primary', 'jobs/Jobs/0')
  await until(async () => (await jobs.stats()).finished >= 30, 'the jobs')
  expect(await jobs.stats()).toEqual({ submitted: 30, finished: 30, waiting: 0 })
  for (const id of ids) expect(await jobs.result(id)).toMatchObject({ words: 3, finishedAt: expect.any(Date) })
})

test('the fleet lists a silent device as offline until it is heard again', async () => {
  await cluster.mustRun('deploy', pathOf('device-fleet'), '--param', 'devices=0', '--param', 'offlineAfterMs=1500')
  const fleet = connect<typeof fleetApp>(optionsFor('fleet'))
  const offline = async () => (await fleet.service('OfflineIndex').list()).map(({ device }) => device).join()
  await fleet.actor('Device', 'probe').heartbeat(80)
  await until(async () => (await offline()) === 'probe', 'the device to be listed')
  expect(await fleet.actor('Device', 'probe').status()).toMatchObject({ battery: 80, isOffline: true })
  await until(
    () =>
      fleet
        .actor('Device', 'probe')
        .heartbeat(79)
        .then(async () => (await offline()) === ''),
    'the device to return',
  )
})
