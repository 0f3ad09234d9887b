import { defineActor, defineStatefulService, type ActorContext } from '@ripstop/sdk'
import { mustProgress } from '../checkers/after-healing.js'
import { asOf, checkApplied, countEach, describeCall, type Call } from '../checkers/history.js'
import { Violation } from '../checkers/violation.js'
import { end, names, pickEnding, type Ending, type Stage, type Workload } from './workload.js'

/** How the money gets from the payer to the payee. `relay` goes by two sends, through a service. */
type Route = 'calls' | 'send' | 'relay' | 'reminder' | 'reminderAndCall'

interface Transfer {
  id: number
  from: string
  to: string
  amount: number
  route: Route
}

interface Book {
  balance: number
  debits: readonly number[]
  credits: readonly number[]
}

const ROUTES: Route[] = ['calls', 'send', 'send', 'relay', 'reminder', 'reminderAndCall']
const DELIVERY_MS = 120_000

// The definitions refer to each other, so they are named by their shapes.
type Credit = { credit(ctx: never, transfer: Transfer): void }
const ACCOUNT = { kind: 'actor', name: 'Account', methods: {} as Credit } as const
const RELAY = { kind: 'stateful', name: 'Relay', methods: {} as Credit } as const

function enter(ctx: ActorContext<Book>, side: 'debits' | 'credits', { id, amount }: Transfer): void {
  ctx.state.update('balance', (balance) => balance + (side === 'credits' ? amount : -amount))
  ctx.state.update(side, (ids) => [...ids, id])
}

/** Money that moves between actors by calls, sends and reminders. Each transfer must apply exactly once. */
export function transfers(stage: Stage): Workload {
  const { cluster, dice, history, replicas } = stage
  const accounts = names('account', 3 + dice.below(4))
  const made: { call: Call; transfer: Transfer }[] = []

  const Account = defineActor({
    name: 'Account',
    state: { balance: 0, debits: [], credits: [] } as Book,
    partitions: 2 + dice.below(2),
    replicas,
    methods: {
      async debit(ctx, transfer: Transfer, ending: Ending) {
        enter(ctx, 'debits', transfer)
        if (transfer.route === 'send') ctx.send(ACCOUNT, transfer.to).credit(transfer)
        else if (transfer.route === 'relay') ctx.send(RELAY).credit(transfer)
        else if (transfer.route !== 'calls')
          ctx.reminders.set(`${transfer.id}`, { dueMs: transfer.amount ** 2 / 5, payload: transfer })
        await end(ctx, ending)
      },
      credit: (ctx, transfer: Transfer): void => enter(ctx, 'credits', transfer),
      book: (ctx) => ({
        balance: ctx.state.get('balance'),
        debits: ctx.state.get('debits'),
        credits: ctx.state.get('credits'),
        reminders: ctx.reminders.list().length,
      }),
    },
    async onReminder(ctx, { payload }) {
      const transfer = payload as Transfer
      if (transfer.route === 'reminder') ctx.send(ACCOUNT, transfer.to).credit(transfer)
      else await ctx.actor(ACCOUNT, transfer.to).credit(transfer)
    },
  })

  const Teller = defineActor({
    name: 'Teller',
    partitions: 1,
    replicas,
    methods: {
      async transfer(ctx, transfer: Transfer, ending: Ending) {
        await ctx.actor(Account, transfer.from).debit(transfer, ending)
        await ctx.actor(Account, transfer.to).credit(transfer)
      },
    },
  })

  const Relay = defineStatefulService({
    name: 'Relay',
    replicas,
    methods: {
      credit: (ctx, transfer: Transfer) => ctx.state.transact((tx) => tx.send(Account, transfer.to).credit(transfer)),
    },
  })

  async function readBooks(app: string): Promise<Map<string, Book & { reminders: number }>> {
    const books = new Map<string, Book & { reminders: number }>()
    for (const account of accounts) books.set(account, await cluster.actor(Account, account, { app }).book())
    return books
  }

  /** What ran out of attempts during the faults is parked, and an operator's retry must finish it. */
  async function retryDeadLetters(app: string): Promise<void> {
    for (const { partition, id } of (await cluster.api.deadLetters({ app })).items) {
      cluster.note(`retrying the dead letter ${id} of ${partition}`)
      await cluster.api.resolveDeadLetter({ partition, id, action: 'retry' })
    }
  }

  function checkOrderOfSends(books: Map<string, Book>): void {
    for (const [from, { debits }] of books) {
      for (const [to, { credits }] of books) {
        const sent = made.filter(
          ({ transfer }) => transfer.route === 'send' && transfer.from === from && transfer.to === to,
        )
        const ids = new Set(sent.map(({ call }) => call.id))
        const [left, arrived] = [debits, credits].map((entries) => entries.filter((id) => ids.has(id)).join(' '))
        if (left !== arrived) throw new Violation('out of order', `${from} sent ${left} and ${to} got ${arrived}`)
      }
    }
  }

  return {
    actors: [Account, Teller],
    services: [Relay],
    step() {
      const route = dice.pick(ROUTES)
      const pair = dice.shuffled(accounts).slice(0, 2)
      // Accounts call each other in one direction only, since a cycle of waiting actors is an error.
      const [from, to] = (route === 'reminderAndCall' ? pair.sort() : pair) as [string, string]
      const amount = 1 + dice.below(100)
      const call = history.begin(`${from} pays ${amount} to ${to} by ${route}`)
      const transfer = { id: call.id, from, to, amount, route }
      made.push({ call, transfer })
      const [options, ending] = [stage.callOptions(), pickEnding(stage)]
      return history.complete(call, () =>
        route === 'calls'
          ? cluster.actor(Teller, `teller${dice.below(3)}`, options).transfer(transfer, ending)
          : cluster.actor(Account, from, options).debit(transfer, ending),
      )
    },
    async audit({ app, cut }) {
      let books = await readBooks(app)
      const counters = (side: 'debits' | 'credits'): ((id: number) => number) =>
        countEach([...books.values()].flatMap((book) => book[side]))
      let underWay: Call | undefined
      const isDelivered = async (): Promise<boolean> => {
        books = await readBooks(app)
        const [debitsOf, creditsOf] = [counters('debits'), counters('credits')]
        underWay = made.find(
          ({ transfer: { id, route } }) => route !== 'calls' && debitsOf(id) > 0 && creditsOf(id) === 0,
        )?.call
        if (!underWay && [...books.values()].every(({ reminders }) => reminders === 0)) return true
        await retryDeadLetters(app)
        await cluster.world.scheduler.sleep(500)
        return false
      }
      const describe = (): string =>
        underWay ? `the credit of ${describeCall(underWay)}` : 'the last reminders to fire'
      await mustProgress(cluster.until(isDelivered, { timeoutMs: DELIVERY_MS, describe }))

      const [debitsOf, creditsOf] = [counters('debits'), counters('credits')]
      const unexplained = new Map([...books].map(([account, { balance }]) => [account, balance]))
      for (const { call, transfer } of made) {
        const { id, from, to, amount, route } = transfer
        const known = asOf(call, cut)
        // A teller's error does not undo the calls that it has made.
        const mayBePartial = route === 'calls' && known.outcome === 'failed'
        checkApplied(mayBePartial ? { ...known, outcome: 'unknown' } : known, debitsOf(id), `${from}, as a debit,`)
        checkApplied(known, creditsOf(id), `${to}, as a credit,`)
        if (creditsOf(id) > debitsOf(id))
          throw new Violation('lost write', `${from} lacks the debit of ${describeCall(call)}`)
        unexplained.set(from, (unexplained.get(from) ?? 0) + amount * debitsOf(id))
        unexplained.set(to, (unexplained.get(to) ?? 0) - amount * creditsOf(id))
      }
      const wrong = [...unexplained].find(([, left]) => left !== 0)
      if (wrong) throw new Violation('half applied', `${wrong[0]} is off by ${wrong[1]} from its debits and credits`)
      checkOrderOfSends(books)
    },
  }
}
