import type { Rule } from '../checkers/violation.js'
import type { SeedReport } from './run-seed.js'
import { runSeeds, type Patch } from './runner.js'
import { seedRange } from './seeds.js'

export interface PlantedBug {
  name: string
  patches: Patch[]
  /** A crash or a stall does not count: a checker must name the harm that the bug does. */
  caughtAs: Rule[]
}

const MAX_SEEDS = 1_000

export const PLANTED_BUGS: PlantedBug[] = []

/** The report of the first seed that catches the bug. */
export async function huntPlantedBug({ patches, caughtAs }: PlantedBug, jobs = 1): Promise<SeedReport | undefined> {
  let caught: SeedReport | undefined
  const onReport = (report: SeedReport): boolean => {
    if (caughtAs.some((rule) => rule === report.failure?.rule)) caught ??= report
    return caught !== undefined
  }
  await runSeeds(seedRange(1, MAX_SEEDS), { jobs, onReport }, patches)
  return caught
}
