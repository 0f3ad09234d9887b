import { defineActor, type ActorContext } from 'ripstop'
import { PaymentProvider } from './payment-provider.js'
import { Receipts } from './receipts.js'
import { refusal } from './refusal.js'

export const PRICES = { tent: 180, tarp: 45, kite: 30, stove: 60, lantern: 25 }
const MAX_QUANTITY = 100

export type Item = keyof typeof PRICES
export type Items = Partial<Record<Item, number>>

const state = { items: {} as Items, orders: 0 }
export const cartOptions = { name: 'Cart', state, partitions: 4, idleTimeoutMs: 30_000, scanIntervalMs: 5_000 } as const
export type CartContext = ActorContext<typeof state>

export type Checkout = { status: 'empty' } | { status: 'paid'; amount: number } | { status: 'unpaid'; reason: string }

export const cartMethods = {
  add(ctx: CartContext, item: Item, quantity: number = 1): Items {
    if (!Object.hasOwn(PRICES, item)) throw refusal('noSuchItem', `The shop sells ${Object.keys(PRICES).join(', ')}`)
    if (!Number.isInteger(quantity) || quantity < 1 || quantity > MAX_QUANTITY) {
      throw refusal('invalidQuantity', `A quantity is a whole number from 1 to ${MAX_QUANTITY}`)
    }
    return ctx.state.update('items', (items) => ({ ...items, [item]: (items[item] ?? 0) + quantity }))
  },

  items: (ctx: CartContext): Items => ctx.state.get('items'),

  checkout: (ctx: CartContext): Promise<Checkout> => payFor(ctx, priceOf(ctx.state.get('items'))),
}

export const Cart = defineActor({ ...cartOptions, methods: cartMethods })

export function priceOf(items: Items): number {
  return Object.entries(items).reduce((sum, [item, quantity]) => sum + PRICES[item as Item] * quantity, 0)
}

/** When the provider is down the cart keeps its items, and the customer is told to come back. */
export async function payFor(ctx: CartContext, amount: number): Promise<Checkout> {
  if (amount === 0) return { status: 'empty' }
  const address = await ctx.service(PaymentProvider).address()
  try {
    const response = await ctx.policy('payments').fetch(`${address}/charges`, {
      method: 'POST',
      // The same on every retry and after a failover, so the provider charges once.
      headers: { 'idempotency-key': ctx.requestId },
      body: JSON.stringify({ amount }),
    })
    const answer = await response.text()
    if (!response.ok) return { status: 'unpaid', reason: `The provider answered ${response.status}: ${answer}` }
  } catch (error) {
    ctx.signal.throwIfAborted()
    return { status: 'unpaid', reason: (error as Error).message }
  }
  // The emptied cart and the receipt commit together.
  const order = ctx.state.update('orders', (orders) => orders + 1)
  ctx
    .send(Receipts)
    .record({ cart: String(ctx.id), order, items: ctx.state.get('items'), amount, paidAt: new Date(ctx.now()) })
  ctx.state.delete('items')
  ctx.emit('paid', { order, amount })
  return { status: 'paid', amount }
}
