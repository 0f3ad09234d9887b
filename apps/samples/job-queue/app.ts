import { createHash } from 'node:crypto'
import { defineApp, defineStatefulService, defineStatelessService, type StatefulContext } from 'ripstop'

interface Job {
  id: number
  text: string
}

interface Result {
  words: number
  sha256: string
  node: string
  finishedAt: Date
}

const RESULTS_KEPT = 1_000
const WORK_MS = 200

async function collectionsOf(ctx: StatefulContext) {
  return {
    pending: await ctx.state.concurrentQueue<Job>('pending'),
    results: await ctx.state.dictionary<number, Result>('results'),
    counters: await ctx.state.dictionary<'submitted' | 'finished', number>('counters'),
  }
}

export const Jobs = defineStatefulService({
  name: 'Jobs',
  methods: {
    /** Gives the job's id. */
    async submit(ctx, text: string): Promise<number> {
      if (typeof text !== 'string') throw new TypeError('A job is a string of text')
      const { pending, counters } = await collectionsOf(ctx)
      return ctx.state.transact(async (tx) => {
        const id = await counters.addOrUpdate(tx, 'submitted', 1, (_key, count) => count + 1)
        await pending.enqueue(tx, { id, text })
        return id
      })
    },

    /** Undefined until the job is done. */
    async result(ctx, id: number) {
      const { results } = await collectionsOf(ctx)
      return ctx.state.transact((tx) => results.get(tx, id))
    },

    async stats(ctx) {
      const { pending, counters } = await collectionsOf(ctx)
      return ctx.state.transact(async (tx) => ({
        submitted: (await counters.get(tx, 'submitted')) ?? 0,
        finished: (await counters.get(tx, 'finished')) ?? 0,
        waiting: await pending.count(),
      }))
    },
  },
  run: (ctx) => Promise.all(Array.from({ length: Number(ctx.app.parameters.workers) }, () => work(ctx))),
})

/** A job leaves the queue in the transaction that stores its result, so a failover mid-job puts it back. */
async function work(ctx: StatefulContext): Promise<void> {
  const { pending, results, counters } = await collectionsOf(ctx)
  while (!ctx.signal.aborted) {
    await ctx.state.transact(async (tx) => {
      const job = await pending.dequeue(tx, { signal: ctx.signal })
      if (!job) return
      await ctx.sleep(WORK_MS)
      await results.set(tx, job.id, {
        words: job.text.match(/\S+/g)?.length ?? 0,
        sha256: createHash('sha256').update(job.text).digest('hex'),
        node: ctx.node,
        finishedAt: new Date(ctx.now()),
      })
      await results.delete(tx, job.id - RESULTS_KEPT)
      await counters.addOrUpdate(tx, 'finished', 1, (_key, count) => count + 1)
    })
  }
}

const Producer = defineStatelessService({
  name: 'Producer',
  instances: 1,
  async run(ctx) {
    const jobsPerSecond = Number(ctx.app.parameters.jobsPerSecond)
    while (jobsPerSecond > 0 && !ctx.signal.aborted) {
      await ctx.sleep(1_000 / jobsPerSecond)
      await ctx
        .service(Jobs)
        .submit(`Report for ${new Date(ctx.now()).toISOString()}`)
        .catch((error: Error) => ctx.signal.aborted || ctx.log.warn(`A job was not submitted: ${error.message}`))
    }
  },
})

export default defineApp({
  name: 'jobs',
  version: '1.0.0',
  parameters: { workers: 4, jobsPerSecond: 5 },
  services: [Jobs, Producer],
})
