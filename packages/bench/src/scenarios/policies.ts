import { createPolicy } from '@ripstop/resilience'
import * as cockatiel from 'cockatiel'
import { percentile } from '../tools/loops.js'
import type { Scenario } from '../tools/stage.js'

type Work = (context: { signal: AbortSignal }) => Promise<unknown>
type Contestant = { execute(work: Work): Promise<unknown> }

const CONCURRENCY = 64
const ROUNDS = 5
const WORKLOADS: Record<string, Work> = {
  'resolves at once': () => Promise.resolve(1),
  'waits for the event loop': () => new Promise((resolve) => setImmediate(resolve)),
  'reads its signal': ({ signal }) => Promise.resolve(signal.aborted),
}

/** Ripstop's retry, timeout, budget and breaker against cockatiel's retry, timeout and breaker, in alternating rounds. */
export const policies: Scenario = async ({ scale, report }) => {
  const calls = 32_000 * scale
  // Without `abortOnReturn`, cockatiel is spared its dearest step.
  const contestants = [ripstopPolicy(), cockatielPolicy(true), cockatielPolicy(false)]
  for (const [workload, work] of Object.entries(WORKLOADS)) {
    const times = contestants.map((): number[] => [])
    for (const contestant of contestants) await microsecondsPerCall(contestant, work, calls)
    for (let round = 0; round < ROUNDS; round++) {
      for (const [index, contestant] of contestants.entries()) {
        times[index]!.push(await microsecondsPerCall(contestant, work, calls))
      }
    }
    const medians = times.map((values) => percentile(values, 0.5))
    const [ripstopUs, cockatielUs, tunedCockatielUs] = medians as [number, number, number]
    const theirs = `cockatiel ${cockatielUs.toFixed(1)}, or ${tunedCockatielUs.toFixed(1)} tuned`
    report(`a policy around work that ${workload}`, ripstopUs, `µs (${theirs})`)
  }
}

function ripstopPolicy(): Contestant {
  return createPolicy({
    retry: { strategy: 'exponential', maxAttempts: 4, baseMs: 200, maxMs: 5_000 },
    attemptTimeoutMs: 2_000,
    deadlineMs: 15_000,
    budget: { retriesPerMinute: 60 },
    breaker: { failures: 5, windowMs: 10_000, probeAfterMs: 30_000 },
  })
}

function cockatielPolicy(abortOnReturn: boolean): Contestant {
  const { circuitBreaker, ConsecutiveBreaker, ExponentialBackoff, handleAll, retry, timeout, TimeoutStrategy } =
    cockatiel
  return cockatiel.wrap(
    retry(handleAll, { maxAttempts: 3, backoff: new ExponentialBackoff({ initialDelay: 200, maxDelay: 5_000 }) }),
    circuitBreaker(handleAll, { halfOpenAfter: 30_000, breaker: new ConsecutiveBreaker(5) }),
    timeout(2_000, { strategy: TimeoutStrategy.Aggressive, abortOnReturn }),
  )
}

/** Processor time, so that other programs on the machine disturb it less. */
async function microsecondsPerCall(contestant: Contestant, work: Work, calls: number): Promise<number> {
  const before = process.cpuUsage()
  let left = calls
  await Promise.all(
    Array.from({ length: CONCURRENCY }, async () => {
      while (left-- > 0) await contestant.execute(work)
    }),
  )
  const { user, system } = process.cpuUsage(before)
  return (user + system) / calls
}
