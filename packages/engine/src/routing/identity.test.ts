import { DEFAULT_SETTINGS } from '@ripstop/core'
import { expect, test } from 'vitest'
import { identify } from './identity.js'

const request = { app: 'shop', kind: 'actor', target: 'Cart', key: 'a', method: 'add', args: '[1]' }
const destination = { partition: 'shop/Cart/0', actor: 'a' }
const idOf = (extras, parent) => identify({ ...request, ...extras }, destination, parent, 'r.1', 0, DEFAULT_SETTINGS).id
const nestedIn = (id) => idOf({}, { id, nextOrdinal: () => 0, expiresAt: 0, attempt: 0 })

test('the ids that stored receipts go by never change', () => {
  expect([
    idOf({ idempotencyKey: 'order-1' }),
    nestedIn('m0123456789abcdef'),
    nestedIn(nestedIn('f0123456789abcdef-3')),
    nestedIn('cabc.000012ab'),
    nestedIn(nestedIn('cabc.000012ab')),
  ]).toMatchInlineSnapshot(`
    [
      "kSx4gtmK9aeQ6g8lhHB8FAB",
      "ne5Ep6CEt32yf26bYfATOHH",
      "njV1wNE79SCVnmsSi3yBx-w",
      "n012abshRdZ5F0VF50SQZTrgVctC",
      "n012abLWpTncoWjhywqPRwCrR2fp",
    ]
  `)
})
