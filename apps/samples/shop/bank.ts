import { defineStatefulService, type StatefulContext } from 'ripstop'
import { refusal } from './refusal.js'

export const ACCOUNTS = Array.from({ length: 20 }, (_, index) => `account-${String(index).padStart(2, '0')}`)
const OPENING_BALANCE = 1_000
const AUDIT_PERIOD_MS = 10_000
/** Long enough for a transfer in the other direction to take its first lock too. */
const PAUSE_BETWEEN_LOCKS_MS = 50

const balancesOf = (ctx: StatefulContext) => ctx.state.dictionary<string, number>('balances')
const switchesOf = (ctx: StatefulContext) => ctx.state.dictionary<string, number>('switches')

export const bankMethods = {
  async balance(ctx: StatefulContext, account: string): Promise<number> {
    checkAccount(account)
    const balances = await balancesOf(ctx)
    return ctx.state.transact(async (tx) => (await balances.get(tx, account)) ?? OPENING_BALANCE)
  },

  /** Gives the sender's new balance. */
  transfer(ctx: StatefulContext, from: string, to: string, amount: number): Promise<number> {
    return move(ctx, { from, to, amount })
  },

  total,

  /** For a while, transfers in opposite directions deadlock. One is aborted, and `transact` runs it again. */
  async useWrongLockOrder(ctx: StatefulContext, forMs: number): Promise<void> {
    if (!Number.isFinite(forMs)) throw refusal('invalidDuration', 'Pass a number of milliseconds; 0 switches it off')
    const switches = await switchesOf(ctx)
    await ctx.state.transact((tx) => switches.set(tx, 'wrongLockOrderUntil', ctx.now() + forMs))
  },

  /** One deadlock, whatever the switch says. Both transfers succeed in the end, and cancel out. */
  async causeDeadlock(ctx: StatefulContext): Promise<void> {
    await Promise.all([
      move(ctx, { from: 'account-00', to: 'account-01', amount: 1, isWrongOrder: true }),
      move(ctx, { from: 'account-01', to: 'account-00', amount: 1, isWrongOrder: true }),
    ])
  },
}

export const Bank = defineStatefulService({
  name: 'Bank',
  methods: bankMethods,
  run: audit,
  onOpen: (ctx) => ctx.log.info(`The bank opens in version ${ctx.app.version}`),
  onChangeRole: (ctx, role) => ctx.log.info(`The bank's role here is now ${role}`),
  onClose: (ctx) => ctx.log.info('The bank closes'),
})

/** Opens the accounts, then keeps checking that no money has appeared or vanished. */
async function audit(ctx: StatefulContext): Promise<void> {
  const balances = await balancesOf(ctx)
  await ctx.state.transact(async (tx) => {
    for (const account of ACCOUNTS) await balances.tryAdd(tx, account, OPENING_BALANCE)
  })
  const expected = ACCOUNTS.length * OPENING_BALANCE
  while (!ctx.signal.aborted) {
    const found = await total(ctx)
    const description = `The accounts hold ${found} of ${expected}`
    ctx.health.report({ property: 'Audit', state: found === expected ? 'ok' : 'error', description })
    await ctx.sleep(AUDIT_PERIOD_MS)
  }
}

/** A scan reads one snapshot, so it needs no locks to see every transfer whole. */
async function total(ctx: StatefulContext): Promise<number> {
  const balances = await balancesOf(ctx)
  return ctx.state.transact(async (tx) => {
    const stored = new Map<string, number>()
    for await (const [account, balance] of balances.entries(tx)) stored.set(account, balance)
    return ACCOUNTS.reduce((sum, account) => sum + (stored.get(account) ?? OPENING_BALANCE), 0)
  })
}

interface Transfer {
  from: string
  to: string
  amount: number
  isWrongOrder?: boolean
}

async function move(ctx: StatefulContext, { from, to, amount, isWrongOrder }: Transfer): Promise<number> {
  checkAccount(from)
  checkAccount(to)
  if (from === to) throw refusal('sameAccount', 'A transfer needs two different accounts')
  if (!Number.isSafeInteger(amount) || amount < 1) throw refusal('invalidAmount', 'An amount is a whole number above 0')
  const balances = await balancesOf(ctx)
  const switches = await switchesOf(ctx)

  return ctx.state.transact(async (tx) => {
    const isCareless = isWrongOrder ?? ctx.now() < ((await switches.get(tx, 'wrongLockOrderUntil')) ?? 0)
    // When every transfer locks its accounts in the same order, no two can wait for each other.
    const lockOrder = isCareless ? [from, to] : [from, to].sort()
    const before = new Map<string, number>()
    for (const account of lockOrder) {
      if (isCareless && before.size > 0) await ctx.sleep(PAUSE_BETWEEN_LOCKS_MS)
      before.set(account, (await balances.get(tx, account, { lock: 'update' })) ?? OPENING_BALANCE)
    }
    const left = before.get(from)! - amount
    if (left < 0) throw refusal('insufficientFunds', `${from} holds less than ${amount}`)
    await balances.set(tx, from, left)
    await balances.set(tx, to, before.get(to)! + amount)
    return left
  })
}

function checkAccount(account: string): void {
  if (!ACCOUNTS.includes(account))
    throw refusal('noSuchAccount', `Accounts run from ${ACCOUNTS[0]} to ${ACCOUNTS.at(-1)}`)
}
