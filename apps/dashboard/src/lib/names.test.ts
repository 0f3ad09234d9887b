import { expect, test } from 'vitest'
import { splitAtNames } from './names'

const NAMES = { nodes: ['node-1'], apps: ['shop', 'is'], services: { 'shop/Cart': 2, 'is/Odd': 1 } }

function linksOf(text, app?) {
  const parts = splitAtNames(text, NAMES, app)
  expect(parts.map((part) => part.text).join('')).toBe(text)
  return parts.flatMap(({ href }) => href ?? [])
}

test('nodes, services and partitions are found, whatever stands around them', () => {
  expect(linksOf('shop/Cart/1@node-1, of (shop/Cart).')).toEqual([
    '/partition?id=shop/Cart/1',
    '/nodes?node=node-1',
    '/app?name=shop&service=Cart',
  ])
})

test('what the cluster does not have stays text', () => {
  expect(linksOf('node-10 shop/Cart/2 shop/Cart/01 shop/Gone constructor <b>`x`</b> gone', 'gone')).toEqual([])
})

test('a text about one app links that app and its policies, and no other app', () => {
  const text = 'The policy "card payments" of shop is open'
  expect(linksOf(text, 'shop')).toEqual(['/policies?app=shop&policy=card+payments', '/app?name=shop'])
})

test('any app is linked in a text that may be about any', () => {
  expect(linksOf('Remove shop? Its policy "payments" goes too, unlike the workshop')).toEqual(['/app?name=shop'])
})

test('a name is found at the end of a very long text', () => {
  expect(linksOf(`${'-'.repeat(500_000)} ${'word '.repeat(100_000)}node-1`, 'shop')).toEqual(['/nodes?node=node-1'])
})
