import { defineStatefulService, type StatefulContext } from '@ripstop/sdk'
import { checkReignsDoNotOverlap, type Reign } from '../checkers/one-primary.js'
import type { Lists } from '../checkers/serializability.js'
import { ListLog } from './list-log.js'
import { end, names, pickEnding, type Ending, type Stage, type Workload } from './workload.js'

/** Reads some keys and then adds to some, in the order given, so that transactions deadlock. No keys means a scan. */
interface Plan {
  reads: string[]
  appends: string[]
  lock: 'shared' | 'update'
}

const MAX_RESIDENT_CALLS = 3

async function perform(
  ctx: StatefulContext,
  callId: number,
  plan: Plan,
  keys: string[],
  ending: Ending,
): Promise<Lists> {
  const lists = await ctx.state.dictionary<string, number[]>('lists')
  return ctx.state.transact(async (tx) => {
    const seen: Lists = {}
    if (plan.reads.length === 0) {
      for (const key of keys) seen[key] = []
      for await (const [key, list] of lists.entries(tx)) seen[key] = list
    }
    for (const key of plan.reads) seen[key] = (await lists.get(tx, key, { lock: plan.lock })) ?? []
    for (const key of plan.appends) await lists.set(tx, key, [...(seen[key] ?? []), callId])
    await end(ctx, ending)
    return seen
  })
}

/**
 * Multi-key transactions on lists. They come from clients and from each primary's own `run`, which goes on asking
 * when its node is cut off: a deposed primary that still answers is caught there.
 */
export function ledger(stage: Stage, isPersisted: boolean): Workload {
  const { cluster, dice, history } = stage
  const name = isPersisted ? 'Ledger' : 'VolatileLedger'
  const keyCount = 3 + dice.below(4)
  const partitionKeys = names(isPersisted ? 'p' : 'vp', 1 + dice.below(2)).map((prefix) =>
    names(`${prefix}k`, keyCount),
  )
  const keysOf = (index: number): string[] => partitionKeys[index] ?? []
  const residentPauseMs = dice.spread(300, 1_200)
  const log = new ListLog(stage, isPersisted)
  const reigns: Reign[] = []

  function pickPlan(keys: string[], writeShare: number): Plan {
    const isWrite = dice.chance(writeShare)
    const reads = !isWrite && dice.chance(0.4) ? [] : dice.shuffled(keys).slice(0, 1 + dice.below(3))
    const appends = isWrite ? reads.slice(dice.below(reads.length)) : []
    return { reads, appends, lock: isWrite && dice.chance(0.7) ? 'update' : 'shared' }
  }

  const describe = ({ reads, appends }: Plan): string =>
    reads.length === 0
      ? 'scans'
      : `reads ${reads.join(' ')}${appends.length > 0 ? `, adds to ${appends.join(' ')}` : ''}`

  const Ledger = defineStatefulService({
    name,
    partitions: { scheme: 'hash', count: partitionKeys.length },
    replicas: stage.replicas,
    persisted: isPersisted,
    methods: {
      perform: (ctx, callId: number, plan: Plan, ending: Ending) =>
        perform(ctx, callId, plan, keysOf(ctx.partition.index), ending),
    },
    async run(ctx) {
      const reign: Reign = { partition: ctx.partition.id, calls: [] }
      const keys = keysOf(ctx.partition.index)
      let running = 0
      reigns.push(reign)
      for (;;) {
        if (stage.isLoaded && running < MAX_RESIDENT_CALLS) {
          const plan = pickPlan(keys, 0.25)
          const call = log.begin(`${name} on ${ctx.node} itself ${describe(plan)}`, plan.appends)
          call.isFromInside = true
          reign.calls.push(call)
          running++
          void history.complete(call, () => perform(ctx, call.id, plan, keys, {})).then(() => running--)
        }
        await ctx.sleep(dice.between(0, 2 * residentPauseMs))
      }
    },
  })

  return {
    services: [Ledger],
    step() {
      const index = dice.below(partitionKeys.length)
      const plan = pickPlan(keysOf(index), 0.6)
      const call = log.begin(`${name} ${describe(plan)}`, plan.appends)
      const partition = cluster.partitions(Ledger, stage.callOptions())[index]!
      return history.complete(call, () => partition.perform(call.id, plan, pickEnding(stage)))
    },
    async audit(audit) {
      const final: Lists = {}
      for (const partition of cluster.partitions(Ledger, { app: audit.app })) {
        Object.assign(final, await partition.perform(0, { reads: [], appends: [], lock: 'shared' }, {}))
      }
      log.check(final, audit)
      checkReignsDoNotOverlap(reigns)
    },
  }
}
