import { defineStatefulService, type StatefulContext, type Transaction } from '@ripstop/sdk'
import { asOf, checkApplied, describeCall, type Call } from '../checkers/history.js'
import { Violation } from '../checkers/violation.js'
import { end, names, pickEnding, type Ending, type Stage, type Workload } from './workload.js'

interface Transfer {
  from: string
  to: string
  amount: number
}

/** `twice` makes the transfer in each of two transactions of one call; `explicit` uses `begin`. */
type Style = 'transact' | 'twice' | 'explicit'

const sum = (amounts: Iterable<number>): number => [...amounts].reduce((total, amount) => total + amount, 0)

async function move(
  ctx: StatefulContext,
  tx: Transaction,
  slip: string,
  { from, to, amount }: Transfer,
): Promise<void> {
  const balances = await ctx.state.dictionary<string, number>('balances')
  const slips = await ctx.state.dictionary<string, number>('slips')
  await balances.addOrUpdate(tx, from, -amount, (_, balance) => balance - amount)
  await balances.addOrUpdate(tx, to, amount, (_, balance) => balance + amount)
  await slips.addOrUpdate(tx, slip, 1, (_, times) => times + 1)
}

async function scan(ctx: StatefulContext, name: string): Promise<Map<string, number>> {
  const dictionary = await ctx.state.dictionary<string, number>(name)
  return ctx.state.transact(async (tx) => {
    const entries = new Map<string, number>()
    for await (const [key, value] of dictionary.entries(tx)) entries.set(key, value)
    return entries
  })
}

/** Accounts that start at zero, so that their sum must be zero in every snapshot and under every set of locks. */
export function bank(stage: Stage): Workload {
  const { cluster, dice, history } = stage
  const accounts = names('a', 3 + dice.below(8))
  const transfers: { call: Call; transfer: Transfer; style: Style }[] = []

  const Bank = defineStatefulService({
    name: 'Bank',
    replicas: stage.replicas,
    methods: {
      async transfer(ctx, callId: number, transfer: Transfer, style: Style, ending: Ending) {
        const work = (slip: string) => async (tx: Transaction) => {
          await move(ctx, tx, slip, transfer)
          await end(ctx, ending)
        }
        if (style === 'explicit') {
          const tx = ctx.state.begin()
          try {
            await work(`${callId}`)(tx)
          } catch (error) {
            tx.abort()
            throw error
          }
          return tx.commit()
        }
        await ctx.state.transact(work(`${callId}`))
        if (style === 'twice') await ctx.state.transact(work(`${callId} again`))
      },
      scan,
      async lockedTotal(ctx) {
        const balances = await ctx.state.dictionary<string, number>('balances')
        return ctx.state.transact(async (tx) => {
          let total = 0
          for (const account of accounts) total += (await balances.get(tx, account)) ?? 0
          return total
        })
      },
    },
  })

  return {
    services: [Bank],
    async step() {
      const proxy = cluster.service(Bank, undefined, stage.callOptions())
      if (dice.chance(0.75)) {
        const [from, to] = dice.shuffled(accounts) as [string, string]
        const transfer = { from, to, amount: 1 + dice.below(100) }
        const style = dice.pick<Style>(['transact', 'transact', 'twice', 'explicit'])
        const call = history.begin(`Bank moves ${transfer.amount} from ${from} to ${to} (${style})`)
        transfers.push({ call, transfer, style })
        return history.complete(call, () => proxy.transfer(call.id, transfer, style, pickEnding(stage)))
      }
      const isScan = dice.chance(0.5)
      const call = history.begin<number>(`Bank totals ${isScan ? 'by a scan' : 'under locks'}`)
      await history.complete(call, async () =>
        isScan ? sum((await proxy.scan('balances')).values()) : proxy.lockedTotal(),
      )
      if (call.result)
        throw new Violation('not serializable', `${describeCall(call)} found ${call.result} instead of 0`)
    },
    async audit({ app, cut }) {
      const proxy = cluster.service(Bank, undefined, { app })
      const [balances, slips] = [await proxy.scan('balances'), await proxy.scan('slips')]
      for (const { call, transfer, style } of transfers) {
        const [first, second] = [slips.get(`${call.id}`) ?? 0, slips.get(`${call.id} again`) ?? 0]
        const known = asOf(call, cut)
        // An error from the second transaction does not undo the first.
        checkApplied(
          style === 'twice' && known.outcome === 'failed' ? { ...known, outcome: 'unknown' } : known,
          first,
          'Bank',
        )
        if (style === 'twice') checkApplied(known, second, 'Bank, for its second transaction,')
        if (second > first)
          throw new Violation('lost write', `Bank has only the second transaction of ${describeCall(call)}`)
        const moved = (first + second) * transfer.amount
        balances.set(transfer.from, (balances.get(transfer.from) ?? 0) + moved)
        balances.set(transfer.to, (balances.get(transfer.to) ?? 0) - moved)
      }
      const wrong = [...balances].find(([, left]) => left !== 0)
      if (wrong)
        throw new Violation('half applied', `${wrong[0]} is off by ${wrong[1]} from the transfers that were made`)
    },
  }
}
