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
/** A write that was lost may have been read first, which is then what shows. */
const LOST_WRITE: Rule[] = ['lost write', 'dirty read']

export const PLANTED_BUGS: PlantedBug[] = [
  {
    name: 'Acknowledging before the sync',
    patches: [
      {
        file: 'storage/journal.ts',
        find: 'if (this.records.length > 0) this.waiting.push(callback) else if (this.syncing) this.syncing.push(callback) else callback()',
        replace: 'callback()',
      },
    ],
    caughtAs: LOST_WRITE,
  },
  {
    name: 'Electing a replica that is behind',
    patches: [{ file: 'manager/partitions/elections.ts', find: 'answers.filter(isComplete)', replace: 'answers' }],
    caughtAs: LOST_WRITE,
  },
  {
    name: 'Skipping the epoch check',
    patches: [
      {
        file: 'replication/quorum-log.ts',
        find: '|| message.epoch < this.epoch) return if (message.epoch > this.epoch)',
        replace: ') return; if (message.epoch !== this.epoch)',
      },
    ],
    caughtAs: [...LOST_WRITE, 'two primaries', 'replicas differ'],
  },
  {
    name: 'Skipping the lease',
    patches: [
      { file: 'membership/member.ts', find: 'return this.clock.monotonic() < this.leaseEnd', replace: 'return true' },
    ],
    caughtAs: ['stale read', 'two primaries'],
  },
  {
    name: 'Dropping receipts',
    patches: [
      {
        file: 'services/calls.ts',
        find: 'twin ? undefined : incoming.findReceipt()',
        replace: 'undefined',
      },
    ],
    caughtAs: ['applied twice'],
  },
]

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
