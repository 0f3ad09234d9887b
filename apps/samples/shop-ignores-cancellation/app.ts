import { defineApp, defineStatefulService } from 'ripstop'
import { bankMethods } from '../shop/bank.js'
import { Cart } from '../shop/cart.js'
import { PaymentProvider } from '../shop/payment-provider.js'
import { Receipts } from '../shop/receipts.js'
import { settings } from '../shop/settings.js'
import { Traffic } from '../shop/traffic.js'

const Bank = defineStatefulService({
  name: 'Bank',
  methods: bankMethods,
  // Shorter than the default 30 s, but long enough to see the stuck hook on the timeline.
  stopTimeoutMs: 10_000,
  // It waits for something that never comes, and does not look at ctx.signal.
  run: () => new Promise(() => {}),
})

export default defineApp({
  ...settings,
  version: '2.3.0-ignores-cancellation',
  actors: [Cart],
  services: [Bank, Receipts, PaymentProvider, Traffic],
})
