import { defineActor, defineApp } from 'ripstop'
import { Bank } from '../shop/bank.js'
import { cartMethods, cartOptions, payFor, priceOf, type Checkout, type Item, type Items } from '../shop/cart.js'
import { PaymentProvider } from '../shop/payment-provider.js'
import { Receipts } from '../shop/receipts.js'
import { settings } from '../shop/settings.js'
import { Traffic } from '../shop/traffic.js'

const DISCOUNT_FROM = 200
const DISCOUNT = 0.1

// The stored shape is the same as in version 1, so a rollback can read all that this version writes.
const Cart = defineActor({
  ...cartOptions,
  methods: {
    ...cartMethods,

    remove(ctx, item: Item): Items {
      return ctx.state.update('items', ({ [item]: _removed, ...rest }) => rest)
    },

    checkout(ctx): Promise<Checkout> {
      const price = priceOf(ctx.state.get('items'))
      return payFor(ctx, price >= DISCOUNT_FROM ? Math.round(price * (1 - DISCOUNT)) : price)
    },
  },
})

export default defineApp({
  ...settings,
  version: '2.0.0',
  actors: [Cart],
  services: [Bank, Receipts, PaymentProvider, Traffic],
})
