import { cpus } from 'node:os'
import { parseArgs } from 'node:util'
import { activations, messaging, reminders } from './scenarios/actors.js'
import { calls, client, connections, values } from './scenarios/calls.js'
import { commands, failover, partitions } from './scenarios/cluster.js'
import { transactions, ycsb } from './scenarios/collections.js'
import { largeState } from './scenarios/large-state.js'
import { overload } from './scenarios/overload.js'
import { policies } from './scenarios/policies.js'
import { postgres, postgresFailover } from './scenarios/postgres.js'
import { soak } from './scenarios/soak.js'
import type { Scenario } from './tools/stage.js'

const USUAL: Record<string, Scenario> = {
  calls,
  client,
  values,
  connections,
  overload,
  ycsb,
  transactions,
  largeState,
  messaging,
  reminders,
  activations,
  failover,
  partitions,
  commands,
  policies,
}
const ALL = new Map(Object.entries({ ...USUAL, soak, postgres, postgresFailover }))

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: { scale: { type: 'string', default: '1' }, seconds: { type: 'string', default: '3' } },
})
const [scale, seconds] = [Number(flags.scale), Number(flags.seconds)]
const names = positionals.length > 0 ? positionals : Object.keys(USUAL)
if (!Number.isInteger(scale) || scale < 1 || !(seconds > 0) || !names.every((name) => ALL.has(name))) {
  console.error(
    `Usage: npm run bench -- [SCENARIO...] [--scale 10] [--seconds 3]\nScenarios: ${[...ALL.keys()].join(', ')}`,
  )
  process.exit(2)
}

function report(what: string, value: number, unit: string): void {
  const figure = value.toLocaleString('en', { maximumFractionDigits: value < 100 ? 1 : 0 })
  console.log(`  ${what.padEnd(60)} ${figure.padStart(9)} ${unit}`)
}

console.log(`Node ${process.version}, ${cpus().length} cores of ${cpus()[0]?.model}, scale ${scale}`)
for (const name of names) {
  console.log(name)
  await ALL.get(name)!({ scale, durationMs: seconds * 1_000, report })
}
