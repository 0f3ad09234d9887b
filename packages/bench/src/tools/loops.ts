export interface LoopResult {
  perSecond: number
  count: number
  p50Ms: number
  p99Ms: number
  maxMs: number
}

export function percentile(values: ArrayLike<number>, share: number): number {
  return Float64Array.from(values).sort()[Math.max(0, Math.ceil(values.length * share) - 1)] ?? NaN
}

/** Runs `step` again and again in each of `loops` loops, for a time or until a promise settles. A failure ends it. */
export async function runLoops(
  loops: number,
  until: number | Promise<unknown>,
  step: (loop: number) => unknown,
): Promise<LoopResult> {
  const startedAt = performance.now()
  let endsAt = typeof until === 'number' ? startedAt + until : Infinity
  const end = (): void => void (endsAt = 0)
  if (typeof until !== 'number') until.then(end, end)
  const latencies: number[] = []
  const run = async (loop: number): Promise<void> => {
    for (let now = performance.now(); now < endsAt;) {
      await step(loop)
      const before = now
      now = performance.now()
      latencies.push(now - before)
    }
  }
  await Promise.all(Array.from({ length: loops }, (_, loop) => run(loop))).finally(end)
  const count = latencies.length
  const perSecond = count / ((performance.now() - startedAt) / 1_000)
  const [p50Ms, p99Ms, maxMs] = [0.5, 0.99, 1].map((share) => percentile(latencies, share)) as [number, number, number]
  return { perSecond, count, p50Ms, p99Ms, maxMs }
}

/** Calls `step` for each index below `count`, with `loops` of them under way at once. */
export async function forEachIndex(count: number, loops: number, step: (index: number) => unknown): Promise<void> {
  let next = 0
  const run = async (): Promise<void> => {
    while (next < count) await step(next++)
  }
  await Promise.all(Array.from({ length: loops }, run))
}

export async function timeMs(work: () => unknown): Promise<number> {
  const startedAt = performance.now()
  await work()
  return performance.now() - startedAt
}
