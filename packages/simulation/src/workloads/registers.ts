import { isDeepStrictEqual } from 'node:util'
import { encodeError, hasCode, RipstopError } from '@ripstop/core'
import { defineActor } from '@ripstop/sdk'
import { describeCall, ON_PURPOSE, type Call } from '../checkers/history.js'
import type { Lists } from '../checkers/serializability.js'
import { Violation } from '../checkers/violation.js'
import type { CallOptions } from '../cluster/callers.js'
import { ListLog } from './list-log.js'
import { end, names, pickEnding, type Ending, type Stage, type Workload } from './workload.js'

const CLIENT_ATTEMPTS = 4
const SESSION_TIMEOUTS_MS = [30_000, 90_000]

/** Actors that each hold a list and a counter. Clients read and add, plainly or retrying under a key or a session. */
export function registers(stage: Stage, persistence: 'persisted' | 'volatile'): Workload {
  const { cluster, dice, history } = stage
  const isPersisted = persistence === 'persisted'
  const name = isPersisted ? 'Register' : 'VolatileRegister'
  const ids = names(isPersisted ? 'r' : 'v', 2 + dice.below(5))
  const log = new ListLog(stage, isPersisted)
  const repeatable: { call: Call<Lists>; id: string; ending: Ending }[] = []
  const idleSessions: { session: string; sequence: number }[] = []

  const Register = defineActor({
    name,
    state: { list: [] as number[], count: 0 },
    partitions: 1 + dice.below(2),
    replicas: stage.replicas,
    persistence,
    ...(dice.chance(0.5) && { idleTimeoutMs: 1_000, scanIntervalMs: 1_000 }),
    methods: {
      read: (ctx): Lists => ({ [String(ctx.id)]: ctx.state.get('list') }),
      count: (ctx): number => ctx.state.get('count'),
      async append(ctx, callId: number, ending: Ending): Promise<Lists> {
        const list = ctx.state.get('list')
        ctx.state.set('list', [...list, callId])
        await end(ctx, ending)
        ctx.state.update('count', (count) => count + 1)
        return { [String(ctx.id)]: list }
      },
    },
  })

  /** As a careful client does: after an unknown outcome, only a reply from the method settles the matter. */
  async function retrying(send: (isRetry: boolean) => Promise<Lists>, deadlineMs = Infinity): Promise<Lists> {
    let mayHaveRun = false
    for (let attempt = 1; ; attempt++) {
      try {
        return await send(attempt > 1)
      } catch (error) {
        mayHaveRun ||= hasCode(error, 'outcomeUnknown')
        const isWorthRetrying = hasCode(error, 'outcomeUnknown') || encodeError(error).isTransient
        if (!isWorthRetrying) throw error
        const waitMs = dice.spread(1, 1_000)
        if (attempt === CLIENT_ATTEMPTS || cluster.elapsedMs + waitMs >= deadlineMs)
          throw mayHaveRun ? new RipstopError('outcomeUnknown', 'The client gave up') : error
        await cluster.world.scheduler.sleep(waitMs)
      }
    }
  }

  async function append(id: string, way: 'plain' | 'key' | 'session'): Promise<void> {
    const call = log.begin(`${name} ${id} append (${way})`, [id])
    const ending = pickEnding(stage)
    const send = (options: CallOptions): Promise<Lists> => cluster.actor(Register, id, options).append(call.id, ending)
    if (way === 'plain') await history.complete(call, () => send(stage.callOptions()))
    else if (way === 'key') {
      await history.complete(call, () =>
        retrying(() => send({ ...stage.callOptions(), idempotencyKey: `key-${call.id}` })),
      )
      if (call.outcome === 'ok' && isPersisted) repeatable.push({ call, id, ending })
    } else {
      const { session, sequence } = idleSessions.pop() ?? { session: `session${call.id}`, sequence: 1 }
      // As in the typed client, one deadline covers all attempts, and it may be later than the gateway's.
      const { timeoutMs = dice.pick(SESSION_TIMEOUTS_MS), ...options } = stage.callOptions()
      const deadlineMs = cluster.elapsedMs + timeoutMs
      const attempt = (isRetry: boolean): Promise<Lists> =>
        send({
          ...options,
          timeoutMs: Math.ceil(deadlineMs - cluster.elapsedMs),
          caller: { session, sequence, floor: sequence, isRetry },
        })
      await history.complete(call, () => retrying(attempt, deadlineMs))
      idleSessions.push({ session, sequence: sequence + 1 })
    }
  }

  /** An old key must give its first result, and must be refused with other arguments. */
  async function repeatOldKey(): Promise<void> {
    const { call, id, ending } = dice.pick(repeatable)
    const isAltered = dice.chance(0.3)
    const repeat = history.begin<Lists | 'refused'>(
      `${name} ${id} repeats the key of #${call.id}${isAltered ? ', altered' : ''}`,
    )
    const proxy = cluster.actor(Register, id, { ...stage.callOptions(), idempotencyKey: `key-${call.id}` })
    await history.complete(repeat, () =>
      proxy.append(isAltered ? repeat.id : call.id, ending).catch((error: unknown) => {
        if (hasCode(error, 'idempotencyMismatch')) return 'refused' as const
        throw error
      }),
    )
    if (
      repeat.error?.startsWith(ON_PURPOSE) ||
      (repeat.outcome === 'ok' && !isDeepStrictEqual(repeat.result, isAltered ? 'refused' : call.result))
    ) {
      throw new Violation('applied twice', `${describeCall(repeat)} gave ${JSON.stringify(repeat.result)}`)
    }
  }

  return {
    actors: [Register],
    step() {
      const id = dice.pick(ids)
      if (repeatable.length > 0 && dice.chance(0.08)) return repeatOldKey()
      if (dice.chance(0.65)) return append(id, dice.pick(['plain', 'plain', 'key', 'session']))
      return history.complete(log.begin(`${name} ${id} read`, []), () =>
        cluster.actor(Register, id, stage.callOptions()).read(),
      )
    },
    async audit(audit) {
      const final: Lists = {}
      for (const id of ids) {
        const register = cluster.actor(Register, id, { app: audit.app })
        Object.assign(final, await register.read())
        const count = await register.count()
        if (count !== final[id]?.length)
          throw new Violation('half applied', `${id} counts ${count} and lists ${final[id]?.length}`)
      }
      log.check(final, audit)
    },
  }
}
