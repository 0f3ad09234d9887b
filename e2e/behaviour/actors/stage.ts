import { defineActor, defineApp, type ActorContext, type ActorId, type PolicyOptions } from 'ripstop'
import { simulate, type SimulatedCluster, type SimulateOptions } from 'ripstop/testing'
import { script, scriptMethods } from '../collections/scripts.js'

export * from '../collections/scripts.js'

/** The only partition, unless a test asks for more. */
export const PARTITION = 'lab/Cell/0'

type Ctx = ActorContext<Record<string, unknown> & { count: number }>
type Work = (ctx: Ctx) => unknown
type CallOptions = Parameters<SimulatedCluster['actor']>[2]

export const add = (ctx: Ctx, by = 1): number => ctx.state.update('count', (count) => count + by)

const methods = { ...scriptMethods, add, count: (ctx: Ctx) => ctx.state.get('count') }

/** Stands for the actor type in proxies and sends. */
export const Cell = { kind: 'actor', name: 'Cell', methods } as const

/** Runs `work` in a turn of another actor, or of the same one. */
export function nested(ctx: Ctx, id: ActorId, work: Work): Promise<unknown> {
  return ctx.actor(Cell, id).run(script(work))
}

/** One actor type that runs the test's code. */
export class Stage {
  constructor(readonly cluster: SimulatedCluster) {}

  turn = (id: ActorId, work: Work, options?: CallOptions): Promise<unknown> =>
    this.cluster.actor(Cell, id, options).run(script(work))

  count = (id: ActorId): Promise<number> => this.cluster.actor(Cell, id).count()

  /** Looks without activating it. */
  view = (id: string): ReturnType<SimulatedCluster['api']['actor']> =>
    this.cluster.api.actor({ app: 'lab', type: 'Cell', id })
}

export interface StageOptions extends SimulateOptions {
  /** For the definition of the actor type. */
  actor?: object
  policies?: Record<string, PolicyOptions>
}

export async function onStage(
  test: (stage: Stage) => unknown,
  { actor, policies, ...options }: StageOptions = {},
): Promise<void> {
  const type = defineActor({ name: 'Cell', state: { count: 0 }, partitions: 1, methods, ...actor })
  const app = defineApp({ name: 'lab', version: '1', actors: [type], policies })
  await simulate({ app, nodes: 3, ...options }, (cluster) => test(new Stage(cluster)))
}
