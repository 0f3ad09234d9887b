import { setTimeout as delay } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { PostgresCluster, type TestNode } from '../../../e2e/postgres/cluster.js'
import { TestPostgres } from '../../../e2e/postgres/server.js'
import { launch, until } from '../../../e2e/process/harness.js'
import { HttpCaller } from './tools/http-caller.js'
import { randomBelow } from './tools/keys.js'
import { percentile, runLoops, type LoopResult } from './tools/loops.js'
import { appPath, type Scenario } from './tools/stage.js'

const BARE_SERVER = fileURLToPath(new URL('postgres-bare-server.ts', import.meta.url))
const KEYS = 1_000
const CONNECTIONS = 64
const ROUNDS = 3
const WARM_UP_MS = 5_000
/** The baseline gets whichever pool is faster for each load. */
const POOL_SIZES = [4, 16]
const KILLS = 5

const actorPath = (key: number): string => `/apps/bench/actors/Counter/${key}/add`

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

interface Target {
  url: string
  token: string
  pathOf: (key: number) => string
}

async function load(
  { url, token, pathOf }: Target,
  connections: number,
  until: number | Promise<unknown>,
  keyOf: (loop: number) => number,
): Promise<LoopResult> {
  const callers = await Promise.all(Array.from({ length: connections }, () => HttpCaller.open(url, token)))
  return runLoops(connections, until, async (loop) => {
    const status = await callers[loop]!.post(pathOf(keyOf(loop)), '[1]')
    if (status !== 200) throw new Error(`A call to ${url} got ${status}`)
  }).finally(() => callers.forEach((caller) => caller.close()))
}

const gatewayOf = ({ gatewayUrl: url }: TestNode, { control }: PostgresCluster): Target => ({
  url,
  token: control.token,
  pathOf: actorPath,
})

/** Durable actor calls through one node's gateway, against a bare server on the same database, in alternating rounds. */
export const postgres: Scenario = ({ durationMs, report }) =>
  onCluster(async (cluster, server) => {
    await server.query(
      `create table counters (id integer primary key, count bigint not null default 0) with (fillfactor = 50);
       insert into counters select generate_series(0, ${KEYS - 1}); alter table counters owner to ripstop; analyze counters`,
      'test1',
    )
    const bare = POOL_SIZES.map((size) =>
      launch([process.execPath, ...process.execArgv, BARE_SERVER, cluster.postgresUrl, String(size)], {}),
    )
    try {
      const urls = await Promise.all(bare.map(({ outcome }) => until(() => outcome.stdout.trim(), 'the bare server')))
      const gateways = cluster.nodes.map((node) => gatewayOf(node, cluster))
      const baselines = urls.map((url): Target => ({ url, token: '', pathOf: (key) => `/${key}` }))
      for (const target of [...gateways, ...baselines])
        await load(target, CONNECTIONS, WARM_UP_MS, () => randomBelow(KEYS))

      for (const [what, connections, keys] of [
        [`${KEYS} keys`, CONNECTIONS, KEYS],
        ['one hot key', CONNECTIONS, 1],
        ['one caller', 1, KEYS],
      ] as const) {
        const rates: number[][] = [[], ...baselines.map(() => [])]
        for (let round = 0; round < ROUNDS; round++) {
          // Each round has another node's gateway, so the median is of one that has to forward a hot key's calls.
          for (const [index, target] of [gateways[round]!, ...baselines].entries()) {
            rates[index]!.push((await load(target, connections, durationMs, () => randomBelow(keys))).perSecond)
          }
        }
        const [ours = 0, ...theirs] = rates.map((values) => percentile(values, 0.5))
        const best = Math.max(...theirs)
        report(
          `actor calls, ${what}`,
          ours,
          `/s (bare UPDATE ${Math.round(best)}/s: ${(ours / best).toFixed(2)} times)`,
        )
      }
    } finally {
      for (const { child } of bare) child.kill('SIGKILL')
    }
  })

/** The longest that any write waited across `kill -9` of a node, with callers on every partition. */
export const postgresFailover: Scenario = ({ report }) =>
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
        pauses.push((await load(gatewayOf(survivor, cluster), 16, ended, () => randomBelow(KEYS))).maxMs)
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
