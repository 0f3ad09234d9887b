import { setTimeout as delay } from 'node:timers/promises'
import type { HealthEntity } from '@ripstop/core'
import { describe, expect, onTestFinished } from 'vitest'
import { until } from '../process/harness.js'
import { partitionsOf, type PostgresCluster } from './cluster.js'
import { PATIENT, test } from './scenario.js'
import { canRun, PASSWORD } from './server.js'

/** Longer than a primary would go without a manager, or without a commit, before it stepped down. */
const OUTAGE_MS = 12_000

async function problems({ control }: PostgresCluster): Promise<string[]> {
  return (await control.query<HealthEntity>('health', {})).reports.map(({ property }) => property)
}

describe.skipIf(!canRun('The tests of database outages'))('three nodes under load', () => {
  test('wait through kill -9 of PostgreSQL, say why, and go on with no failover', async ({
    server,
    start,
    startTraffic,
  }) => {
    const cluster = await start({ flags: [...PATIENT, '--set', 'balanceIntervalMs=600000'] })
    const traffic = await startTraffic(cluster, { isRetrying: false })
    const epochs = async () => partitionsOf(await cluster.whole()).map(({ epoch }) => epoch)
    const before = await epochs()
    expect(await problems(cluster)).toEqual(['DatabaseStandby'])

    await server.kill()
    const outage = delay(OUTAGE_MS)
    await until(async () => (await problems(cluster)).includes('Database'), 'the outage to show')
    expect((await cluster.control.cli('drain', 'n0')).stderr).toContain('wait for the database')
    await outage
    await server.launch()

    // A transaction that waits for the database keeps its locks.
    await traffic.verify('lockTimeout')
    expect(await epochs()).toEqual(before)
    expect(await problems(cluster)).toEqual(['DatabaseStandby'])
    for (const { output } of [...cluster.nodes, cluster.control]) expect(output).not.toContain(PASSWORD)
  })

  test('lose, double and read stale nothing when a synchronous standby is promoted', async ({
    server,
    start,
    startTraffic,
  }) => {
    const database = await server.createDatabase()
    const standby = await server.addStandby()
    onTestFinished(() => standby.dispose())
    const cluster = await start({ url: server.url(database, `127.0.0.1:${standby.port},127.0.0.1:${server.port}`) })
    const traffic = await startTraffic(cluster, { isRetrying: true })
    expect(await problems(cluster)).not.toContain('DatabaseStandby')

    await server.kill()
    await standby.promote()
    await traffic.verify()
    await until(async () => (await problems(cluster)).includes('DatabaseStandby'), 'the lack of a standby to show')
  })
})
