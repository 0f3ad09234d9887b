import { setTimeout as delay } from 'node:timers/promises'
import { PostgresCluster, type TestNode } from '../../../../e2e/postgres/cluster.js'
import { TestPostgres } from '../../../../e2e/postgres/server.js'
import { until } from '../../../../e2e/process/harness.js'
import { counterPath, loadOverHttp, withBareServer, type HttpServer } from '../tools/http-load.js'
import { randomBelow } from '../tools/keys.js'
import { percentile, type LoopResult } from '../tools/loops.js'
import { appPath, type BenchOptions, type Scenario } from '../tools/stage.js'

const KEYS = 1_000
const CONNECTIONS = 64
const ROUNDS = 3
const WARM_UP_MS = 5_000
const KILLS = 5

/** Three nodes and a control plane with default settings, on a PostgreSQL with a synchronous standby. */
async function onCluster(work: (cluster: PostgresCluster, server: TestPostgres) => Promise<void>): Promise<void> {
  const server = await TestPostgres.start()
  const cluster = new PostgresCluster(server.url(await server.createDatabase()))
  let standby: TestPostgres | undefined
  try {
    standby = await server.addStandby()
    await cluster.start()
    await cluster.control.mustRun('deploy', appPath('bench'))
    await work(cluster, server)
  } finally {
    await cluster.dispose()
    await server.dispose()
    await standby?.dispose()
  }
}

interface Target extends HttpServer {
  pathOf: (key: number) => string
}

const load = (target: Target, connections: number, end: number | Promise<unknown>, keys: number): Promise<LoopResult> =>
  loadOverHttp(target, connections, end, () => target.pathOf(randomBelow(keys)))

const gatewayOf = ({ gatewayUrl: url }: TestNode, { control }: PostgresCluster): Target => ({
  url,
  token: control.token,
  pathOf: counterPath,
})

/** Durable actor calls through one node's gateway, against a bare server on the same database, in alternating rounds. */
export const postgres: Scenario = (options) =>
  onCluster(async (cluster, server) => {
    await server.query(
      `create table counters (id integer primary key, count bigint not null default 0) with (fillfactor = 50);
       insert into counters select generate_series(0, ${KEYS * options.scale - 1});
       alter table counters owner to ripstop; analyze counters`,
      'test1',
    )
    const withPool = (size: number, work: (baseline: Target) => Promise<void>): Promise<void> =>
      withBareServer('postgres-bare-server', [cluster.postgresUrl, String(size)], (bare) =>
        work({ ...bare, pathOf: (key) => `/${key}` }),
      )
    const gateways = cluster.nodes.map((node) => gatewayOf(node, cluster))
    // The baseline gets whichever pool is faster for each load.
    await withPool(4, (small) => withPool(16, (large) => compare(gateways, [small, large], options)))
  })

async function compare(
  gateways: Target[],
  baselines: Target[],
  { scale, durationMs, report }: BenchOptions,
): Promise<void> {
  const allKeys = KEYS * scale
  for (const target of [...gateways, ...baselines]) await load(target, CONNECTIONS, WARM_UP_MS, allKeys)
  for (const [what, connections, keys] of [
    [`${allKeys} keys`, CONNECTIONS, allKeys],
    ['one hot key', CONNECTIONS, 1],
    ['one caller', 1, allKeys],
  ] as const) {
    const rates: number[][] = [[], ...baselines.map(() => [])]
    for (let round = 0; round < ROUNDS; round++) {
      // Each round has another node's gateway, so the median is of one that has to forward a hot key's calls.
      for (const [index, target] of [gateways[round]!, ...baselines].entries())
        rates[index]!.push((await load(target, connections, durationMs, keys)).perSecond)
    }
    const [ours = 0, ...theirs] = rates.map((values) => percentile(values, 0.5))
    const best = Math.max(...theirs)
    report(`actor calls, ${what}`, ours, `/s (bare UPDATE ${Math.round(best)}/s: ${(ours / best).toFixed(2)} times)`)
  }
}

/** The longest that any write waited across `kill -9` of a node, with callers on every partition. */
export const postgresFailover: Scenario = ({ scale, report }) =>
  onCluster(async (cluster) => {
    for (const role of ['primaryNode', 'manager'] as const) {
      const pauses: number[] = []
      for (let kill = 0; kill < KILLS; kill++) {
        await until(async () => (await cluster.whole()).nodes.every(({ primaries }) => primaries > 1), 'balance')
        const victim = await cluster[role]()
        const survivor = cluster.nodes.find((node) => node !== victim)!
        // At a random point between two heartbeats.
        const killed = delay(500 + randomBelow(200)).then(() => victim.stop('SIGKILL'))
        const ended = killed.then(() => delay(500))
        pauses.push((await load(gatewayOf(survivor, cluster), 16, ended, KEYS * scale)).maxMs)
        await victim.start()
      }
      const what = role === 'manager' ? 'the manager’s node' : 'a node with primaries'
      report(
        `writes resume after kill -9 of ${what}`,
        percentile(pauses, 0.5),
        `ms (worst of ${KILLS}: ${Math.round(Math.max(...pauses))})`,
      )
    }
  })
