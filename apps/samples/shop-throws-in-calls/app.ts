import { defineActor, defineApp, defineStatefulService } from 'ripstop'
import { bankMethods } from '../shop/bank.js'
import { cartMethods, cartOptions } from '../shop/cart.js'
import { PaymentProvider } from '../shop/payment-provider.js'
import { Receipts } from '../shop/receipts.js'
import { settings } from '../shop/settings.js'
import { Traffic } from '../shop/traffic.js'

/** No hook fails and no health report complains: only the calls show that this version is broken. */
function broken(methods: object): Record<string, () => never> {
  const throwing = (name: string) => (): never => {
    throw new Error(`${name} is broken in this version`)
  }
  return Object.fromEntries(Object.keys(methods).map((name) => [name, throwing(name)]))
}

const Bank = defineStatefulService({ name: 'Bank', methods: broken(bankMethods) })
const Cart = defineActor({ ...cartOptions, methods: broken(cartMethods) })

export default defineApp({
  ...settings,
  version: '2.2.0-throws-in-calls',
  actors: [Cart],
  services: [Bank, Receipts, PaymentProvider, Traffic],
})
