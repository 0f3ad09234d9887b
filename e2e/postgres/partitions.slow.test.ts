import { describe, onTestFinished } from 'vitest'
import { until } from '../process/harness.js'
import { hasNamespaces, Machines } from './namespaces.js'
import { test } from './scenario.js'
import { canRun, TestPostgres } from './server.js'

const TESTS = 'The tests of network partitions'
const CUTS = [
  { from: 'the other nodes and the database', nodes: true, database: true },
  { from: 'the other nodes', nodes: true, database: false },
  { from: 'the database', nodes: false, database: true },
]

describe.skipIf(!canRun(TESTS) || !canRun(TESTS, hasNamespaces(), 'root and iproute2'))(
  'three machines under load lose, double and read stale nothing, and go on serving',
  () => {
    for (const role of ['primaryNode', 'manager'] as const) {
      test.for(CUTS)(`when the ${role} is cut off from $from`, async (cut, { start, startTraffic }) => {
        const machines = new Machines(3)
        onTestFinished(() => machines.dispose())
        const server = await TestPostgres.start(machines.databaseAddress)
        onTestFinished(() => server.dispose())
        const cluster = await start({
          url: server.url(await server.createDatabase(), `${machines.databaseAddress}:${server.port}`),
          optionsOf: (index) => ({ wrapper: machines.wrapperOf(index), flags: ['--host', machines.addressOf(index)] }),
        })
        const traffic = await startTraffic(cluster, { isRetrying: true })

        const victim = await cluster[role]()
        const index = cluster.nodes.indexOf(victim)
        const others = [0, 1, 2].filter((other) => other !== index).map((other) => machines.addressOf(other))
        await cluster.takeOutOfService(victim)
        machines.cut(index, [...(cut.nodes ? others : []), ...(cut.database ? [machines.databaseAddress] : [])])
        await until(
          async () => {
            const { nodes } = await cluster.control.status()
            return nodes.every(({ name, status, primaries }) =>
              name === victim.name ? status === 'down' && primaries === 0 : status === 'up',
            )
          },
          'the other two to take over',
          30_000,
        )
        await traffic.flows()

        machines.heal()
        cluster.inService.add(victim)
        await cluster.whole()
        await traffic.verify()
      })
    }
  },
)
