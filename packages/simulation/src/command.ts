import { Command, InvalidArgumentError, Option } from 'commander'
import { huntPlantedBug, PLANTED_BUGS } from './suite/planted-bugs.js'
import type { SeedReport } from './suite/run-seed.js'
import { runSeeds } from './suite/runner.js'
import { CI_SEEDS, seedRange } from './suite/seeds.js'
import { measureSpeed } from './suite/speed.js'

interface Flags {
  seeds?: number
  from: number
  seed?: number
  jobs: number
  trace?: boolean
  messages?: string
  planted?: boolean
  speed?: boolean
}

const TRACE_LINES = 80
const PROGRESS_EVERY = 250

function countFrom(least: number): (text: string) => number {
  return (text) => {
    if (/^\d{1,15}$/.test(text) && Number(text) >= least) return Number(text)
    throw new InvalidArgumentError(`It must be a whole number from ${least}.`)
  }
}

function pattern(text: string): string {
  try {
    return new RegExp(text).source
  } catch (error) {
    throw new InvalidArgumentError((error as Error).message)
  }
}

function printFailure({ seed, failure, trace = '' }: SeedReport, traceLines: number): void {
  if (traceLines > 0) console.log(trace.split('\n').slice(-traceLines).join('\n'))
  console.log(`Seed ${seed} FAILED: ${failure?.message}\n  Repeat it with: npm run simulate -- --seed ${seed} --trace`)
}

async function runOne(seed: number, { trace, messages }: Flags): Promise<boolean> {
  let hasPassed = false
  const isWhole = trace === true || messages !== undefined
  await runSeeds([seed], {
    isTraced: true,
    messages,
    onReport(report) {
      hasPassed = !report.failure
      if (report.failure) printFailure(report, isWhole ? Infinity : TRACE_LINES)
      else if (isWhole) console.log(report.trace)
      const { plan, calls, acknowledged, faults, elapsedMs, traceHash } = report
      console.log(`Plan: ${JSON.stringify(plan)}`)
      console.log(
        `Seed ${seed} ${hasPassed ? 'passed' : 'failed'}: ${acknowledged} of ${calls} calls succeeded under ${faults} faults ` +
          `in ${Math.round(elapsedMs / 1000)} simulated seconds. Trace hash ${traceHash}`,
      )
    },
  })
  return hasPassed
}

async function runMany(seeds: number[], jobs: number): Promise<boolean> {
  const startedAt = performance.now()
  const total = { seeds: 0, calls: 0, acknowledged: 0, faults: 0, elapsedMs: 0 }
  const failed: number[] = []
  const summary = (): string =>
    `${total.seeds - failed.length} of ${total.seeds} seeds passed: ${total.acknowledged} of ${total.calls} calls succeeded under ` +
    `${total.faults} faults, in ${Math.round(total.elapsedMs / 60_000)} simulated minutes and ` +
    `${Math.round((performance.now() - startedAt) / 1000)} real seconds`
  await runSeeds(seeds, {
    jobs,
    onReport(report) {
      for (const figure of ['calls', 'acknowledged', 'faults', 'elapsedMs'] as const) total[figure] += report[figure]
      if (report.failure) printFailure(report, failed.push(report.seed) === 1 ? TRACE_LINES : 0)
      if (++total.seeds % PROGRESS_EVERY === 0 && total.seeds < seeds.length) console.log(summary())
    },
  })
  console.log(summary())
  if (failed.length > 0) console.log(`Failed seeds: ${failed.join(', ')}`)
  return failed.length === 0
}

async function runPlanted(jobs: number): Promise<boolean> {
  let areAllCaught = true
  for (const bug of PLANTED_BUGS) {
    const caught = await huntPlantedBug(bug, jobs)
    console.log(
      caught ? `${bug.name}: caught by seed ${caught.seed}\n  ${caught.failure?.message}` : `${bug.name}: NOT CAUGHT`,
    )
    areAllCaught &&= caught !== undefined
  }
  return areAllCaught
}

const flags = new Command('npm run simulate --')
  .description(
    'Runs the engine under seeded load and faults, and checks its promises. With no flag, runs the seeds of CI.',
  )
  .addOption(
    new Option('--seeds <count>', 'run this many seeds').argParser(countFrom(1)).conflicts(['seed', 'planted']),
  )
  .option('--from <seed>', 'the first of them', countFrom(0), 1)
  .addOption(new Option('--seed <seed>', 'run one seed').argParser(countFrom(0)).conflicts('planted'))
  .option('--trace', "print that seed's whole trace")
  .option('--messages <pattern>', 'and in it, the messages between nodes that match a regular expression', pattern)
  .option('--planted', 'plant known bugs in a copy of the engine, and show that each is caught')
  .addOption(
    new Option('--speed', 'measure how much faster than real time a calm cluster runs').conflicts([
      'seed',
      'seeds',
      'planted',
    ]),
  )
  .option('--jobs <count>', 'how many threads to use', countFrom(1), 1)
  .parse()
  .opts<Flags>()

async function run(): Promise<boolean> {
  if (flags.planted) return runPlanted(flags.jobs)
  if (flags.seed !== undefined) return runOne(flags.seed, flags)
  return runMany(flags.seeds === undefined ? CI_SEEDS : seedRange(flags.from, flags.seeds), flags.jobs)
}

if (flags.speed) console.log(await measureSpeed())
else if (!(await run())) process.exitCode = 1
