import { defineStatelessService, type Context } from 'ripstop'
import { ACCOUNTS, Bank } from './bank.js'
import { Cart, PRICES, type Item } from './cart.js'

const CALLS_PER_VISIT = 7
const CUSTOMERS = 100
/** When the shop is slow, visitors stay away instead of piling up. */
const MAX_VISITS_AT_ONCE = 20

/** Keeps the shop busy enough to watch. */
export const Traffic = defineStatelessService({
  name: 'Traffic',
  instances: 1,
  async run(ctx) {
    const callsPerSecond = Number(ctx.app.parameters.callsPerSecond)
    if (!(callsPerSecond > 0)) return
    let visits = 0
    while (!ctx.signal.aborted) {
      await ctx.sleep((1_000 * CALLS_PER_VISIT) / callsPerSecond)
      if (visits >= MAX_VISITS_AT_ONCE) continue
      visits++
      void Promise.all([bank(ctx), shop(ctx)])
        .catch((error: Error) => ctx.signal.aborted || ctx.log.warn(`A visit failed: ${error.message}`))
        .finally(() => visits--)
    }
  },
})

/** Two people pay each other at the same moment, which is what a wrong lock order cannot survive. */
async function bank(ctx: Context): Promise<void> {
  const first = pick(ACCOUNTS)
  const second = pick(ACCOUNTS.filter((account) => account !== first))
  await Promise.all([paySome(ctx, first, second), paySome(ctx, second, first)])
}

async function paySome(ctx: Context, from: string, to: string): Promise<void> {
  const balance = await ctx.service(Bank).balance(from)
  const amount = Math.ceil((Math.random() * balance) / 10)
  if (amount > 0) await ctx.service(Bank).transfer(from, to, amount)
}

async function shop(ctx: Context): Promise<void> {
  const cart = ctx.actor(Cart, `customer-${Math.floor(Math.random() * CUSTOMERS)}`)
  await cart.add(pick(Object.keys(PRICES) as Item[]), pick([1, 1, 2, 3]))
  await cart.checkout()
}

function pick<Choice>(choices: readonly Choice[]): Choice {
  return choices[Math.floor(Math.random() * choices.length)]!
}
