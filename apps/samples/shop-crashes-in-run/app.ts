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
  run() {
    throw new Error('The audit cannot find its ledger')
  },
})

export default defineApp({
  ...settings,
  version: '2.1.0-crashes-in-run',
  actors: [Cart],
  services: [Bank, Receipts, PaymentProvider, Traffic],
})
