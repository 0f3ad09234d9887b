import { defineApp } from 'ripstop'
import { Bank } from './bank.js'
import { Cart } from './cart.js'
import { PaymentProvider } from './payment-provider.js'
import { Receipts } from './receipts.js'
import { settings } from './settings.js'
import { Traffic } from './traffic.js'

export default defineApp({
  ...settings,
  version: '1.0.0',
  actors: [Cart],
  services: [Bank, Receipts, PaymentProvider, Traffic],
})
